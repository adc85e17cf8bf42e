package segmenttest

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// exchanger returns seg as an Exchanger, or skips the test.
func (b *backend) exchanger(seg segment.Segment) segment.Exchanger {
	b.Helper()
	exchanger, ok := seg.(segment.Exchanger)
	if !ok {
		b.Skip("the segments are not Exchangers")
	}
	return exchanger
}

// exchange appends data, and checks that what comes back starts the records that
// follow after, which are those given and then the new one. It returns them all.
func (b *backend) exchange(seg segment.Segment, after segment.Position, following []segment.Record, data []byte) []segment.Record {
	b.Helper()
	at, got, err := b.exchanger(seg).Exchange(b.ctx, after, data)
	b.ok(fmt.Sprintf("Exchange(%d)", after), err)
	following = append(slices.Clip(following), segment.Record{Position: at, Data: data})
	b.wantPrefix(got, following)
	b.wantTail(seg, at)
	return following
}

func exchangeFollows(b *backend) {
	one, two := b.join(), b.join()
	records := b.exchange(one, 0, nil, []byte("first"))
	for i := range 12 {
		records = append(records, b.fill(two, i%3, 0)...)
		from := len(records) - 1 - i%4%len(records)
		records = append(records[:from+1], b.exchange(one, records[from].Position, records[from+1:], fmt.Append(nil, i))...)
	}
	records = b.exchange(two, 0, records, nil)
	b.wantRecords(b.join(), 0, records)
}

// exchangeContended has each writer keep a copy of the log, as the runtime does:
// from what its exchanges return and, where they fall short, from Read.
func exchangeContended(b *backend) {
	b.exchanger(b.join())
	var copies [6][]segment.Record
	all := b.race(func(seg segment.Segment, writer int) (landed []landing, err error) {
		var after segment.Position
		for i := range 20 {
			data := fmt.Appendf(nil, "writer %d, record %d", writer, i)
			at, records, err := seg.(segment.Exchanger).Exchange(b.ctx, after, data)
			for ; err == nil; records, err = read(b.ctx, seg, after) {
				if copies[writer] = append(copies[writer], records...); len(records) > 0 {
					after = last(records)
				}
				if after >= at {
					break
				}
			}
			if err != nil {
				return nil, err
			}
			landed = append(landed, landing{segment.Any, segment.Record{Position: at, Data: data}})
		}
		return landed, nil
	})
	var records []segment.Record
	for _, l := range all {
		records = append(records, l.Record)
	}
	for _, got := range copies {
		b.wantPrefix(got, records)
	}
}

// exchangeTruncated checks that the append succeeds although the read cannot,
// and that the read does not jump to the records that are left.
func exchangeTruncated(b *backend) {
	seg, other := b.join(), b.join()
	records := b.exchange(seg, 0, nil, []byte("first"))
	records = append(records, b.fill(other, 4, 0)...)
	b.truncate(other, records[2].Position)
	following := b.exchange(seg, records[0].Position, records[1:], []byte("behind the cut"))
	kept := b.exchange(seg, records[2].Position, following[2:], []byte("at the cut"))
	b.wantKept(other, kept)
}

func exchangeSizes(b *backend) {
	seg := b.join()
	_, _, err := b.exchanger(seg).Exchange(b.ctx, 0, make([]byte, seg.MaxRecordSize()+1))
	b.fails("Exchange of one byte too many", err, segment.ErrTooLarge)
	records := b.exchange(seg, 0, b.fillBulk(seg), make([]byte, seg.MaxRecordSize()))

	// The records that come back do not share the caller's buffer.
	buffer := []byte("mine")
	at, got, err := b.exchanger(seg).Exchange(b.ctx, last(records), buffer)
	b.ok("Exchange", err)
	clear(buffer)
	b.wantPrefix(got, []segment.Record{{Position: at, Data: []byte("mine")}})
}

// pollMany checks that calls which may share a request each get the answer for
// their own segment, and never one from before they began.
func pollMany(b *backend) {
	store, other := b.connect(), b.connect()
	if _, ok := b.open(store, logName).(segment.Poller); !ok {
		b.Skip("the segments are not Pollers")
	}
	deleted := b.open(store, "deleted").(segment.Poller)
	b.ok("Delete", other.Delete(b.ctx, "deleted"))

	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range 8 {
		name := fmt.Sprint("log ", i)
		writer := b.open(other, name)
		pollers := []segment.Poller{b.open(store, name).(segment.Poller), b.open(store, name).(segment.Poller)}
		wg.Go(func() {
			var want segment.Position
			for _, poller := range pollers {
				if got, err := poller.PollTail(b.ctx); err != nil || got != want {
					b.Errorf("PollTail of %s = %d, %v; want %d", name, got, err, want)
				}
				var err error
				want, err = writer.Append(b.ctx, want, nil)
				if err == nil && i%2 == 0 {
					err = writer.Truncate(b.ctx, want)
				}
				if err != nil {
					b.Errorf("writing to %s: %v", name, err)
				}
			}
		})
	}
	if _, err := deleted.PollTail(b.ctx); !errors.Is(err, segment.ErrGone) {
		b.Errorf("PollTail of a deleted segment: got error %v, want %q", err, segment.ErrGone)
	}
}
