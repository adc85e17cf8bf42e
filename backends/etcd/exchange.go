package etcd

import (
	"context"
	"math/rand/v2"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A claim is a slot, and what it held when it was last seen; nil stands for nothing.
type claim struct {
	slot     string
	occupant *mvccpb.KeyValue
}

// appendAny can lose only to another unconditional append or a truncation that
// touches the same slot, so conditional writers cannot starve it.
func (l *log) appendAny(ctx context.Context, data []byte) (segment.Position, error) {
	for {
		slot, seen := l.layout.slot(rand.IntN(slotCount)), l.Seen()
		resp, err := l.driver.read(ctx, clientv3.OpGet(l.layout.head()), clientv3.OpGet(slot))
		if err != nil {
			return 0, err
		}
		if tail, err := l.tail(key(resp, 0)); err != nil {
			return 0, err
		} else if tail < seen {
			return 0, remote.ErrLost
		}
		retry.Expect(ctx, len(data))
		if resp, err = l.driver.commit(ctx, l.fill(claim{slot, key(resp, 1)}, data, 0)); err != nil {
			return 0, err
		}
		if resp.Succeeded {
			l.saw(resp.Header.Revision, true)
			return segment.Position(resp.Header.Revision), nil
		}
	}
}

// fill puts a record in a slot, and moves the slot's occupant to its place. The
// head must exist, and have changed no earlier than the revision seen.
func (l *log) fill(c claim, data []byte, seen int64) txn {
	head := l.layout.head()
	t := txn{
		when: []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(head), ">", max(seen-1, 0)), unchanged(c.slot, c.occupant)},
		then: append(l.put(c.slot, data), clientv3.OpPut(head, "")),
	}
	if c.occupant != nil {
		t.then = append(t.then, clientv3.OpPut(l.layout.rec(segment.Position(c.occupant.ModRevision)), string(c.occupant.Value)))
	}
	return t
}

// Exchange appends and reads in one transaction. A handle keeps to one slot, whose
// occupant is then its own last record and need not be read first. It moves to
// another only if it finds that one changed, so busy writers soon have one each.
func (l *log) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	if err := l.driver.quota.admit(ctx, len(data)); err != nil {
		return 0, nil, err
	}
	head, through := l.layout.head(), min(after+exchangeRange, remote.MaxPosition)
	c := l.claim.Swap(nil)
	if c == nil {
		c = &claim{slot: l.layout.slot(rand.IntN(slotCount))}
	}
	for {
		seen, next := l.revision.Load(), l.layout.slot(rand.IntN(slotCount))
		t := l.fill(*c, data, seen)
		writes := len(t.then)
		t.then = append(t.then, l.indexOps(after, through, exchangeRecords)...)
		t.otherwise = []clientv3.Op{clientv3.OpGet(head), clientv3.OpGet(next)}
		resp, err := l.driver.commit(ctx, t)
		if err != nil {
			return 0, nil, err
		}
		if !resp.Succeeded {
			if _, err := l.tail(key(resp, 0)); err != nil {
				return 0, nil, err
			}
			if key(resp, 0).ModRevision < seen {
				return 0, nil, remote.ErrLost
			}
			c = &claim{next, key(resp, 1)}
			continue
		}

		at := segment.Position(resp.Header.Revision)
		l.saw(resp.Header.Revision, true)
		resp.Responses = resp.Responses[writes:]
		x, err := l.parseIndex(resp, through, exchangeRecords)
		if x.newest != nil && x.newest.ModRevision == resp.Header.Revision {
			l.claim.Store(&claim{c.slot, x.newest})
		}
		var records []segment.Record
		if err == nil && x.cut <= after && !x.lagging() { // or else Read will say what is wrong
			records = l.exchanged(ctx, x.entries, at, data)
		}
		return at, records, nil
	}
}

// These bound the reading in a transaction that writes, which holds up all others.
const (
	exchangeRecords = 128
	exchangeRange   = 4 * denseRange
)

// exchanged returns the records of the first entries, given the data of one.
func (l *log) exchanged(ctx context.Context, entries []entry, at segment.Position, data []byte) []segment.Record {
	entries = limit(entries, l.PageLimit())
	if n := len(entries); n > 0 && entries[n-1].Position == at && entries[n-1].blob != "" {
		entries[n-1].Data, entries[n-1].blob = append([]byte{}, data...), ""
	}
	if missing, err := l.fetchBlobs(ctx, entries); err != nil || missing != nil {
		return nil
	}
	return pageOf(entries, at).Records
}
