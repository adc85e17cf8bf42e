package runtime_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func startCompact(t *testing.T, b *bank.SharedBank) <-chan result {
	return start(func() (int, error) { return 0, b.Compact(t.Context()) })
}

func TestPoliciesCountAcrossProcesses(t *testing.T) {
	// Each short-lived process makes one call: a deposit, and every third a transfer.
	for name, c := range map[string]struct {
		policy runtime.Policy
		want   string // the updates left in the log after each
	}{
		"never":    {runtime.Never(), "123456789"},
		"every":    {runtime.Every(4), "123012301"},
		"every of": {runtime.EveryOf("Transfer", 2), "123450123"},
		"any of":   {runtime.AnyOf(runtime.Every(2), runtime.EveryOf("Transfer", 1)), "100100100"},
	} {
		t.Run(name, func(t *testing.T) {
			store, got := memory.New(), ""
			for i := range len(c.want) {
				b := openBank(t, store, runtime.WithCompaction(c.policy))
				var u bank.BankUpdate = bank.BankDepositUpdate{N: 1}
				if i%3 == 2 {
					u = bank.BankTransferUpdate{To: 1, N: 1}
				}
				ok(t, b.Apply(t.Context(), u))
				ok(t, b.Close())
				got += string(rune('0' + count(t, store, journal.KindUpdates)))
			}
			equal(t, got, c.want)
			equal(t, stored(t, store), 3)
		})
	}
}

func TestDefaultPolicyIsProportional(t *testing.T) {
	for _, size := range []int{0, 200_000} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			b, err := bank.OpenBank(t.Context(), store, name, bank.Bank{Memo: make([]byte, size)})
			ok(t, err)
			defer b.Close()
			var earlier, before runtime.Stats
			for b.Stats().Compactions == 0 {
				earlier, before = before, b.Stats()
				deposit(t, b, 1)
				synctest.Wait()
			}
			record := before.LogBytes - earlier.LogBytes
			if limit := max(before.SnapshotBytes, 64<<10); before.LogBytes >= limit || before.LogBytes+record < limit {
				t.Errorf("compacted at %+v", before)
			}
			equal(t, b.Stats().LogBytes, 0)
		})
	}
}

func TestWritesGoOnDuringACompaction(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		openBank(t, store)
		g := newGate(store, journal.KindPart)
		g.Limit = 200
		b := openBank(t, g)
		deposit(t, b, 1)
		want := 1
		for done := startCompact(t, b); len(done) == 0; g.step() {
			want = deposit(t, b, 1)
			equal(t, count(t, store, journal.KindUpdates), want) // nothing is dropped before the last part
			equal(t, stored(t, store), want)
		}
		equal(t, count(t, store, journal.KindUpdates), want-1)
		equal(t, stored(t, store), want)
	})
}

func TestOlderSnapshotWrittenLastDoesNotCount(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindPart)
		fast, slow := openBank(t, store), openBank(t, g)
		deposit(t, slow, 1)
		done := startCompact(t, slow)
		deposit(t, fast, 10)
		ok(t, fast.Compact(t.Context()))
		g.open()
		ok(t, (<-done).err)
		equal(t, stored(t, store), 11)
	})
}

// A snapshot that described the read cursor would rank above, and truncate, the
// parts before it; a later one at the same revision would then lack some.
func TestSnapshotDescribesTheLastConditionalRecord(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		deposit(t, b, 1)
		notice := journal.Record{Kind: journal.KindNotice, Identity: records(t, store)[0].Identity}
		ok(t, journal.AppendAny(t.Context(), rawLog(t, store), &notice))
		ok(t, b.Compact(t.Context()))
		all := records(t, store)
		equal(t, len(all), 2)
		equal(t, all[1].Part.Describes, 2)
	})
}

func TestRepeatedPartsAreIgnored(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		lose := false
		b := openBank(t, &faulty.Store{Store: store, Limit: 150,
			OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
				at, err := seg.Append(ctx, after, data)
				if lose = !lose; lose && after == segment.Any {
					return 0, errNetwork
				}
				return at, err
			}})
		deposit(t, b, 1)
		ok(t, b.Compact(t.Context()))
		equal(t, stored(t, store), 1)
	})
}

func TestCompactingTwiceAddsNothing(t *testing.T) {
	store := memory.New()
	b := openBank(t, store)
	deposit(t, b, 1)
	for range 3 {
		ok(t, b.Compact(t.Context()))
		equal(t, len(records(t, store)), 1)
	}
}

func TestLargeCompactionIsAnnouncedSoOthersRest(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		every := runtime.WithCompaction(runtime.Every(1))
		g := newGate(store, journal.KindPart)
		a, err := bank.OpenBank(t.Context(), g, name, bank.Bank{Memo: make([]byte, 500_000)}, every)
		ok(t, err)
		defer a.Close()
		b := openBank(t, store, every)
		deposit(t, a, 1)
		synctest.Wait()
		deposit(t, b, 1)
		synctest.Wait()
		equal(t, b.Stats().Compactions, 0)

		time.Sleep(time.Minute) // a seems to have died
		deposit(t, b, 1)
		synctest.Wait()
		equal(t, b.Stats().Compactions, 1)
	})
}

func TestCloseWaitsForASlowCompactionButNotADeadStore(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		slow := distant(store, 2*time.Second)
		slow.Limit = 150
		b := openBank(t, slow, runtime.WithCompaction(runtime.Every(1)))
		deposit(t, b, 1)
		ok(t, b.Close())
		equal(t, count(t, store, journal.KindUpdates), 0)

		b = openBank(t, newGate(store, journal.KindPart), runtime.WithCompaction(runtime.Every(1)))
		deposit(t, b, 1)
		ok(t, b.Close())
		equal(t, count(t, store, journal.KindUpdates), 1)
		equal(t, stored(t, store), 2)
	})
}

func TestFailingTruncationIsReportedAndLaterMadeUpFor(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		failure := errNetwork
		b := openBank(t, &faulty.Store{Store: store, OnTruncate: func(ctx context.Context, seg segment.Segment, through segment.Position) error {
			if failure != nil {
				return failure
			}
			return seg.Truncate(ctx, through)
		}})
		deposit(t, b, 1)
		is(t, b.Compact(t.Context()), errNetwork)
		is(t, b.Stats().CompactionBlocked, errNetwork)
		failure = nil
		ok(t, b.Compact(t.Context()))
		ok(t, b.Stats().CompactionBlocked)
		equal(t, len(records(t, store)), 1)
	})
}

type panickingPolicy struct{}

func (panickingPolicy) Due(runtime.Log) bool { panic(errNetwork) }

func TestPanicInThePolicySparesTheWrite(t *testing.T) {
	b := openBank(t, memory.New(), runtime.WithCompaction(panickingPolicy{}))
	equal(t, deposit(t, b, 1), 1)
	is(t, b.Stats().CompactionBlocked, errNetwork, "policy")
}

func TestWritersInCompanyCompactAboutOnceASecond(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		const seconds = 4
		var (
			wg          sync.WaitGroup
			compactions atomic.Uint64
		)
		end, note := time.Now().Add(seconds*time.Second), strings.Repeat("x", 8<<10)
		for range 3 {
			s := openShop(t, away(store, 10*time.Millisecond))
			wg.Go(func() {
				// The size of the log alone would make the policy due every few rounds.
				for ctx := runtime.WithActor(t.Context(), note); time.Now().Before(end); {
					if _, err := s.Put(ctx, 0, 1); err != nil {
						t.Error(err)
						return
					}
				}
				compactions.Add(s.Stats().Compactions)
			})
		}
		wg.Wait()
		atMost(t, "compactions", compactions.Load(), seconds+2)
		atMost(t, "at least", seconds-1, compactions.Load())
	})
}
