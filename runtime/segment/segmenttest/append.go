package segmenttest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

func emptySegment(b *backend) {
	seg := b.join()
	b.wantTail(seg, 0)
	b.wantRecords(seg, 0, nil)
	b.wantConflict(seg, 1)
	b.wantTail(seg, 0)
	first := b.put(seg, segment.Any, []byte("first"))
	b.wantRecords(seg, 0, []segment.Record{first})
}

func conditionalAppend(b *backend) {
	one, two := b.join(), b.join()
	first := b.put(one, 0, []byte("same"))
	b.wantTail(two, first.Position)
	b.wantConflict(two, 0)
	second := b.put(two, first.Position, []byte("same"))

	// Sending the same bytes again is a conflict, never a success or a repeat.
	_, err := two.Append(b.ctx, first.Position, []byte("same"))
	b.fails("a repeated Append", err, segment.ErrConflict)

	for _, seg := range []segment.Segment{one, two} {
		for _, wrong := range []segment.Position{0, first.Position, second.Position + 1, 1 << 63, segment.Any - 1} {
			b.wantConflict(seg, wrong)
		}
		b.wantTail(seg, second.Position)
	}
	third := b.put(one, second.Position, []byte("third"))
	b.wantRecords(b.join(), 0, []segment.Record{first, second, third})
}

// A landing is a successful append.
type landing struct {
	after segment.Position
	segment.Record
}

// race runs six writers, two on each of three handles, and returns what they
// appended in the order of the log.
func (b *backend) race(write func(seg segment.Segment, writer int) ([]landing, error)) []landing {
	b.Helper()
	segs := []segment.Segment{b.join(), b.join(), b.join()}
	landed, errs := make([][]landing, 2*len(segs)), make([]error, 2*len(segs))
	var wg sync.WaitGroup
	for i := range landed {
		wg.Go(func() { landed[i], errs[i] = write(segs[i/2], i) })
	}
	wg.Wait()
	b.ok("racing writers", errors.Join(errs...))

	all := slices.Concat(landed...)
	slices.SortFunc(all, func(x, y landing) int { return cmp.Compare(x.Position, y.Position) })
	records := make([]segment.Record, len(all))
	for i, l := range all {
		records[i] = l.Record
	}
	b.wantTail(segs[0], last(records))
	b.wantRecords(segs[0], 0, records)
	return all
}

// contendedAppend mixes conditional and unconditional writers. Each conditional
// record must directly follow the position that it named.
func contendedAppend(b *backend) {
	all := b.race(func(seg segment.Segment, writer int) (landed []landing, err error) {
		for try := 0; len(landed) < 12; try++ {
			after := segment.Any
			if writer > 0 {
				if after, err = seg.Tail(b.ctx); err != nil {
					return nil, err
				}
			}
			data := fmt.Appendf(nil, "writer %d, try %d", writer, try)
			at, err := seg.Append(b.ctx, after, data)
			if err == nil {
				landed = append(landed, landing{after, segment.Record{Position: at, Data: data}})
			} else if after == segment.Any || !errors.Is(err, segment.ErrConflict) {
				return nil, fmt.Errorf("Append(%d): %w", after, err)
			}
		}
		return landed, nil
	})
	var previous segment.Position
	for _, l := range all {
		if l.after != segment.Any && l.after != previous {
			b.Fatalf("Append(%d) landed at %d, which follows %d", l.after, l.Position, previous)
		}
		previous = l.Position
	}
}

// unconditionalAppend checks that Any never conflicts, and that Tail and later
// appends reflect every append that has returned.
func unconditionalAppend(b *backend) {
	b.race(func(seg segment.Segment, writer int) (landed []landing, err error) {
		var tail segment.Position
		for i := range 12 {
			data := fmt.Appendf(nil, "writer %d, record %d", writer, i)
			at, err := seg.Append(b.ctx, segment.Any, data)
			if err != nil {
				return nil, err
			}
			if at <= tail {
				return nil, fmt.Errorf("a record landed at %d when the tail was already %d", at, tail)
			}
			if tail, err = seg.Tail(b.ctx); err != nil {
				return nil, err
			}
			if tail < at {
				return nil, fmt.Errorf("the tail is %d after a record landed at %d", tail, at)
			}
			landed = append(landed, landing{segment.Any, segment.Record{Position: at, Data: data}})
		}
		return landed, nil
	})
}

func recordSizes(b *backend) {
	seg := b.join()
	limit := seg.MaxRecordSize()
	if limit <= 0 {
		b.Fatalf("MaxRecordSize = %d", limit)
	}
	noise := make([]byte, limit+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails

	var want []segment.Record
	var tail segment.Position
	for _, data := range [][]byte{nil, {}, {0}, make([]byte, min(limit, 5000)), noise[:limit], noise[1:], nil} {
		want = append(want, b.put(seg, tail, data))
		tail = last(want)
	}
	for _, after := range []segment.Position{tail, segment.Any} {
		_, err := seg.Append(b.ctx, after, noise)
		b.fails("Append of one byte too many", err, segment.ErrTooLarge)
	}
	b.wantTail(seg, tail)
	b.wantRecords(b.join(), 0, want)
}

// ownsNoBuffer checks that Append neither keeps nor changes the caller's bytes,
// and that Read does not reuse its own.
func ownsNoBuffer(b *backend) {
	seg := b.join()
	buffer := make([]byte, min(seg.MaxRecordSize(), 6000))
	var want []segment.Record
	for i := range byte(10) {
		pattern := bytes.Repeat([]byte{'a' + i}, len(buffer))
		size := len(buffer) >> i
		copy(buffer, pattern)
		at := b.put(seg, segment.Any, buffer[:size]).Position
		if !bytes.Equal(buffer, pattern) {
			b.Fatal("Append wrote to the caller's buffer")
		}
		clear(buffer)
		want = append(want, segment.Record{Position: at, Data: pattern[:size]})
	}
	b.wantRecords(seg, 0, want)

	held, err := read(b.ctx, seg, 0)
	b.ok("Read", err)
	b.truncate(seg, last(want))
	later := b.fill(seg, 10, len(buffer)/2)
	b.wantRecords(seg, last(want), later)
	b.ok("Close", seg.Close())
	b.wantPrefix(held, want)
}
