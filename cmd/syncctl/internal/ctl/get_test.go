package ctl

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/bank/newer"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest"
)

const midnight = "  2000-01-01T00:00:00.000Z  "

func openBank(t *testing.T, store segment.Store, opts ...runtime.Option) *bank.SharedBank {
	t.Helper()
	b, err := bank.OpenBank(t.Context(), store, "b", bank.Bank{}, append(opts, runtime.Retain(time.Hour))...)
	check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func openNewerBank(t *testing.T, store segment.Store) (*newer.SharedBank, error) {
	b, err := newer.OpenBank(t.Context(), store, "b", newer.Bank{})
	if err == nil {
		t.Cleanup(func() { _ = b.Close() })
	}
	return b, err
}

// discard returns the error of a call whose result does not matter.
func discard[T any](_ T, err error) error { return err }

func TestValuesAndBlame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		b, sh := openBank(t, store), newShell(t, store)
		check(t, discard(b.Deposit(runtime.WithActor(ctx, "ann"), 0, 1, 100)))
		check(t, b.Compact(ctx))
		check(t, b.UpdateState(runtime.WithActor(ctx, "bob"), func(tx *bank.BankTx) error {
			tx.Deposit(0, 1, -10)
			tx.Deposit(0, 2, 10)
			return nil
		}))
		check(t, discard(b.SetMemo(ctx, []byte("ab"))))
		check(t, discard(b.SetMemo(ctx, []byte("abc"))))

		sh.prints("{\n  1: 90\n  2: 10\n}\n", "get", "b", "Balances")
		sh.prints("100\n", "get", "-json", "-at", "1", "b", "Balances.1")
		sh.prints("- Balances[1]: 100\n+ Balances[1]: 90\n+ Balances[2]: 10\n", "diff", "b", "1", "Balances")
		sh.prints(`{"path":"Memo","old":"YWI=","new":"YWJj"}`+"\n", "diff", "-json", "b", "4", "now")

		const transaction = "2" + midnight + "Deposit(0, 1, -10)  by bob\n3" + midnight + "Deposit(0, 2, 10)  by bob"
		sh.prints("1"+midnight+"Deposit(0, 1, 100)  by ann  Balances[1]: (none) -> 100\n"+
			transaction+"\n    # Revisions 2 to 3 together:\n    Balances[1]: 100 -> 90\n", "blame", "b", "Balances[1]")
		sh.prints(transaction+"\n", "log", "b", "Balances[2]")
		sh.prints("5"+midnight+"SetMemo(h'616263')  Memo: h'6162' -> h'616263'\n", "log", "-changes", "-since", "4", "b")
		contains(t, sh.run(exitOK, "blame", "-json", "b", "Balances.2"), `"args":[0,2,10],"changes_from":2,"changes":[{"path":"Balances[2]","new":10}]}`)
		sh.prints("", "blame", "b", "Balances.7")
		contains(t, sh.stderr.String(), "no call after revision 0 has changed Balances.7")

		for line, want := range map[string]string{
			"get -at 2 b":        "the nearest are 1 and 3",
			"diff b 2":           "the nearest are 1 and 3",
			"export -at 2 b -":   "the nearest are 1 and 3",
			"get b Balances.7":   "there is nothing at Balances[7]",
			"get b Balances.ann": "at Balances: ann is not a valid int64",
			"blame b Balance":    "the struct has no field Balance; it has: Applied, Balances, Memo",
			"diff b 1 9":         "there is no revision 9",
		} {
			sh.run(exitFailure, strings.Fields(line)...)
			contains(t, sh.stderr.String(), want)
		}
	})
}

func TestHistoryGoesOnPastDeploysAndMigrations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		old, sh := openBank(t, store), newShell(t, store)
		check(t, discard(old.Deposit(ctx, 0, 1, 5)))
		next, err := openNewerBank(t, store)
		check(t, err)
		check(t, discard(next.Gift(ctx, 7, 1, 1)))
		check(t, discard(old.Deposit(ctx, 0, 1, 2)))

		// The field is there though the snapshot and the last writer both lack it.
		sh.prints(`{"Memo":null,"Gifts":{"7":1},"Applied":{"0":2,"7":1},"Balances":{"1":8}}`+"\n", "get", "-json", "b")
		sh.prints("2"+midnight+"Gift(7, 1, 1)  Gifts[7]: (none) -> 1\n", "blame", "b", "Gifts")
		sh.prints("{}\n", "get", "-at", "1", "b", "Gifts")
	})
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		sh, follower := newShell(t, store), newShell(t, store)
		check(t, discard(openBank(t, store).Deposit(ctx, 0, 1, 5)))
		go Run(ctx, follower.Env, []string{"log", "-f", "b"})
		synctest.Wait()
		migrated, err := bank.OpenBank2(ctx, store, "b", bank.Bank2{}, runtime.Migrate())
		check(t, err)
		defer migrated.Close()
		check(t, discard(migrated.Deposit(ctx, 0, 1, 2)))

		const want = "1" + midnight + "Deposit(0, 1, 5)\n2" + midnight + "Migrated from version 1 to 2.\n3" + midnight + "Deposit(0, 1, 2)\n"
		sh.prints(want, "log", "b")
		synctest.Wait()
		if got := follower.stdout.String(); got != want {
			t.Errorf("the follower printed\n%s", got)
		}
		contains(t, sh.run(exitOK, "log", "-json", "b"), `{"revision":2,"time":"2000-01-01T00:00:00Z","migrated":{"from":1,"to":2}}`)
		sh.prints("1"+midnight+"Deposit(0, 1, 5)  Balances[1]: (none) -> 5\n3"+midnight+`Deposit(0, 1, 2)  Balances["1"]: 5 -> 7`+"\n", "blame", "b", "Balances.1")
		sh.prints("{\n  1: 5\n}\n", "get", "-at", "1", "b", "Balances")
		sh.prints("{\n  \"1\": 5\n}\n", "get", "-at", "2", "b", "Balances")
		sh.prints("- Memo: nil\n", "diff", "b", "1", "3", "Memo")
		sh.run(exitOK, "verify")
	})
}

// The revisions that the waiting calls seemed to have go to later ones, which must not be waited for or shown.
func TestReadingWaitsForOutcomesThatMayBeFailures(t *testing.T) {
	for line, want := range map[string]string{
		"get b Balances.1":         "9\n",
		"get -at -1s b Balances.1": "9\n",
		"blame b Balances.1":       "1" + midnight + "Deposit(0, 1, 9)  Balances[1]: (none) -> 9\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			store := memory.New()
			dead := openBank(t, store)
			check(t, errors.Join(discard(dead.Deposit(t.Context(), 0, 1, 9)), dead.Close()))
			appendCalls(t, store, "b", "Transfer", []int64{0, 1, 2, 100})
			time.Sleep(2 * time.Second)

			reported := false
			sh := newWrappedShell(t, borrowed{store, func(seg segment.Segment) segment.Segment {
				return beforeWait{seg, func() {
					check(t, openBank(t, store).Close())
					appendCalls(t, store, "b", "Deposit", []int64{0, 1, 1})
					reported = true
				}}
			}})
			sh.prints(want, strings.Fields(line)...)
			if !reported {
				t.Errorf("%s did not wait", line)
			}
		})
	}
}

// A beforeWait is a segment on which something happens whenever a reader waits.
type beforeWait struct {
	segment.Segment
	happen func()
}

func (b beforeWait) Wait(ctx context.Context, after segment.Position) error {
	b.happen()
	return b.Segment.Wait(ctx, after)
}

// Contended calls are ordered, so the log's end lacks their outcomes nearly all the time.
func TestReadingBesideContendedWriters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := statetest.NewStore(memory.New())
		store.Delay(time.Millisecond)
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		defer writers.Wait()
		defer stop()
		var b *bank.SharedBank
		for range 3 {
			own := openBank(t, store, runtime.WithCompaction(runtime.Every(20)))
			b = own
			writers.Go(func() {
				for ctx.Err() == nil {
					check(t, discard(own.Deposit(t.Context(), 0, 1, 1)))
				}
			})
		}
		sh, unreported := newShell(t, store), false
		for range 5 {
			time.Sleep(30 * time.Millisecond)
			unreported = unreported || strings.Contains(sh.run(exitOK, "stat", "b"), "not yet recorded")
			seen := b.Balance(1)
			got, err := strconv.Atoi(strings.TrimSpace(sh.run(exitOK, "get", "b", "Balances.1")))
			if err != nil || got < seen {
				t.Fatalf("got %d, %v, after a handle had %d", got, err, seen)
			}
			sh.prints(fmt.Sprintln(seen), "get", "-at", strconv.Itoa(seen), "b", "Balances.1")
			for i, line := range strings.Split(strings.TrimSpace(sh.run(exitOK, "blame", "b", "Balances.1")), "\n") {
				if !strings.HasPrefix(line, fmt.Sprint(i+1, " ")) || !strings.HasSuffix(line, fmt.Sprint(" -> ", i+1)) {
					t.Fatalf("line %d is %s", i+1, line)
				}
			}
		}
		if !unreported {
			t.Error("no call was ordered")
		}
	})
}
