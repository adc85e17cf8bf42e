package runtime_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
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
				if name != "in a receipt" {
					time.Sleep(time.Second) // live owes nothing, and can be idle for any time
				}
				put(t, dead, 7)
				kill()
				ok(t, live.Refresh(t.Context()))
				if name != "in a receipt" {
					time.Sleep(time.Hour)
				}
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
		ran := openShop(t, checked(store, func(context.Context) error {
			calls.Add(1)
			time.Sleep(time.Millisecond)
			return nil
		}))
		equal(t, ran.InStock(0), 7)
		vetoLast(t, store)
		other := build{}.rewritten("Put").open(t, store) // whose schema record counts, but takes no revision
		ok(t, other.Compact(t.Context()))
		time.Sleep(time.Minute)
		ok(t, other.Compact(t.Context()))
		equal(t, other.InStock(0), 0)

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

func TestVetoEndsAStall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		openShop(t, store)
		changed := build{}.rewritten("Put").open(t, store)
		doomed, kill := mortal(store)
		dead, other := openShop(t, doomed), openShop(t, store, never)
		acquaint(t, dead, other)
		ok(t, other.Close())
		put(t, dead, 7)
		kill()
		is(t, changed.Refresh(t.Context()), runtime.ErrDiverged, "not recorded", "syncctl")
		vetoLast(t, store)
		time.Sleep(time.Minute)
		ok(t, changed.Refresh(t.Context()))
	})
}

func TestChangesEndWhenACallThatTheyHaveYieldedIsVetoed(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		unreported(t, store)
		reader := openShop(t, store, runtime.ReadOnly())
		after := reader.Revision() - 1
		done := start(func() (total int, _ error) {
			for c, err := range reader.Changes(expiring(t, time.Minute), after) {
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
		equal(t, end.value, 7)
		is(t, end.err, runtime.ErrDiverged, fmt.Sprintf("revisions after %d ", after))
	})
}

func TestSnapshotUnderWayAfterAVetoThatEndsAStall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		stocked(30_000).open(t, store, never)
		g := newGate(store, journal.KindNotice)
		changed := build{}.rewritten("Take").open(t, g, never)
		opened := start(func() (int, error) { return changed.Put(t.Context(), 1, 1) }) // records its schema
		g.step()
		ok(t, (<-opened).err)

		doomed, kill := mortal(store)
		dead, other := openShop(t, doomed, never), openShop(t, store, never)
		acquaint(t, dead, other)
		ok(t, other.Take(t.Context(), -1, 1))
		all := records(t, store)
		take := all[len(all)-1]
		equal(t, take.Kind, journal.KindOrdered)
		ok(t, other.Close())
		basis := load(t, store).Cursor.Basis()
		put(t, dead, 7)
		kill()
		number := load(t, store).Cursor.Count

		ok(t, changed.Refresh(t.Context())) // runs the Put, after 3 s
		compacted := start(func() (int, error) { return 0, changed.Compact(t.Context()) })
		take.Writer, take.Basis, take.Report = journal.NewID(), basis, journal.Report{} // another dead writer's, sent at the same time
		appendRecord(t, store, take)
		is(t, changed.Refresh(t.Context()), runtime.ErrDiverged, "not recorded")
		for _, n := range []uint64{number, number + 1} {
			appendRecord(t, store, journal.Record{Kind: journal.KindVeto, Writer: journal.NewID(), Veto: journal.Veto{Number: n}})
		}
		ok(t, changed.Refresh(t.Context()))
		equal(t, changed.InStock(0), 0)
		g.open()
		ok(t, (<-compacted).err)
		fresh, err := build{}.try(t.Context(), store)
		ok(t, err)
		defer fresh.Close()
		equal(t, fresh.InStock(0), 0)
	})
}
