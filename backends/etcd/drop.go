package etcd

import (
	"context"
	"math"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Truncate drops a page at a time, each with its blobs and in one transaction,
// so that it neither leaves garbage nor stalls the cluster.
func (l *log) Truncate(ctx context.Context, through segment.Position) error {
	seen := l.Seen()
	for cut := segment.Position(0); ; {
		x, err := l.index(ctx, cut)
		if err != nil {
			return err
		}
		if x.tail < seen {
			return remote.ErrLost
		}
		through = min(through, x.tail)
		if x.cut != cut {
			cut = x.cut
			continue
		}
		doomed := slices.DeleteFunc(limit(x.entries, math.MaxInt), func(e entry) bool { return e.Position > through })
		if len(doomed) == 0 {
			return nil
		}
		resp, err := l.driver.commit(ctx, l.drop(cut, doomed))
		if err != nil {
			return err
		}
		if resp.Succeeded {
			if cut = doomed[len(doomed)-1].Position; cut == through {
				return nil
			}
		}
	}
}

// drop deletes the entries that follow cut. Its range starts there because etcd
// walks over deleted keys until its history is compacted.
func (l *log) drop(cut segment.Position, entries []entry) txn {
	last := entries[len(entries)-1].Position
	t := txn{
		when: []clientv3.Cmp{holds(l.layout.cut(), formatPosition(cut))},
		then: []clientv3.Op{
			clientv3.OpPut(l.layout.cut(), formatPosition(last)),
			clientv3.OpDelete(l.layout.rec(cut+1), clientv3.WithRange(l.layout.rec(last+1))),
		},
	}
	for _, e := range entries {
		if e.blob != "" {
			t.then = append(t.then, clientv3.OpDelete(l.layout.blob(e.blob)))
		}
		if e.slot != nil {
			t.when = append(t.when, unchanged(string(e.slot.Key), e.slot))
			t.then = append(t.then, clientv3.OpDelete(string(e.slot.Key)))
		}
	}
	return t
}

func (l *log) Delete(ctx context.Context) error {
	name := string(l.name.Key)
	_, err := l.driver.commit(ctx, txn{
		when: []clientv3.Cmp{unchanged(name, l.name)},
		then: []clientv3.Op{clientv3.OpDelete(name), clientv3.OpDelete(string(l.layout), clientv3.WithPrefix())},
	})
	return err
}
