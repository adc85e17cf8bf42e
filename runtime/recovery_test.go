package runtime_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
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

func TestLongListIsNoDeadEnd(t *testing.T) {
	store := memory.New()
	ok(t, openShop(t, store).Push(t.Context(), 30_000))
	for range 2 {
		s := openShop(t, store)
		ok(t, s.Push(t.Context(), 0))
		ok(t, s.Compact(t.Context()))
	}
}

// A backup is put back under a live handle, and others go on from it.
func TestRestoredBackupIsNoticed(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		for writes := range 9 {
			for _, compacts := range []bool{false, true} {
				t.Run(fmt.Sprint(ordered, writes, compacts), func(t *testing.T) {
					bubble(t, func(t *testing.T, store *memory.Store) { restoreUnder(t, store, build{}, ordered, writes, compacts) })
				})
			}
		}
	}
}

func restoreUnder(t *testing.T, primary *memory.Store, b build, ordered bool, writes int, compacts bool) {
	var current atomic.Pointer[segment.Segment]
	current.Store(new(rawLog(t, primary)))
	live := b.open(t, &faulty.Store{
		Store: primary,
		OnAppend: func(ctx context.Context, _ segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
			return (*current.Load()).Append(ctx, after, data)
		},
		OnRead: func(ctx context.Context, _ segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
			return (*current.Load()).Read(ctx, after)
		},
		OnTail: func(ctx context.Context, _ segment.Segment) (segment.Position, error) {
			return (*current.Load()).Tail(ctx)
		},
	})
	if ordered {
		acquaint(t, live, b.open(t, primary))
	}
	backup := memory.New()
	for _, r := range records(t, primary) {
		ok(t, journal.AppendAny(t.Context(), rawLog(t, backup), &r))
	}
	put(t, live, 500)
	put(t, live, 500)

	others := []*shop.SharedShop{b.open(t, backup), b.open(t, backup)}
	for i := range writes {
		put(t, others[i%2], 1)
	}
	if compacts {
		time.Sleep(time.Minute)
		ok(t, others[0].Compact(t.Context()))
	}
	tail, err := rawLog(t, backup).Tail(t.Context())
	ok(t, err)
	refilled := int(tail) == len(records(t, primary))
	current.Store(new(rawLog(t, backup)))

	_, err = live.Put(t.Context(), 0, 1)
	if err == nil && refilled && (!ordered || compacts) { // After a minute alone it orders no more.
		err = live.Compact(t.Context()) // The position is taken again, so only the chain can tell.
	}
	is(t, err, runtime.ErrCorrupt)
}

func TestFollowerOutlastsRefusals(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			var readsRefused, tailsRefused atomic.Bool
			refusal := func(refused *atomic.Bool) error {
				if refused.Load() {
					return segment.ErrRejected
				}
				return nil
			}
			guarded := checked(store, func(context.Context) error { return refusal(&tailsRefused) })
			guarded.OnRead = failingReads(func(context.Context, segment.Position) error { return refusal(&readsRefused) })
			writer, follower := openShop(t, store), openShop(t, guarded, runtime.Follow())
			synctest.Wait()

			readsRefused.Store(true)
			put(t, writer, 1)
			time.Sleep(20 * time.Second)
			is(t, follower.Err(), segment.ErrRejected)
			if compacted { // so that it has to load the log again, which takes the tail
				ok(t, writer.Compact(t.Context()))
				tailsRefused.Store(true)
				readsRefused.Store(false)
				time.Sleep(20 * time.Second)
				is(t, follower.Err(), segment.ErrRejected)
			}
			readsRefused.Store(false)
			tailsRefused.Store(false)
			time.Sleep(2 * time.Second)
			ok(t, follower.Err())
			equal(t, follower.InStock(0), 1)
		})
	}
}

func TestUnknownRecordStallsUntilASnapshotPassesIt(t *testing.T) {
	for _, truncates := range []bool{true, false} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			futuristic := rewriting(store, func(r segment.Record) []byte {
				if r.Position != 3 {
					return r.Data
				}
				data := slices.Clone(r.Data[:len(r.Data)-5])
				data[2] = 23 // the kind
				return binary.BigEndian.AppendUint32(append(data, 0x1a), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
			})
			writer := openShop(t, &faulty.Store{Store: store, OnTruncate: func(ctx context.Context, seg segment.Segment, through segment.Position) error {
				if !truncates {
					return nil
				}
				return seg.Truncate(ctx, through)
			}})
			old := openShop(t, futuristic, runtime.Follow())
			tick(t, writer, 3, time.Second)
			is(t, old.Err(), runtime.ErrNewerSchema, "kind 23")
			definite(t, old.Push(t.Context(), 1), runtime.ErrNewerSchema)
			equal(t, old.InStock(0), 1)
			_, err := build{}.try(t.Context(), futuristic)
			is(t, err, runtime.ErrNewerSchema)

			ok(t, writer.Compact(t.Context()))
			time.Sleep(2 * time.Second)
			ok(t, old.Err())
			equal(t, put(t, old, 1), 4)
		})
	}
}

func TestKeptTransactionIsOfNoUseInALaterOne(t *testing.T) {
	s := openShop(t, memory.New())
	var kept *shop.ShopTx
	ok(t, s.UpdateState(t.Context(), func(tx *shop.ShopTx) error { kept = tx; return nil }))
	mentions(t, s.UpdateState(t.Context(), func(*shop.ShopTx) error { kept.Put(0, 1); return nil }), "after its function returned")
	equal(t, s.Revision(), 0)
}

func TestWatcherOfALargeStateHoldsNobodyUp(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var slow atomic.Bool
		s := stocked(large).with(func(s *runtime.Schema[shop.Shop]) {
			s.Rebuild = func(*shop.Shop) { // which ends every copy
				if slow.Swap(false) {
					time.Sleep(time.Hour)
				}
			}
		}).open(t, store)
		put(t, s, 1)
		slow.Store(true)
		watched := start(func() (stock int, _ error) {
			for c, err := range s.Watch(t.Context()) {
				if c.State != nil {
					stock = c.State.Stock[0]
				} else if err == nil {
					stock += c.Update.(shop.ShopPutUpdate).N
				}
				if err != nil || c.Revision == 2 {
					return stock, err
				}
			}
			return 0, nil
		})
		equal(t, slow.Load(), false)
		began := time.Now()
		equal(t, put(t, s, 10), 11)
		equal(t, time.Since(began), 0)
		equal(t, <-watched, result{value: 11})
	})
}

func TestNobodyWaitsOutTheTurnsOfADeploy(t *testing.T) {
	for name, limit := range map[string]time.Duration{"closed": 10 * time.Millisecond, "killed": 500 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, mem *memory.Store) {
				doomed, kill := mortal(away(mem, 2*time.Millisecond))
				var shops []*shop.SharedShop
				for range 60 {
					shops = append(shops, build{}.unreplayable("Push").open(t, doomed))
				}
				if name == "killed" {
					time.AfterFunc(time.Second, kill)
				}
				ctx := expiring(t, time.Second)
				var wg sync.WaitGroup
				for _, s := range shops {
					wg.Go(func() {
						for s.Push(ctx, 0) == nil {
						}
						_ = s.Close()
					})
				}
				wg.Wait()
				atMost(t, "at least", 30, count(t, mem, journal.KindTurn))
				ok(t, openShop(t, mem).Push(expiring(t, limit), 0))
			})
		})
	}
}

func TestWriterWhoseClockIsBehindGetsItsTurn(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		behind := distant(store, 20*time.Millisecond)
		send := behind.OnAppend
		behind.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
			if r, _ := journal.Parse(segment.Record{Data: data}); r.Kind == journal.KindTurn {
				r.Turn.AskedAt -= int64(75 * time.Second)
				data = r.Encode()
			}
			return send(ctx, seg, after, data)
		}
		far := openBank(t, behind)
		defer hammer(t, openBank(t, distant(store, time.Millisecond)))()
		for range 5 {
			depositWithin(t, far, 500*time.Millisecond)
		}
	})
}

func TestWritersThatNeverCloseStillCompact(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		for i := range 60 {
			doomed, kill := mortal(distant(store, time.Millisecond))
			put(t, openShop(t, doomed, often), 1)
			if i >= 30 { // It dies between its snapshot and its truncation.
				time.Sleep(time.Millisecond / 2)
			}
			kill()
			time.Sleep(time.Second)
			atMost(t, "records of updates", count(t, store, journal.KindUpdates), 6)
		}
	})
}

func TestNoticesOfTheDeadDoNotAddUp(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := openShop(t, store, often)
		for i := range uint64(20) {
			appendRecord(t, store, journal.Record{Kind: journal.KindNotice, Writer: i + 1})
			tick(t, s, 1, 100*time.Millisecond)
			atMost(t, "updates in the log", s.Stats().LogUpdates, 6)
		}
	})
}

func TestCostlyPatchesAreCompacted(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := build{}.slowToPatch(20*time.Millisecond).open(t, store)
		for range 100 {
			put(t, s, 1)
			synctest.Wait()
			atMost(t, "updates in the log", s.Stats().LogUpdates, 10)
		}
	})
}

func TestMustExistCreatesNothing(t *testing.T) {
	store := memory.New()
	_, err := build{}.try(t.Context(), store, runtime.MustExist())
	is(t, err, runtime.ErrNotFound)
	names, err := store.List(t.Context())
	ok(t, err)
	equal(t, len(names), 0)
	openShop(t, store)
	equal(t, put(t, openShop(t, store, runtime.MustExist()), 1), 1)
}
