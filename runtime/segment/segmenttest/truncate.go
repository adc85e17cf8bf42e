package segmenttest

import "github.com/syncgen/syncgen/runtime/segment"

func truncatePrefix(b *backend) {
	one, two := b.join(), b.join()
	records := b.fill(one, 6, 0)
	b.wantRecords(two, 0, records)

	// Repeating a truncation, or making an earlier one, changes nothing.
	for _, i := range []int{2, 2, 0} {
		b.truncate(one, records[i].Position)
		for _, seg := range []segment.Segment{one, two, b.join()} {
			b.wantTail(seg, last(records))
			b.wantKept(seg, records[3:])
			b.wantRecords(seg, records[2].Position, records[3:])
			b.wantTruncated(seg, records[0].Position, records[1:])
			b.wantTruncated(seg, records[1].Position, records[2:])
		}
	}

	// A stale writer must not land in the hole.
	b.wantConflict(two, 0)
	for _, record := range records[:5] {
		b.wantConflict(two, record.Position)
	}
	records = append(records, b.put(two, last(records), []byte("later")))
	b.wantKept(one, records[3:])
}

func truncateZero(b *backend) {
	seg := b.join()
	b.truncate(seg, 0)
	records := []segment.Record{b.put(seg, 0, []byte("first"))}
	b.truncate(seg, 0)
	records = append(records, b.fill(seg, 2, 0)...)
	b.truncate(seg, 0)
	b.wantRecords(b.join(), 0, records)
}

// truncateEverything checks that an emptied segment is not taken for a new one.
func truncateEverything(b *backend) {
	writer, stale := b.join(), b.join()
	records := append(b.fill(stale, 1, 0), b.fill(writer, 2, 0)...)
	tail := last(records)
	b.truncate(writer, tail)

	for _, seg := range []segment.Segment{stale, writer, b.join()} {
		b.wantConflict(seg, 0)
		b.wantConflict(seg, records[0].Position)
		b.wantConflict(seg, records[1].Position)
		b.wantTail(seg, tail)
		b.wantKept(seg, nil)
		b.wantRecords(seg, tail, nil)
		b.wantTruncated(seg, records[1].Position, records[2:])
	}
	b.wantNames(b.connect(), logName)

	later := []segment.Record{b.put(stale, tail, []byte("later"))}
	b.wantRecords(writer, tail, later)
	b.wantKept(writer, later)
}

func truncatePastTheTail(b *backend) {
	seg := b.join()
	b.truncate(seg, 1<<40)
	b.wantTail(seg, 0)
	records := b.fill(seg, 2, 0)
	b.wantRecords(seg, 0, records)

	for _, beyond := range []segment.Position{1, 1 << 40, segment.Any} {
		tail := last(records)
		b.truncate(seg, tail+min(beyond, segment.Any-tail))
		b.wantTail(seg, tail)
		b.wantKept(seg, nil)
		records = b.fill(seg, 2, 0)
		b.wantRecords(b.join(), tail, records)
		b.wantKept(seg, records)
	}
}
