package segmenttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// patience bounds a subtest, so that a call that hangs fails it.
const patience = 2 * time.Minute

// A backend is one subtest's backend, with helpers that fail the test and so
// belong to its goroutine.
type backend struct {
	*testing.T
	ctx      context.Context
	newStore func() segment.Store
}

func (b *backend) connect() segment.Store {
	store := b.newStore()
	b.Cleanup(func() { _ = store.Close() })
	return store
}

func (b *backend) open(store segment.Store, name string) segment.Segment {
	b.Helper()
	seg, err := store.Open(b.ctx, name)
	b.ok(fmt.Sprintf("Open(%.40q)", name), err)
	b.Cleanup(func() { _ = seg.Close() })
	return seg
}

// logName names the segment of a test that needs only one.
const logName = "scope/log"

// join opens that segment as one more process would.
func (b *backend) join() segment.Segment {
	b.Helper()
	return b.open(b.connect(), logName)
}

func (b *backend) ok(call string, err error) {
	b.Helper()
	if err != nil {
		b.Fatalf("%s: %v", call, err)
	}
}

func (b *backend) fails(call string, err, want error) {
	b.Helper()
	if !errors.Is(err, want) {
		b.Fatalf("%s: got error %v, want %q", call, err, want)
	}
}

// eventually retries a check that lag may fail, until the subtest's time is up.
func (b *backend) eventually(check func() error) {
	b.Helper()
	for err := check(); err != nil; {
		time.Sleep(5 * time.Millisecond)
		next := check()
		if next != nil && b.ctx.Err() != nil {
			b.Fatal(err) // says more than the timeout does
		}
		err = next
	}
}

// put appends data and checks that its position has risen.
func (b *backend) put(seg segment.Segment, after segment.Position, data []byte) segment.Record {
	b.Helper()
	at, err := seg.Append(b.ctx, after, data)
	b.ok(fmt.Sprintf("Append(%d)", after), err)
	if at == 0 || at == segment.Any || (after != segment.Any && at <= after) {
		b.Fatalf("Append(%d) returned position %d", after, at)
	}
	return segment.Record{Position: at, Data: data}
}

// fill appends n distinct records of about the given size after the tail.
func (b *backend) fill(seg segment.Segment, n, size int) []segment.Record {
	b.Helper()
	at, err := seg.Tail(b.ctx)
	b.ok("Tail", err)
	records := make([]segment.Record, n)
	for i := range records {
		records[i] = b.put(seg, at, fmt.Appendf(nil, "after %-*d", size, at))
		at = records[i].Position
	}
	return records
}

func (b *backend) truncate(seg segment.Segment, through segment.Position) {
	b.Helper()
	b.ok(fmt.Sprintf("Truncate(%d)", through), seg.Truncate(b.ctx, through))
}

func (b *backend) wantConflict(seg segment.Segment, after segment.Position) {
	b.Helper()
	_, err := seg.Append(b.ctx, after, []byte("stale"))
	b.fails(fmt.Sprintf("Append(%d)", after), err, segment.ErrConflict)
}

func (b *backend) wantTail(seg segment.Segment, want segment.Position) {
	b.Helper()
	got, err := seg.Tail(b.ctx)
	b.ok("Tail", err)
	if got != want {
		b.Fatalf("Tail = %d, want %d", got, want)
	}
}

// wantRecords checks what follows after. Lag excuses a read that stops short,
// but not one that yields anything else.
func (b *backend) wantRecords(seg segment.Segment, after segment.Position, want []segment.Record) {
	b.Helper()
	b.eventually(func() error {
		b.Helper()
		got, err := read(b.ctx, seg, after)
		b.ok(fmt.Sprintf("Read(%d)", after), err)
		b.wantPrefix(got, want)
		if len(got) < len(want) {
			if len(got) > 0 {
				after, want = last(got), want[len(got):]
			}
			return fmt.Errorf("a read after %d never yields %s", after, describe(want))
		}
		return nil
	})
}

// wantKept checks the whole log after a truncation, which a read may lag too.
func (b *backend) wantKept(seg segment.Segment, want []segment.Record) {
	b.Helper()
	b.eventually(func() error {
		got, err := read(b.ctx, seg, 0)
		if err != nil && !errors.Is(err, segment.ErrTruncated) {
			b.Fatalf("Read(0): %v", err)
		}
		if err == nil && len(got) > len(want) {
			return fmt.Errorf("the log holds %s, want %s", describe(got), describe(want))
		}
		return err
	})
	b.wantRecords(seg, 0, want)
}

// wantTruncated checks that a read from after, which is followed by the dropped
// records, comes to fail, and that it does not skip them while it lags.
func (b *backend) wantTruncated(seg segment.Segment, after segment.Position, following []segment.Record) {
	b.Helper()
	b.eventually(func() error {
		b.Helper()
		got, err := read(b.ctx, seg, after)
		b.wantPrefix(got, following)
		if err == nil {
			return fmt.Errorf("a read after %d never reports the truncation", after)
		}
		b.fails(fmt.Sprintf("Read(%d)", after), err, segment.ErrTruncated)
		return nil
	})
}

func (b *backend) wantPrefix(got, want []segment.Record) {
	b.Helper()
	for i := range got {
		if i == len(want) || got[i].Position != want[i].Position || !bytes.Equal(got[i].Data, want[i].Data) {
			b.Fatalf("after %d good records, read %s, want %s", i, describe(got[i:]), describe(want[i:]))
		}
	}
}

func (b *backend) wantNames(store segment.Store, want ...string) {
	b.Helper()
	want = slices.Sorted(slices.Values(want))
	b.eventually(func() error {
		got, err := store.List(b.ctx)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the names are %.40q, want %.40q", got, want)
		}
		return err
	})
}

// read collects one Read.
func read(ctx context.Context, seg segment.Segment, after segment.Position) ([]segment.Record, error) {
	var records []segment.Record
	var failure error
	for record, err := range seg.Read(ctx, after) {
		switch {
		case failure != nil:
			return records, errors.New("the sequence went on after an error: " + failure.Error())
		case err != nil:
			failure = err
		default:
			records = append(records, record)
		}
	}
	return records, failure
}

func last(records []segment.Record) segment.Position {
	return records[len(records)-1].Position
}

func describe(records []segment.Record) string {
	const shown = 4
	var parts []string
	for _, r := range records[:min(len(records), shown)] {
		parts = append(parts, fmt.Sprintf("%d:%.24q", r.Position, r.Data))
	}
	if len(records) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(records)-shown))
	}
	return "[" + strings.Join(parts, " ") + "]"
}
