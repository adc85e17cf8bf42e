package etcd

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxRecordSize is well within the default limit of 1.5 MiB a request.
const maxRecordSize = 1 << 20

type log struct {
	remote.Mark
	driver *driver
	layout layout
	name   *mvccpb.KeyValue

	// slotted is the latest tail known to be an unconditional record's. It only
	// saves a round trip, by telling which form of head to expect.
	slotted atomic.Int64
}

func (l *log) MaxRecordSize() int { return maxRecordSize }

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if after == segment.Any {
		return l.appendAny(ctx, data)
	}
	head := l.layout.head()
	t := txn{
		then:      append(l.put(l.layout.rec(after+1), data), clientv3.OpPut(head, formatPosition(after+1))),
		otherwise: []clientv3.Op{clientv3.OpGet(head)},
	}
	for slotted := after != 0 && l.slotted.Load() == int64(after); ; slotted = !slotted {
		t.when = []clientv3.Cmp{holds(head, formatPosition(after))}
		if slotted {
			t.when = []clientv3.Cmp{holds(head, ""), clientv3.Compare(clientv3.ModRevision(head), "=", int64(after))}
		}
		resp, err := l.driver.commit(ctx, t)
		if err != nil {
			return 0, err
		}
		if resp.Succeeded {
			return after + 1, nil
		}
		if tail, err := l.tail(key(resp, 0)); err != nil {
			return 0, err
		} else if tail != after {
			return 0, segment.ErrConflict
		}
	}
}

// appendAny can lose only to another unconditional append or a truncation that
// touches the same slot, so conditional writers cannot starve it.
func (l *log) appendAny(ctx context.Context, data []byte) (segment.Position, error) {
	head := l.layout.head()
	for {
		slot, seen := l.layout.slot(rand.IntN(slots)), l.Seen()
		resp, err := l.driver.read(ctx, clientv3.OpGet(head), clientv3.OpGet(slot))
		if err != nil {
			return 0, err
		}
		if tail, err := l.tail(key(resp, 0)); err != nil {
			return 0, err
		} else if tail < seen {
			return 0, remote.ErrLost
		}
		occupant := key(resp, 1)
		t := txn{
			when: []clientv3.Cmp{exists(head), unchanged(slot, occupant)},
			then: append(l.put(slot, data), clientv3.OpPut(head, "")),
		}
		if occupant != nil {
			t.then = append(t.then, clientv3.OpPut(l.layout.rec(segment.Position(occupant.ModRevision)), string(occupant.Value)))
		}
		if resp, err = l.driver.commit(ctx, t); err != nil {
			return 0, err
		}
		if resp.Succeeded {
			l.slotted.Store(resp.Header.Revision)
			return segment.Position(resp.Header.Revision), nil
		}
	}
}

// put stores data as the entry at key.
func (l *log) put(key string, data []byte) []clientv3.Op {
	if len(data) <= maxInline {
		return []clientv3.Op{clientv3.OpPut(key, formatInline(data))}
	}
	nonce := remote.Nonce()
	return []clientv3.Op{clientv3.OpPut(key, formatBlob(len(data), nonce)), clientv3.OpPut(l.layout.blob(nonce), string(data))}
}

func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	resp, err := l.driver.read(ctx, clientv3.OpGet(l.layout.head()))
	if err != nil {
		return 0, err
	}
	return l.tail(key(resp, 0))
}

// tail interprets the head key, or its absence.
func (l *log) tail(head *mvccpb.KeyValue) (segment.Position, error) {
	if head == nil {
		return 0, segment.ErrGone
	}
	if len(head.Value) == 0 {
		l.slotted.Store(head.ModRevision)
	}
	return parseHead(head)
}

// Follow returns when the member loses its leader, or when the history that the
// watch needs has been compacted. Neither says anything about the log.
func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for resp := range l.driver.client.Watch(ctx, l.layout.head(), clientv3.WithCreatedNotify()) {
		tail := remote.Unknown
		if n := len(resp.Events); n > 0 && resp.Events[n-1].Type == clientv3.EventTypePut {
			if parsed, err := parseHead(resp.Events[n-1].Kv); err == nil {
				tail = parsed
			}
		}
		announce(tail)
	}
}
