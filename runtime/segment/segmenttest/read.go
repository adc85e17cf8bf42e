package segmenttest

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Enough records, and enough bytes, to overflow a page of any likely size.
const (
	manyRecords = 1100
	bulkRecords = 40
	bulkSize    = 128 << 10
)

func (b *backend) fillBulk(seg segment.Segment) []segment.Record {
	b.Helper()
	return b.fill(seg, bulkRecords, min(bulkSize, seg.MaxRecordSize()/2))
}

func readFromAnywhere(b *backend) {
	writer, reader := b.join(), b.join()
	records := b.fill(writer, 8, 0)
	for _, i := range []int{7, 2, 3, 0, 6, 1, 5, 4} {
		b.wantRecords(reader, records[i].Position, records[i+1:])
	}
	b.wantRecords(reader, 0, records)
}

// readBetweenRecords reads from positions that no record need have, as the
// runtime does to find the last record, in a log that has gaps if any can.
func readBetweenRecords(b *backend) {
	store := b.connect()
	writer, other := b.open(store, logName), b.open(store, "other")
	var records []segment.Record
	for i := range 40 {
		b.put(other, segment.Any, nil)
		if i%3 == 0 {
			records = append(records, b.fill(writer, 1, 0)...)
		} else {
			records = append(records, b.put(writer, segment.Any, fmt.Append(nil, i)))
		}
	}
	for _, i := range []int{39, 38, 20, 21, 1, 0} {
		reader := b.open(store, logName)
		b.wantTail(reader, last(records))
		b.wantRecords(reader, records[i].Position-1, records[i:])
	}
	reader := b.join()
	for _, beyond := range []segment.Position{last(records) + 1, 1 << 63, segment.Any - 1} {
		b.wantRecords(reader, beyond, nil)
	}

	// A read from just before the oldest record that is kept skips nothing.
	b.truncate(writer, records[29].Position)
	b.wantKept(reader, records[30:])
	for _, i := range []int{39, 30} {
		b.wantRecords(reader, records[i].Position-1, records[i:])
	}
	b.truncate(writer, last(records))
	b.wantTruncated(reader, last(records)-1, records[39:])
}

func readPages(b *backend) {
	writer := b.join()
	records := append(b.fill(writer, manyRecords, 0), b.fillBulk(writer)...)
	reader := b.join()
	b.wantRecords(reader, 0, records)
	middle := len(records) / 2
	b.wantRecords(reader, records[middle].Position, records[middle+1:])

	// A read that is abandoned must hold on to nothing that the next one needs.
	for range 20 {
		for _, err := range reader.Read(b.ctx, 0) {
			b.ok("Read", err)
			break
		}
	}

	// A truncation of many records is as exact as one of a few.
	b.truncate(writer, records[manyRecords-2].Position)
	b.wantKept(reader, records[manyRecords-1:])
}

// during reads from after, and calls action inside the loop at the first record.
func (b *backend) during(seg segment.Segment, after segment.Position, action func()) (got []segment.Record, err error) {
	b.Helper()
	b.eventually(func() error {
		for record, failure := range seg.Read(b.ctx, after) {
			if err = failure; err != nil {
				return nil
			}
			if got = append(got, record); len(got) == 1 {
				action()
			}
		}
		if len(got) == 0 {
			return fmt.Errorf("a read after %d never yields a record", after)
		}
		return nil
	})
	return got, err
}

func readReentrant(b *backend) {
	seg := b.join()
	records := b.fill(seg, 3, 0)
	got, err := b.during(seg, 0, func() {
		records = append(records, b.fill(seg, 1, 0)...)
		b.wantRecords(seg, 0, records)
		b.ok("Wait", seg.Wait(b.ctx, 0))
		b.truncate(seg, records[0].Position)
	})
	b.ok("Read", err)
	b.wantPrefix(got, records)
}

// readWhileTruncated drops records ahead of a reader, which may yield them all
// the same or fail, but must not jump to the ones that are left.
func readWhileTruncated(b *backend) {
	for _, skip := range []int{0, 1} {
		name := "from " + strconv.Itoa(skip)
		writer, reader := b.open(b.connect(), name), b.open(b.connect(), name)
		records := b.fillBulk(writer)
		var after segment.Position
		if skip > 0 {
			after = records[skip-1].Position
		}
		got, err := b.during(reader, after, func() { b.truncate(writer, records[len(records)-3].Position) })
		b.wantPrefix(got, records[skip:])
		if err != nil {
			b.fails("Read", err, segment.ErrTruncated)
		}
	}
}

// readRacingTruncation follows a log whose records each name the one before,
// while another process truncates close behind the writer.
func readRacingTruncation(b *backend) {
	writer, truncator, reader := b.join(), b.join(), b.join()
	const count = 120
	written := make(chan segment.Position, count)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		defer close(written)
		var tail segment.Position
		for i := range count {
			at, err := writer.Append(b.ctx, tail, fmt.Append(nil, tail))
			if err != nil {
				b.Errorf("Append(%d): %v", tail, err)
				return
			}
			if i%4 == 0 {
				written <- tail
			}
			tail = at
		}
	})
	done := make(chan struct{})
	wg.Go(func() {
		defer close(done)
		for through := range written {
			if err := truncator.Truncate(b.ctx, through); err != nil {
				b.Errorf("Truncate(%d): %v", through, err)
			}
		}
	})

	var at segment.Position
	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		default:
		}
		got, err := read(b.ctx, reader, at)
		for _, record := range got {
			if at != 0 && string(record.Data) != fmt.Sprint(at) {
				b.Fatalf("Read went from %d to %d, which follows %s", at, record.Position, record.Data)
			}
			at = record.Position
		}
		if errors.Is(err, segment.ErrTruncated) {
			at, err = 0, nil
		}
		b.ok("Read", err)
	}
}
