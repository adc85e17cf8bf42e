package segmenttest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// calls has one entry for each way in which a handle could touch a log whose
// tail is given.
var calls = []struct {
	name   string
	mayLag bool
	call   func(ctx context.Context, seg segment.Segment, tail segment.Position) error
}{
	{"Append", false, func(ctx context.Context, seg segment.Segment, tail segment.Position) error {
		_, err := seg.Append(ctx, tail, []byte("stray"))
		return err
	}},
	{"Append(0)", false, func(ctx context.Context, seg segment.Segment, _ segment.Position) error {
		_, err := seg.Append(ctx, 0, []byte("stray"))
		return err
	}},
	{"Append(Any)", false, func(ctx context.Context, seg segment.Segment, _ segment.Position) error {
		_, err := seg.Append(ctx, segment.Any, []byte("stray"))
		return err
	}},
	{"Exchange", false, func(ctx context.Context, seg segment.Segment, tail segment.Position) (err error) {
		if exchanger, ok := seg.(segment.Exchanger); ok {
			_, _, err = exchanger.Exchange(ctx, tail, []byte("stray"))
		} else {
			_, err = seg.Append(ctx, segment.Any, []byte("stray"))
		}
		return err
	}},
	{"PollTail", false, func(ctx context.Context, seg segment.Segment, _ segment.Position) (err error) {
		if poller, ok := seg.(segment.Poller); ok {
			_, err = poller.PollTail(ctx)
		} else {
			_, err = seg.Tail(ctx)
		}
		return err
	}},
	{"Tail", false, func(ctx context.Context, seg segment.Segment, _ segment.Position) error {
		_, err := seg.Tail(ctx)
		return err
	}},
	{"Truncate", false, func(ctx context.Context, seg segment.Segment, tail segment.Position) error {
		return seg.Truncate(ctx, max(tail, 1))
	}},
	{"Read", true, func(ctx context.Context, seg segment.Segment, _ segment.Position) error {
		records, err := read(ctx, seg, 0)
		for _, record := range records {
			if string(record.Data) == reborn {
				return errors.New("it yielded a record of the name's next segment")
			}
		}
		return err
	}},
	{"Wait", true, func(ctx context.Context, seg segment.Segment, tail segment.Position) error {
		return seg.Wait(ctx, tail)
	}},
}

// reborn is the content of records appended after a name was used again.
const reborn = "reborn"

// wantFenced makes each call on its own handle, which therefore cannot have
// learned of the deletion from an earlier call.
func (b *backend) wantFenced(segs []segment.Segment, tail segment.Position) {
	b.Helper()
	for i, c := range calls {
		b.eventually(func() error {
			err := c.call(b.ctx, segs[i], tail)
			if err == nil && c.mayLag {
				return fmt.Errorf("%s never reports the deletion", c.name)
			}
			b.fails(c.name+" after Delete", err, segment.ErrGone)
			return nil
		})
	}
}

func deleteFences(b *backend) {
	owner, other := b.connect(), b.connect()
	handles := func() (segs []segment.Segment) {
		for range calls {
			segs = append(segs, b.open(other, logName))
		}
		return segs
	}
	whileUnused, whileEmpty, whileFull := handles(), handles(), handles()
	own := b.open(owner, logName)
	tail := last(b.fill(own, 2, 0))

	b.ok("Delete", owner.Delete(b.ctx, logName))
	b.wantFenced(whileUnused, tail)
	b.wantNames(other) // no call has brought the name back

	next := b.open(owner, logName)
	b.wantTail(next, 0)
	b.wantRecords(next, 0, nil)
	b.wantFenced(whileEmpty, 0)

	first := b.put(next, 0, []byte(reborn))
	records := []segment.Record{first, b.put(next, first.Position, []byte(reborn))}
	b.wantFenced(whileFull, last(records))
	b.wantFenced(whileUnused, last(records))
	_, err := own.Append(b.ctx, last(records), []byte("stray"))
	b.fails("Append in the deleting process", err, segment.ErrGone)

	// A store that holds stale handles opens the new segment.
	fresh := b.open(other, logName)
	b.wantTail(fresh, last(records))
	b.wantRecords(fresh, 0, records)
}

// deleteWhileReading checks that a read does not run on into the next segment
// of the same name.
func deleteWhileReading(b *backend) {
	store, reader := b.connect(), b.join()
	records := b.fillBulk(b.open(store, logName))
	got, err := b.during(reader, 0, func() {
		b.ok("Delete", store.Delete(b.ctx, logName))
		b.fill(b.open(store, logName), len(records)+2, 0)
	})
	b.wantPrefix(got, records)
	if err != nil {
		b.fails("Read", err, segment.ErrGone)
	}
}

// deleteWhileWriting checks that the fence and the append are one atomic step.
func deleteWhileWriting(b *backend) {
	owner, other := b.connect(), b.connect()
	for range 3 {
		var wg sync.WaitGroup
		for range 3 {
			seg := b.open(other, logName)
			b.put(seg, segment.Any, nil)
			wg.Go(func() {
				// An append that the deletion cuts short may fail in any way.
				for b.ctx.Err() == nil {
					if _, err := seg.Append(b.ctx, segment.Any, nil); errors.Is(err, segment.ErrGone) {
						return
					}
				}
			})
		}
		b.ok("Delete", owner.Delete(b.ctx, logName))
		next := b.open(owner, logName)
		wg.Wait()
		b.ok("appending until ErrGone", b.ctx.Err())
		b.wantTail(next, 0)
	}
}

func closeHandle(b *backend) {
	store := b.connect()
	closed, kept := b.open(store, logName), b.open(store, logName)
	records := b.fill(closed, 2, 0)
	b.ok("Close", closed.Close())
	for _, c := range calls {
		b.fails(c.name+" after Close", c.call(b.ctx, closed, last(records)), segment.ErrClosed)
	}
	records = append(records, b.put(kept, last(records), nil))
	b.ok("Close", kept.Close())
	b.wantRecords(b.open(store, logName), 0, records)
}

func closeStore(b *backend) {
	store := b.connect()
	seg := b.open(store, logName)
	tail := last(b.fill(seg, 1, 0))
	b.ok("Close", store.Close())
	for _, c := range calls {
		b.fails(c.name+" after the store's Close", c.call(b.ctx, seg, tail), segment.ErrClosed)
	}
	b.wantStoreFails(b.ctx, store, segment.ErrClosed)
}

func cancelled(b *backend) {
	store := b.connect()
	seg := b.open(store, logName)
	records := b.fill(seg, 2, 0)
	ctx, cancel := context.WithCancel(b.ctx)
	cancel()
	for _, c := range calls {
		b.fails(c.name+" when cancelled", c.call(ctx, seg, last(records)), context.Canceled)
	}
	b.wantStoreFails(ctx, store, context.Canceled)

	// None of those calls has had any effect, on the log or on the handle.
	records = append(records, b.put(seg, last(records), nil))
	b.wantRecords(seg, 0, records)
}

func (b *backend) wantStoreFails(ctx context.Context, store segment.Store, want error) {
	b.Helper()
	_, err := store.Open(ctx, logName)
	b.fails("Open", err, want)
	_, err = segment.Find(ctx, store, logName)
	b.fails("Find", err, want)
	_, err = store.List(ctx)
	b.fails("List", err, want)
	b.fails("Delete", store.Delete(ctx, logName), want)
}
