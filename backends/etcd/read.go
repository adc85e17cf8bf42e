package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// denseRange is the span of positions that a read tries first. etcd counts every
// key in a range, whatever the limit. Positions are mostly dense, so a narrow range
// usually fills a page, and keeps a long read linear.
const denseRange = 4 * remote.PageRecords

// An index is a run of consecutive entries and the log's bounds, all as of one
// revision. No later request refers to that revision, so the compaction of
// etcd's history cannot disturb a read.
type index struct {
	entries   []entry
	cut, tail segment.Position
	newest    *mvccpb.KeyValue // of the slots that follow the start, if any

	cutKey *mvccpb.KeyValue
	spared *entry // the dropped entry that stands for the cut, if any
	pins   int    // how many were put along with cutKey and are still there
}

// lagging reports whether a truncation on a full quota has left the cut key behind.
func (x index) lagging() bool { return x.pins == 1 }

// index returns the entries that follow after, if the cut is not beyond it.
func (l *log) index(ctx context.Context, after segment.Position) (index, error) {
	x, err := l.indexStored(ctx, after)
	for err == nil && x.lagging() {
		var oldest index
		if oldest, err = l.indexStored(ctx, x.cut); err != nil {
			break
		}
		if oldest.cutKey.ModRevision == x.cutKey.ModRevision {
			if len(oldest.entries) == 0 {
				return x, corrupt(x.cutKey)
			}
			// If another such truncation came in between, this is its cut, which is safe.
			x.cut, x.spared = oldest.entries[0].Position, &oldest.entries[0]
			break
		}
		x, err = l.indexStored(ctx, after)
	}
	return x, err
}

// indexStored is index, but takes the cut key at its word.
func (l *log) indexStored(ctx context.Context, after segment.Position) (x index, err error) {
	records := l.pageRecords()
	for span := segment.Position(denseRange); ; span *= 16 {
		through := min(after+span, remote.MaxPosition)
		retry.Expect(ctx, (records+slotCount)*maxInline)
		resp, err := l.driver.read(ctx, l.indexOps(after, through, records)...)
		if err != nil {
			return x, err
		}
		if x, err = l.parseIndex(resp, through, records); err != nil || len(x.entries) > 0 || x.tail <= after || x.cut > after {
			return x, err
		}
		if through >= x.tail {
			return x, fmt.Errorf("%w: the records after %d are missing from %s", segment.ErrCorrupt, after, l.layout)
		}
	}
}

// pageRecords returns how many entries to ask for. A range has no limit on bytes,
// so it goes by the size of those last read.
func (l *log) pageRecords() int {
	size := cmp.Or(int(l.entrySize.Load()), maxInline/4)
	return min(l.PageLimit()/size+1, remote.PageRecords)
}

func (l *log) indexOps(after, through segment.Position, records int) []clientv3.Op {
	return []clientv3.Op{
		// This range holds just cut, head and the pins, in that order.
		clientv3.OpGet(l.layout.cut(), clientv3.WithRange(clientv3.GetPrefixRangeEnd(l.layout.pins()))),
		clientv3.OpGet(l.layout.rec(after+1), clientv3.WithRange(l.layout.rec(through+1)), clientv3.WithLimit(int64(records))),
		clientv3.OpGet(l.layout.slots(), clientv3.WithPrefix(), clientv3.WithMinModRev(int64(after+1))),
	}
}

// parseIndex takes the responses to [log.indexOps].
func (l *log) parseIndex(resp *clientv3.TxnResponse, through segment.Position, records int) (x index, err error) {
	var head *mvccpb.KeyValue
	for _, kv := range keys(resp, 0) {
		switch name := string(kv.Key); {
		case name == l.layout.cut():
			x.cutKey = kv
		case name == l.layout.head():
			head = kv
		case kv.ModRevision == x.cutKey.GetModRevision():
			x.pins++
		}
	}
	if x.tail, err = l.tail(head); err != nil {
		return x, err
	}
	if x.cut, err = parsePosition(x.cutKey, x.cutKey.GetValue()); err != nil {
		return x, err
	}
	bytes := 0
	for _, kv := range keys(resp, 1) {
		at, err := parsePosition(kv, kv.Key[len(kv.Key)-positionDigits:])
		if err != nil {
			return x, err
		}
		e, err := parseEntry(kv, at)
		if err != nil {
			return x, err
		}
		bytes += len(kv.Key) + len(kv.Value)
		if x.entries = append(x.entries, e); len(x.entries) == records {
			through = at
			l.entrySize.Store(int64(bytes / records))
		}
	}
	for _, kv := range keys(resp, 2) {
		e, err := parseEntry(kv, segment.Position(kv.ModRevision))
		if err != nil {
			return x, err
		}
		if e.slot = kv; e.Position <= through {
			x.entries = append(x.entries, e)
		}
		if kv.ModRevision > x.newest.GetModRevision() {
			x.newest = kv
		}
	}
	slices.SortFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.Position, b.Position) })
	return x, nil
}

// limit returns the first entries: few enough that one transaction can name
// their blobs and slots, and none that starts beyond the given number of bytes.
func limit(entries []entry, bytes int) []entry {
	const otherOps = 8 // for the cut, the range, and an entry that was spared
	ops := otherOps
	for i, e := range entries {
		if bytes <= 0 || ops+2 > maxOps {
			return entries[:i]
		}
		if bytes -= e.size; e.blob != "" {
			ops++
		}
		if e.slot != nil {
			ops++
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
			entries := limit(x.entries, l.PageLimit())
			missing, err := l.fetchBlobs(ctx, entries)
			if err != nil || missing == nil {
				return pageOf(entries, x.tail), err
			}
			// That is damage, unless the record has been dropped meanwhile.
			if x, err = l.index(ctx, from); err != nil {
				return remote.Page{}, err
			}
			if x.cut < missing.Position {
				return remote.Page{}, fmt.Errorf("%w: key %q is missing or has the wrong size", segment.ErrCorrupt, l.layout.blob(missing.blob))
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

// fetchBlobs fills in the data of large records, and returns the first entry whose
// data is not there, if any.
func (l *log) fetchBlobs(ctx context.Context, entries []entry) (missing *entry, err error) {
	var large []*entry
	var gets []clientv3.Op
	bytes := 0
	for i, e := range entries {
		if e.blob != "" {
			large, gets, bytes = append(large, &entries[i]), append(gets, clientv3.OpGet(l.layout.blob(e.blob))), bytes+e.size
		}
	}
	if len(large) == 0 {
		return nil, nil
	}
	retry.Expect(ctx, bytes)
	resp, err := l.driver.read(ctx, gets...)
	if err != nil {
		return nil, err
	}
	for i, e := range large {
		if e.Data = key(resp, i).GetValue(); len(e.Data) != e.size {
			return e, nil
		}
	}
	return nil, nil
}
