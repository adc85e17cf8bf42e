package runtime_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// vetoLast does what syncctl fail does, to the last unreported call.
func vetoLast(t *testing.T, store *memory.Store) {
	t.Helper()
	number := load(t, store).Cursor.Count
	appendRecord(t, store, journal.Record{Kind: journal.KindVeto, Writer: journal.NewID(), Veto: journal.Veto{Number: number}})
}

func TestReportThatHasNotSeenAVetoIsVoid(t *testing.T) {
	for name, send := range map[string]func(*testing.T, *shop.SharedShop){
		"in a receipt": func(*testing.T, *shop.SharedShop) { time.Sleep(time.Second) },
		"in an ordered record": func(t *testing.T, s *shop.SharedShop) {
			_, err := s.Put(expiring(t, time.Minute), 1, 1)
			ok(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				doomed, kill := mortal(store)
				dead, live := openShop(t, doomed), openShop(t, store)
				acquaint(t, dead, live)
				put(t, dead, 7)
				kill()
				ok(t, live.Refresh(t.Context()))
				vetoLast(t, store)
				send(t, live)

				if err := live.Refresh(expiring(t, time.Minute)); err != nil {
					t.Error("the live handle:", err)
				}
				fresh, err := build{}.try(t.Context(), store)
				if err != nil {
					t.Fatal("a new opener:", err)
				}
				defer fresh.Close()
				equal(t, fresh.InStock(0), 0)
			})
		})
	}
}

func TestVetoThatWasCompactedAwayTakesEffect(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		unreported(t, store)
		var calls atomic.Int64
		var down atomic.Bool
		cutOff := checked(store, func(context.Context) error {
			calls.Add(1)
			time.Sleep(time.Millisecond)
			if down.Load() {
				return errNetwork
			}
			return nil
		})
		send := cutOff.OnAppend
		cutOff.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
			if kindOf(data) == journal.KindReceipt {
				return 0, errNetwork
			}
			return send(ctx, seg, after, data)
		}
		ran := openShop(t, cutOff)
		down.Store(true)
		equal(t, ran.InStock(0), 7)
		vetoLast(t, store)
		other := build{}.rewritten("Put").open(t, store) // whose schema record counts, but takes no revision
		ok(t, other.Compact(t.Context()))
		time.Sleep(time.Minute)
		ok(t, other.Compact(t.Context()))
		equal(t, other.InStock(0), 0)

		down.Store(false)
		ok(t, ran.Refresh(t.Context()))
		if got := ran.InStock(0); got != 0 {
			t.Errorf("after Refresh the stock is %d at revision %d; the log has 0 at %d", got, ran.Revision(), other.Revision())
		}
		calls.Store(0)
		if _, err := ran.Put(expiring(t, 10*time.Second), 0, 1); err != nil {
			t.Errorf("Put: %v, after %d calls of the store; Err is %v", err, calls.Load(), ran.Err())
		}
	})
}

func TestVetoUnblocksOtherCode(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ok(t, openShop(t, store).Close())
		changed := build{}.rewritten("Put").open(t, store)
		doomed, kill := mortal(store)
		dead, other := openShop(t, doomed), openShop(t, store, never)
		acquaint(t, dead, other)
		ok(t, other.Close())
		put(t, dead, 7)
		kill()
		is(t, changed.Refresh(t.Context()), runtime.ErrDiverged, "syncctl fail")
		vetoLast(t, store)
		time.Sleep(time.Minute)
		ok(t, changed.Refresh(t.Context()))
	})
}

func TestFeedNeverYieldsACallThatIsThenVetoed(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		unreported(t, store)
		reader := openShop(t, store, runtime.ReadOnly())
		done := start(func() (total int, _ error) {
			for c, err := range reader.Changes(expiring(t, time.Minute), reader.Revision()-1) {
				if err != nil {
					return total, err
				}
				total += c.Update.(shop.ShopPutUpdate).N
			}
			return total, nil
		})
		vetoLast(t, store)
		writer := openShop(t, store, never)
		put(t, writer, 100)
		put(t, writer, 1000)
		end := <-done
		equal(t, end.value, 1100)
		is(t, end.err, context.DeadlineExceeded)
	})
}

func TestSnapshotUnderWayHoldsNoVetoedCall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ok(t, stocked(30_000).open(t, store, never).Close())
		g := newGate(store, journal.KindNotice)
		compactor := openShop(t, g, never)
		unreported(t, store)
		compacted := start(func() (int, error) { return 0, compactor.Compact(t.Context()) })
		equal(t, compactor.InStock(0), 7)
		vetoLast(t, store)
		g.open()
		ok(t, (<-compacted).err)
		equal(t, compactor.InStock(0), 0)
		equal(t, openShop(t, store).InStock(0), 0)
	})
}
