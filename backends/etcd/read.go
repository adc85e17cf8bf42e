package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxBlobs keeps a transaction within the default limit of 128 operations, even
// if it touches every slot as well.
const maxBlobs = 96

// An index is a run of consecutive entries and the log's bounds, all as of one
// revision. No later request refers to that revision, so the compaction of
// etcd's history cannot disturb a read.
type index struct {
	entries   []entry
	cut, tail segment.Position
}

// index returns the entries that follow after, if the cut is not beyond it.
func (l *log) index(ctx context.Context, after segment.Position) (index, error) {
	// etcd counts every key in a range, whatever the limit. Positions are mostly
	// dense, so a narrow range usually fills a page, and keeps a long read linear.
	x, err := l.indexThrough(ctx, after, after+4*remote.PageRecords)
	if err != nil || len(x.entries) > 0 || x.tail <= after || x.cut > after {
		return x, err
	}
	x, err = l.indexThrough(ctx, after, x.tail)
	if err == nil && len(x.entries) == 0 && x.cut <= after {
		err = fmt.Errorf("%w: the records after %d are missing from %s", segment.ErrCorrupt, after, l.layout)
	}
	return x, err
}

func (l *log) indexThrough(ctx context.Context, after, through segment.Position) (x index, err error) {
	resp, err := l.driver.read(ctx,
		clientv3.OpGet(l.layout.head()),
		clientv3.OpGet(l.layout.cut()),
		clientv3.OpGet(l.layout.rec(after+1), clientv3.WithRange(l.layout.rec(through+1)), clientv3.WithLimit(remote.PageRecords)),
		clientv3.OpGet(l.layout.slots(), clientv3.WithPrefix(), clientv3.WithMinModRev(int64(after+1))),
	)
	if err != nil {
		return x, err
	}
	if x.tail, err = l.tail(key(resp, 0)); err != nil {
		return x, err
	}
	if x.cut, err = parsePosition(key(resp, 1), key(resp, 1).GetValue()); err != nil {
		return x, err
	}
	for _, kv := range keys(resp, 2) {
		at, err := parsePosition(kv, kv.Key[len(kv.Key)-positionDigits:])
		if err != nil {
			return x, err
		}
		e, err := parseEntry(kv, at)
		if err != nil {
			return x, err
		}
		if x.entries = append(x.entries, e); len(x.entries) == remote.PageRecords {
			through = at
		}
	}
	for _, kv := range keys(resp, 3) {
		e, err := parseEntry(kv, segment.Position(kv.ModRevision))
		if err != nil {
			return x, err
		}
		if e.slot = kv; e.Position <= through {
			x.entries = append(x.entries, e)
		}
	}
	slices.SortFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.Position, b.Position) })
	return x, nil
}

// limit returns the first entries: few enough that one transaction can name
// their blobs, and none that starts beyond the given number of bytes.
func limit(entries []entry, bytes int) []entry {
	blobs := 0
	for i, e := range entries {
		if bytes <= 0 || blobs == maxBlobs {
			return entries[:i]
		}
		if bytes -= e.size; e.blob != "" {
			blobs++
		}
	}
	return entries
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	for from := after; ; {
		x, err := l.index(ctx, from)
		if err != nil {
			return remote.Page{}, err
		}
		if x.cut <= from {
			entries := limit(x.entries, remote.PageBytes)
			if x.cut, err = l.fetchBlobs(ctx, entries); err != nil {
				return remote.Page{}, err
			}
			if x.cut <= from {
				return pageOf(entries, x.tail), nil
			}
		}
		if after != 0 {
			return remote.Page{}, segment.ErrTruncated
		}
		from = x.cut
	}
}

func pageOf(entries []entry, tail segment.Position) (page remote.Page) {
	page.Records = make([]segment.Record, len(entries))
	for i, e := range entries {
		page.Records[i], page.More = e.Record, e.Position < tail
	}
	return page
}

// fetchBlobs fills in the data of large records. If one has been dropped
// meanwhile it returns the new cut, and otherwise 0.
func (l *log) fetchBlobs(ctx context.Context, entries []entry) (cut segment.Position, err error) {
	var large []*entry
	var gets []clientv3.Op
	for i, e := range entries {
		if e.blob != "" {
			large, gets = append(large, &entries[i]), append(gets, clientv3.OpGet(l.layout.blob(e.blob)))
		}
	}
	if len(large) == 0 {
		return 0, nil
	}
	resp, err := l.driver.read(ctx, append(gets, clientv3.OpGet(l.layout.cut()))...)
	if err != nil {
		return 0, err
	}
	cutKey := key(resp, len(large))
	if cutKey == nil {
		return 0, segment.ErrGone
	}
	if cut, err = parsePosition(cutKey, cutKey.Value); err != nil || cut >= large[0].Position {
		return cut, err
	}
	for i, e := range large {
		if e.Data = key(resp, i).GetValue(); len(e.Data) != e.size {
			return 0, fmt.Errorf("%w: key %q is missing or has the wrong size", segment.ErrCorrupt, l.layout.blob(e.blob))
		}
	}
	return 0, nil
}
