package segmenttest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// readCrowded has many processes read at the tail while many others append. A
// server may show a commit before an earlier one, and no reader may then skip that.
func readCrowded(b *backend) {
	const writers, readers, recordsEach = 12, 8, 150
	var (
		written [writers][]segment.Record
		copies  [readers][]segment.Record
		errs    [writers + readers]error
		segs    [writers + readers]segment.Segment

		writing, reading sync.WaitGroup
		finished         atomic.Bool
	)
	for i := range segs {
		segs[i] = b.join()
	}
	for i := range writers {
		writing.Go(func() {
			for n := 0; n < recordsEach && errs[i] == nil; n++ {
				record := segment.Record{Data: fmt.Appendf(nil, "writer %d, record %d", i, n)}
				record.Position, errs[i] = segs[i].Append(b.ctx, segment.Any, record.Data)
				written[i] = append(written[i], record)
			}
		})
	}
	for i := range readers {
		reading.Go(func() {
			var after segment.Position
			for !finished.Load() && errs[writers+i] == nil {
				var records []segment.Record
				records, errs[writers+i] = read(b.ctx, segs[writers+i], after)
				if len(records) > 0 {
					copies[i], after = append(copies[i], records...), last(records)
				}
				time.Sleep(time.Millisecond) // or reads that never block would starve the writers
			}
		})
	}
	writing.Wait()
	finished.Store(true)
	reading.Wait()
	b.ok("writing and reading at once", errors.Join(errs[:]...))

	all := slices.Concat(written[:]...)
	slices.SortFunc(all, func(x, y segment.Record) int { return cmp.Compare(x.Position, y.Position) })
	for _, got := range copies {
		b.wantPrefix(got, all)
	}
	b.wantRecords(segs[0], 0, all)
}
