package etcd

import (
	"context"
	"errors"
	"math"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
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
		last := doomed[len(doomed)-1].Position
		if x.spared != nil {
			doomed = slices.Insert(doomed, 0, *x.spared)
		}
		resp, err := l.driver.commit(ctx, l.drop(x, doomed, false))
		if errors.Is(err, rpctypes.ErrNoSpace) && x.pins > 0 {
			resp, err = l.driver.commit(ctx, l.drop(x, doomed, true))
		}
		if err != nil {
			return err
		}
		if resp.Succeeded {
			if cut = last; cut == through {
				return nil
			}
		}
	}
}

// drop deletes the oldest entries. If the quota is full, it puts nothing and
// spares the last: see [layout]. Its range starts at the first because etcd walks
// over deleted keys until its history is compacted.
func (l *log) drop(x index, entries []entry, full bool) txn {
	first, last := entries[0], entries[len(entries)-1].Position
	t := txn{when: []clientv3.Cmp{unchanged(l.layout.cut(), x.cutKey)}, then: l.layout.putCut(last)}
	if first.slot == nil {
		t.when = append(t.when, exists(l.layout.rec(first.Position)))
	}
	if full {
		t.then, last = []clientv3.Op{clientv3.OpDelete(l.layout.pins() + "1")}, last-1
	}
	t.then = append(t.then, clientv3.OpDelete(l.layout.rec(first.Position), clientv3.WithRange(l.layout.rec(last+1))))
	for _, e := range entries {
		if e.blob != "" && e.Position <= last {
			t.then = append(t.then, clientv3.OpDelete(l.layout.blob(e.blob)))
		}
		if e.slot != nil {
			t.when = append(t.when, unchanged(string(e.slot.Key), e.slot))
			if e.Position <= last {
				t.then = append(t.then, clientv3.OpDelete(string(e.slot.Key)))
			}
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
