package statetest

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/examples/sharedmap"
	"github.com/syncgen/syncgen/internal/test/archive"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest/testdata/faults"
)

func TestSoundStatesPass(t *testing.T) {
	few := Runs(10)
	Check(t, bank.OpenBank, bank.Bank{}, few)
	Check(t, archive.OpenArchive, archive.Archive{}, few)
	Check(t, sharedmap.OpenMap[string, int8], sharedmap.Map[string, int8]{}, few)
	Check(t, depot.OpenDepot, &depot.Depot{Limit: 5}, few)
	Check(t, shop.OpenShop, shop.Shop{}, few)
	Check(t, faults.OpenNames, faults.Names{}, few)
}

// finds checks that a state fails, in few steps, with a report that matches a pattern.
func finds[S any, H runtime.Handle](t *testing.T, open func(context.Context, segment.Store, string, S, ...runtime.Option) (H, error), pattern string, opts ...Option) {
	t.Helper()
	for seed := range uint64(3) {
		failure := check(t, open, *new(S), append(opts, Seed(seed))).failure
		if !regexp.MustCompile("(?s)"+pattern).MatchString(failure) || strings.Count(failure, "\n\t") > 10 {
			t.Errorf("%T, seed %d: want a short report that matches %s, got:\n%s", *new(S), seed, pattern, failure)
		} else if seed == 0 {
			t.Log(failure)
		}
	}
}

func TestFaultsAreFoundUnaided(t *testing.T) {
	finds(t, faults.OpenBank, `Deposit\(`)
	finds(t, faults.OpenQueue, `Jobs\[\d\]\.Done is .*Add\(.*Retry\(`)
	finds(t, faults.OpenConf, `Set\(`)
	finds(t, faults.OpenBook, `Load\(.*\*arg2 = `)
	finds(t, faults.OpenBoard, `Ranked\[.*the initial state is .*Rank\(`)
	finds(t, faults.OpenShift, `Notes\[\d\] is .*IST.*Start\(.*Describe\(`)
}

func TestUsersArgumentsAreTried(t *testing.T) {
	r := check(t, faults.OpenSafe, faults.Safe{}, []Option{Runs(3)})
	if r.failure != "" || len(r.notes) != 1 || !strings.Contains(r.notes[0], "no call of Open succeeded") {
		t.Errorf("unaided: %+v", r)
	}
	finds(t, faults.OpenSafe, `Open\("sesame"\)`, Values("sesame"))
	finds(t, faults.OpenSafe, `Open\("sesame"\)`, Calls[faults.Safe](faults.SafeOpenUpdate{Word: "sesame"}))
}

func TestValuesOfAnotherTypeAreNoted(t *testing.T) {
	type word string
	r := check(t, faults.OpenSafe, faults.Safe{}, []Option{Runs(3), Values[word]("a", "b"), Values("c"), Values[any]("d")})
	if r.failure != "" || len(r.notes) != 2 || !strings.Contains(r.notes[1], "Values of type statetest.word were not tried") {
		t.Errorf("got %+v", r)
	}
}

func TestBadOptionsAreReported(t *testing.T) {
	finds(t, faults.OpenSafe, "at least 1", Runs(0))
	finds(t, faults.OpenSafe, "one of the Values: cannot store", Values(func() {}))
	finds(t, faults.OpenSafe, "BankDepositUpdate is not an update of faults.Safe", Calls[faults.Bank](faults.BankDepositUpdate{}))
}
