package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// sell has handles 2 ms away sell a stock. It returns how long that took, and each call.
func sell(t *testing.T, handles, stock int) (total time.Duration, waits []time.Duration) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var shops []*shop.SharedShop
		for range handles {
			shops = append(shops, build{initial: shop.Shop{Left: stock}}.open(t, away(store, 2*time.Millisecond)))
		}
		var (
			mu      sync.Mutex
			wg      sync.WaitGroup
			tickets []uint64
		)
		began := time.Now()
		for _, s := range shops {
			wg.Go(func() {
				for {
					start := time.Now()
					ticket, err := s.Buy(t.Context())
					if err != nil {
						if !errors.Is(err, shop.ErrSoldOut) {
							t.Error(err)
						}
						return
					}
					mu.Lock()
					tickets, waits = append(tickets, ticket), append(waits, time.Since(start))
					mu.Unlock()
				}
			})
		}
		wg.Wait()
		total = time.Since(began)
		slices.Sort(waits)
		slices.Sort(tickets)
		equal(t, [3]int{len(tickets), len(slices.Compact(tickets)), int(tickets[len(tickets)-1])}, [3]int{stock, stock, stock})
		for _, s := range append(shops, openShop(t, store)) {
			ok(t, s.Refresh(t.Context()))
			state := s.State()
			equal(t, [3]any{int(s.Revision()), state.Left, state.Back}, [3]any{stock, 0, false})
			equal(t, s.Stats().Divergences, 0)
		}
		time.Sleep(time.Second)
		c := load(t, store).Cursor
		equal(t, [2]int{int(c.Revision), len(c.Pending)}, [2]int{stock, 0})
	})
	return total, waits
}

func TestContendedWritersDoNotTakeTurns(t *testing.T) {
	const stock = 2003
	one, _ := sell(t, 1, stock)
	atMost(t, "one handle", one, stock*2200*time.Microsecond)
	eight, waits := sell(t, 8, stock)
	atMost(t, "eight handles", eight, one/3)
	atMost(t, "their p99", waits[stock*99/100], 12*time.Millisecond)
	many, waits := sell(t, 32, stock)
	atMost(t, "32 handles", many, eight)
	atMost(t, "their longest call", waits[stock-1], 100*time.Millisecond)
}

func TestWriterThatIsAloneAgainSendsNoOrderedRecords(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := openShop(t, store)
		acquaint(t, s, openShop(t, store))
		before := count(t, store, journal.KindOrdered)
		for range 20 {
			put(t, s, 1)
		}
		atMost(t, "at least", 1, before)
		atMost(t, "ordered records", count(t, store, journal.KindOrdered)-before, 5)
	})
}

func TestCallThatFailsAtItsPlaceLeavesNoTrace(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b, ctx := openShop(t, store), openShop(t, store), t.Context()
		watcher := openShop(t, store)
		put(t, a, 5)
		acquaint(t, a, b)
		ok(t, a.Refresh(ctx))
		revision := a.Revision()
		ok(t, b.Take(ctx, 0, 3))
		ordered := count(t, store, journal.KindOrdered)
		is(t, a.Take(ctx, 0, 4), shop.ErrSoldOut) // It passes on a's stale copy.
		equal(t, count(t, store, journal.KindOrdered), ordered+1)
		is(t, a.Take(ctx, 0, 4), shop.ErrSoldOut) // Now it does not.
		equal(t, count(t, store, journal.KindOrdered), ordered+1)
		equal(t, put(t, a, 10), 12)

		var updates []shop.ShopUpdate
		for c, err := range watcher.Changes(ctx, revision) {
			ok(t, err)
			if updates = append(updates, c.Update); c.Revision == revision+2 {
				break
			}
		}
		equal(t, [2]shop.ShopUpdate(updates), [2]shop.ShopUpdate{shop.ShopTakeUpdate{N: 3}, shop.ShopPutUpdate{N: 10}})
	})
}

func TestCallThatPanicsWhenItIsTriedReachesNobody(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a := openShop(t, store)
		acquaint(t, a, openShop(t, store))
		before := len(records(t, store))
		_, err := a.Dequeue(t.Context())
		_, isPanic := errors.AsType[*runtime.PanicError](err)
		equal(t, isPanic, true)
		equal(t, len(records(t, store)), before)
	})
}

func TestPausedWriterGetsItsResult(t *testing.T) {
	for pause, known := range map[time.Duration]bool{10 * time.Second: true, 15 * time.Second: false} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			var paused atomic.Bool
			slow := openShop(t, &faulty.Store{Store: store,
				OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
					at, err := seg.Append(ctx, after, data)
					if paused.Swap(false) {
						time.Sleep(pause)
					}
					return at, err
				}})
			busy := openShop(t, store, runtime.WithCompaction(runtime.Every(1)))
			acquaint(t, slow, busy)
			paused.Store(true)
			done := start(func() (int, error) { return slow.Put(t.Context(), 0, 1000) })
			for len(done) == 0 {
				put(t, busy, 1)
				time.Sleep(300 * time.Millisecond)
			}
			if r := <-done; known {
				equal(t, r, result{value: 1000})
			} else {
				is(t, r.err, runtime.ErrOutcomeUnknown, "compacted")
			}

			// With nothing needed, a compaction frees all.
			time.Sleep(time.Second)
			ok(t, busy.Compact(t.Context()))
			equal(t, count(t, store, journal.KindOrdered)+count(t, store, journal.KindUpdates), 0)
			equal(t, count(t, store, journal.KindPart), 1)
			equal(t, put(t, slow, 0), busy.InStock(0))
		})
	}
}

func TestTransactionsGetThroughBesideOrderedWriters(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		var shops []*shop.SharedShop
		for range 6 {
			s := openShop(t, away(store, 2*time.Millisecond))
			shops = append(shops, s)
			wg.Go(func() {
				for ctx.Err() == nil {
					_, _ = s.Put(ctx, 1, 1)
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		for i, s := range []*shop.SharedShop{shops[0], openShop(t, away(store, 10*time.Millisecond))} {
			for range 10 {
				ok(t, s.UpdateState(expiring(t, 200*time.Millisecond), func(tx *shop.ShopTx) error { tx.Put(0, 1); return nil }))
			}
			ok(t, s.Rewrite(expiring(t, time.Second), func(s *shop.Shop) error { s.Stock[0] += 100; return nil }))
			equal(t, s.InStock(0), 110*(i+1))
		}
	})
}

func TestContendedCallsCostWhatTheyTouch(t *testing.T) { bubble(t, testContendedCalls) }

func testContendedCalls(t *testing.T, store *memory.Store) {
	b := stocked(large)
	b.initial.Queue, b.initial.Nest = make([]int, large), map[string]map[int]int{"a": maps.Clone(b.initial.Stock)}
	ctx := t.Context()
	shops := []*shop.SharedShop{b.open(t, store, never), openShop(t, store, never)}
	acquaint(t, shops...)
	const calls = 100
	bytes := allocated(func() {
		for i := range calls {
			s := shops[i%2]
			_, err := s.Dequeue(ctx)
			ok(t, errors.Join(err, s.Nestle(ctx, "a", i), s.Spread(ctx, i, 1)))
		}
	})
	atMost(t, "bytes for each call", bytes/calls/3, 20_000) // A copy of the queue takes 800,000.
}

// unreported leaves an ordered call of Put whose writer has died before any receipt.
func unreported(t *testing.T, store *memory.Store) {
	doomed, kill := mortal(store)
	s, other := openShop(t, doomed), openShop(t, store, never)
	acquaint(t, s, other)
	ok(t, other.Close())
	equal(t, put(t, s, 7), 7)
	kill()
	equal(t, len(load(t, store).Cursor.Pending), 1)
}

func TestCallOfADeadWriter(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *memory.Store){
		"is reported by the next of its schema": func(t *testing.T, store *memory.Store) {
			began := time.Now()
			equal(t, put(t, openShop(t, store), 1), 8)
			equal(t, time.Since(began), 0)
			equal(t, len(load(t, store).Cursor.Pending), 0)
		},
		"is reported by another schema with the same code for it": func(t *testing.T, store *memory.Store) {
			began := time.Now()
			equal(t, put(t, build{}.rewritten("Take").open(t, store), 1), 8)
			equal(t, time.Since(began), 0)
		},
		"is not decided by another body": func(t *testing.T, store *memory.Store) {
			changed := build{}.rewritten("Put")
			_, err := changed.try(t.Context(), store)
			is(t, err, runtime.ErrDiverged, "Put", "old binary", "Reinterpret", "syncctl fail")
			ok(t, openShop(t, store).Close())
			equal(t, changed.hooked(double).open(t, store).InStock(0), 7)
		},
		"can be reinterpreted, for everyone": func(t *testing.T, store *memory.Store) {
			equal(t, build{}.rewritten("Put").hooked(double).open(t, store, runtime.Reinterpret()).InStock(0), 14)
			equal(t, openShop(t, store).InStock(0), 14)
		},
		"can be marked as failed": func(t *testing.T, store *memory.Store) {
			ran := openShop(t, store, runtime.ReadOnly())
			equal(t, ran.InStock(0), 7)
			appendRecord(t, store, journal.Record{Kind: journal.KindVeto, Veto: journal.Veto{Number: load(t, store).Cursor.Pending[0].Number}})
			hangs := build{}.hooked(func(n int) int {
				if n == 7 {
					t.Error("the call has run")
				}
				return n
			})
			equal(t, put(t, hangs.open(t, store), 1), 1)
			ok(t, ran.Refresh(t.Context()))
			equal(t, ran.InStock(0), 1)
			equal(t, ran.Stats().Divergences, 0)
		},
		"keeps its mark in a savepoint": func(t *testing.T, store *memory.Store) {
			savepoint, err := journal.ParseSavepoint(journal.AppendSavepoint(nil, load(t, store).Savepoint()))
			ok(t, err)
			other := memory.New()
			ok(t, journal.Import(t.Context(), rawLog(t, other), savepoint, nil))
			equal(t, len(load(t, other).Cursor.Pending), 1)
			s := openShop(t, other)
			equal(t, put(t, s, 1), 8)
			ok(t, s.Compact(t.Context()))
			equal(t, load(t, other).Cursor.Revision, s.Revision())
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				unreported(t, store)
				test(t, store)
			})
		})
	}
}

func TestQuietAndClosingWritersSendReceipts(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := openShop(t, store), openShop(t, store)
		pending := func() int { synctest.Wait(); return len(load(t, store).Cursor.Pending) }
		acquaint(t, a, b)
		atMost(t, "at least", 1, pending())
		time.Sleep(time.Second)
		equal(t, pending(), 0)
		put(t, a, 1)
		equal(t, pending(), 1)
		ok(t, a.Close())
		equal(t, pending(), 0)
	})
}

// interrupted returns a store that calls the next of some hooks, if there is one, when
// an ordered record has landed.
func interrupted(store segment.Store, hooks <-chan func(context.Context) error) *faulty.Store {
	return &faulty.Store{Store: store, OnAppend: func(ctx context.Context, seg segment.Segment, position segment.Position, data []byte) (segment.Position, error) {
		at, err := seg.Append(ctx, position, data)
		if err == nil && len(hooks) > 0 && kindOf(data) == journal.KindOrdered {
			if err := (<-hooks)(ctx); err != nil {
				return 0, err
			}
		}
		return at, err
	}}
}

func TestAnOrderedCallStaysAsOthersHaveSeenIt(t *testing.T) {
	type setup struct {
		store *memory.Store
		a, b  *shop.SharedShop
		hooks chan func(context.Context) error
	}
	for name, test := range map[string]func(*testing.T, setup){
		"when its handle closes before reading it": func(t *testing.T, s setup) {
			s.hooks <- func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
			done := start(func() (int, error) { return s.a.Put(t.Context(), 0, 100) })
			ok(t, s.b.Refresh(t.Context()))
			equal(t, s.b.InStock(0), 100)
			ok(t, s.a.Close())
			is(t, (<-done).err, runtime.ErrOutcomeUnknown)
			equal(t, len(load(t, s.store).Cursor.Pending), 0)
		},
		"when its handle replays it after a reload": func(t *testing.T, s setup) {
			put(t, s.a, 100)
			appendRecord(t, s.store, journal.Record{Kind: journal.KindVeto, Veto: journal.Veto{Number: load(t, s.store).Cursor.Count - 1}})
			ok(t, s.a.Refresh(t.Context()))
			ok(t, s.a.Close())
		},
		"when a rewrite follows before its handle has read it": func(t *testing.T, s setup) {
			time.Sleep(time.Second)
			put(t, s.b, 0)
			put(t, s.b, 0)
			ok(t, s.b.Compact(t.Context()))
			s.hooks <- func(context.Context) error {
				return s.b.Rewrite(t.Context(), func(s *shop.Shop) error { s.Stock[0] *= 10; return nil })
			}
			equal(t, put(t, s.a, 9), 9)
			equal(t, len(s.hooks), 0)
			ok(t, s.a.Apply(t.Context(), shop.ShopPutUpdate{N: 10}))
		},
		"when another schema asks before its report": func(t *testing.T, s setup) {
			other := build{}.rewritten("Push").open(t, s.store, runtime.Follow())
			put(t, s.a, 150)
			synctest.Wait()
			ok(t, other.Take(t.Context(), 0, 50))
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				s := setup{store: store, hooks: make(chan func(context.Context) error, 1)}
				s.a, s.b = openShop(t, interrupted(store, s.hooks), never), openShop(t, store, never)
				acquaint(t, s.a, s.b)
				test(t, s)
				equal(t, openShop(t, store).InStock(0), 100)
			})
		})
	}
}

func TestLostReceiptIsSentAgain(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var failing atomic.Bool
		a, b := openShop(t, checked(store, func(context.Context) error {
			if failing.Swap(false) {
				return errNetwork
			}
			return nil
		})), openShop(t, store)
		acquaint(t, a, b)
		ok(t, b.Close())
		put(t, a, 1)
		failing.Store(true)
		time.Sleep(2 * time.Second)
		equal(t, failing.Load(), false)
		equal(t, len(load(t, store).Cursor.Pending), 0)
		ok(t, a.Err())
	})
}

// One request for a turn must not start a line that keeps itself going.
func TestOrderedWritersGoOnAfterAStall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := expiring(t, time.Second)
		var wg sync.WaitGroup
		for range 16 {
			s := openShop(t, away(store, 4*time.Millisecond), never)
			wg.Go(func() {
				for s.Push(ctx, 0) == nil {
				}
			})
		}
		time.Sleep(200 * time.Millisecond)
		appendRecord(t, store, journal.Record{Kind: journal.KindTurn, Writer: 1, Turn: turnOf(t, store, 300*time.Millisecond)})
		wg.Wait()
		equal(t, turnsAsked(t, store), 1)
	})
}

// The generator has vouched for a mutator that gives another answer in each process.
func TestFirstReportOnAnOrderedCallWins(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var log diary
		a, b := openShop(t, store), build{}.hooked(func(n int) int { return min(n, 5) }).open(t, store, log.option())
		acquaint(t, a, b)
		equal(t, put(t, a, 10), 10)
		ok(t, b.Refresh(t.Context()))
		equal(t, b.InStock(0), 5)
		ok(t, a.UpdateState(t.Context(), func(tx *shop.ShopTx) error { tx.Put(1, 1); return nil })) // which reports
		ok(t, b.Refresh(t.Context()))
		equal(t, b.InStock(0), 10)
		equal(t, log.count("not deterministic"), 1)

		acquaint(t, a, b)
		ordered := count(t, store, journal.KindOrdered)
		equal(t, put(t, b, 10), 15)
		equal(t, count(t, store, journal.KindOrdered), ordered)
		equal(t, openShop(t, store).InStock(0), 15)
	})
}

func TestCallsWithKeysAreOrderedAndHappenOnce(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		const writers, keys = 4, 200
		var results [writers][keys]int
		var wg sync.WaitGroup
		for w := range writers {
			s := openShop(t, away(store, 2*time.Millisecond), never)
			wg.Go(func() {
				for i := range keys { // Two writers at a time race for each key, and the others repeat it later.
					key := (i + w/2*keys/2) % keys
					stock, err := s.Put(runtime.WithIdempotencyKey(t.Context(), fmt.Sprint(key)), 0, 1)
					if err != nil {
						t.Error(err)
					}
					results[w][key] = stock
				}
			})
		}
		wg.Wait()
		equal(t, results, [writers][keys]int(slices.Repeat(results[:1], writers)))
		equal(t, openShop(t, store).InStock(0), keys)
		atMost(t, "conditional records", count(t, store, journal.KindUpdates), keys/4)
	})
}

func TestFailingRebuildIsNotReportedAsTheOutcomeOfACall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		stocked(20_000).open(t, store, never)
		unreported(t, store)
		broken := build{}.with(func(s *runtime.Schema[shop.Shop]) {
			s.Rebuild = func(s *shop.Shop) {
				if s.Stock[-1] != 1<<40 {
					panic("a bug")
				}
			}
		})
		s, err := broken.try(t.Context(), store)
		if err == nil {
			ok(t, s.Close())
		}
		equal(t, openShop(t, store).InStock(0), 7)
		mentions(t, err, "rebuild", "a bug")
	})
}

func TestHugeOutcomeIsReportedWhileItsWritersStayBusy(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		slow := away(store, 2*time.Millisecond)
		slow.Limit = 2000
		a, b := openShop(t, slow, never), openShop(t, slow, never)
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		for _, s := range []*shop.SharedShop{a, b} {
			wg.Go(func() {
				for ctx.Err() == nil {
					_, _ = s.Put(ctx, 1, 1)
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		ok(t, a.Push(ctx, 500))
		revision := a.Revision()
		atMost(t, "reported at once", load(t, store).Cursor.Revision, revision-1)
		time.Sleep(time.Second)
		atMost(t, "the revision that was to be reported", revision, load(t, store).Cursor.Revision)
	})
}
