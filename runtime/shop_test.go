package runtime_test

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A build is a binary with a shop in it. The zero value is the one that was generated, but
// that it passes every mutator off as replayable, although most of them call the hook.
type build struct {
	initial shop.Shop
	spoil   []func(*runtime.Schema[shop.Shop])
}

// hooked returns the build with a hook, as if a body had been edited and nobody had
// generated again.
func (b build) hooked(hook func(int) int) build {
	b.initial.Hook = hook
	return b
}

func (b build) with(spoil func(*runtime.Schema[shop.Shop])) build {
	b.spoil = append(slices.Clip(b.spoil), spoil)
	return b
}

// rewritten returns the build with another fingerprint for an update.
func (b build) rewritten(id string) build {
	return b.with(func(s *runtime.Schema[shop.Shop]) {
		s.Description = regexp.MustCompile(`(update `+id+`\(.* body=)\w+`).ReplaceAllString(s.Description, "${1}0000000000000000")
	})
}

// slowToPatch returns the build in which a copy takes some time over each record.
func (b build) slowToPatch(pause time.Duration) build {
	return b.with(func(s *runtime.Schema[shop.Shop]) { s.SetLocal = func(_, _ *shop.Shop) { time.Sleep(pause) } })
}

// unreplayable returns the build in which only its caller's process may run an update.
func (b build) unreplayable(id string) build {
	return b.mutator(id, func(m *runtime.Mutator[shop.Shop]) { m.Code = "" })
}

func (b build) mutator(id string, spoil func(*runtime.Mutator[shop.Shop])) build {
	return b.with(func(s *runtime.Schema[shop.Shop]) {
		spoil(&s.Mutators[slices.IndexFunc(s.Mutators, func(m runtime.Mutator[shop.Shop]) bool { return m.ID == id })])
	})
}

func (b build) try(ctx context.Context, store segment.Store, opts ...runtime.Option) (*shop.SharedShop, error) {
	schema := shop.Schema()
	for i := range schema.Mutators {
		schema.Mutators[i].Code = "vouched for"
	}
	for _, spoil := range b.spoil {
		spoil(schema)
	}
	s, err := runtime.Open(ctx, store, name, schema, b.initial, append([]runtime.Option{quiet}, opts...)...)
	return &shop.SharedShop{Synchronizer: s}, err
}

func (b build) open(t testing.TB, store segment.Store, opts ...runtime.Option) *shop.SharedShop {
	t.Helper()
	s, err := b.try(t.Context(), store, opts...)
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func openShop(t testing.TB, store segment.Store, opts ...runtime.Option) *shop.SharedShop {
	t.Helper()
	return build{}.open(t, store, opts...)
}

// stocked returns a build whose initial state has so many items, with negative numbers.
// With large of them it is over 1 MiB.
func stocked(items int) build {
	stock := make(map[int]int, items)
	for i := range items {
		stock[-1-i] = 1 << 40
	}
	return build{initial: shop.Shop{Stock: stock}}
}

const large = 100_000

// put adds n of item 0 and returns the stock.
func put(t testing.TB, s *shop.SharedShop, n int) int {
	t.Helper()
	stock, err := s.Put(t.Context(), 0, n)
	ok(t, err)
	return stock
}

// acquaint has writers take turns with item -1, until they all send ordered records.
func acquaint(t testing.TB, writers ...*shop.SharedShop) {
	t.Helper()
	for range 3 {
		for _, s := range writers {
			_, err := s.Put(t.Context(), -1, 1)
			ok(t, err)
		}
	}
}

// away returns a store that is half a round trip away in each direction.
func away(store segment.Store, roundTrip time.Duration) *faulty.Store {
	s := remote(store, roundTrip)
	s.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		time.Sleep(roundTrip / 2)
		defer time.Sleep(roundTrip / 2)
		return seg.Append(ctx, after, data)
	}
	return s
}

// mortal returns a store for a process that dies, with no chance to close, when kill is called.
func mortal(store segment.Store) (_ *faulty.Store, kill func()) {
	life, kill := context.WithCancel(context.Background())
	return checked(store, func(context.Context) error {
		if life.Err() != nil {
			return segment.ErrClosed
		}
		return nil
	}), kill
}

// rewriting returns a store whose reads pass each record through change.
func rewriting(store segment.Store, change func(segment.Record) []byte) *faulty.Store {
	return &faulty.Store{Store: store, OnRead: func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
		return func(yield func(segment.Record, error) bool) {
			for r, err := range seg.Read(ctx, after) {
				if err == nil {
					r.Data = change(r)
				}
				if !yield(r, err) {
					return
				}
			}
		}
	}}
}

func load(t testing.TB, store segment.Store) *journal.Image {
	t.Helper()
	img, err := journal.Load(t.Context(), rawLog(t, store))
	ok(t, err)
	return img
}

// appendRecord adds a record to the log, as another process would.
func appendRecord(t testing.TB, store segment.Store, r journal.Record) {
	t.Helper()
	load(t, store).Cursor.Address(&r)
	ok(t, journal.AppendAny(t.Context(), rawLog(t, store), &r))
}

func atMost[T int | int64 | uint64 | float64 | time.Duration](t testing.TB, what string, got, limit T) {
	t.Helper()
	if got > limit {
		t.Fatalf("%s: got %v, want at most %v", what, got, limit)
	}
}
