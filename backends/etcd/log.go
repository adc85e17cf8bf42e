package etcd

import (
	"context"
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

	// revision is the latest at which head is known to have changed.
	revision atomic.Int64

	// slotted is the latest tail known to be an unconditional record's. It only
	// saves a round trip, by telling which form of head to expect.
	slotted atomic.Int64

	claim     atomic.Pointer[claim] // for the next Exchange, if any
	entrySize atomic.Int64          // the mean in the last full page, or 0
}

func (l *log) MaxRecordSize() int { return maxRecordSize }

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if err := l.driver.quota.admit(ctx, len(data)); err != nil {
		return 0, err
	}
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
			l.saw(resp.Header.Revision, false)
			return after + 1, nil
		}
		if tail, err := l.tail(key(resp, 0)); err != nil {
			return 0, err
		} else if tail != after {
			return 0, segment.ErrConflict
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
	l.saw(head.ModRevision, len(head.Value) == 0)
	return parseHead(head)
}

// saw notes a change of head, and whether an unconditional record made it.
func (l *log) saw(revision int64, slotted bool) {
	if slotted {
		l.slotted.Store(revision)
	}
	for old := l.revision.Load(); old < revision && !l.revision.CompareAndSwap(old, revision); {
		old = l.revision.Load()
	}
}
