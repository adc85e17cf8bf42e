package statetest

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/examples/sharedmap"
	"github.com/syncgen/syncgen/internal/test/archive"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest/internal/faults"
)

func TestSoundStatesPass(t *testing.T) {
	few := Runs(10)
	Check(t, bank.OpenBank, bank.Bank{}, few)
	Check(t, archive.OpenArchive, archive.Archive{}, few)
	Check(t, sharedmap.OpenMap[string, int8], sharedmap.Map[string, int8]{}, few)
	Check(t, depot.OpenDepot, &depot.Depot{Limit: 5}, few)
	Check(t, shop.OpenShop, shop.Shop{}, few)
	Check(t, faults.OpenBook, faults.Book{}, few)
	Check(t, faults.OpenBank, faults.Bank{}, few)
}

func TestMutatorsNeedNotBeReplayable(t *testing.T) {
	r := newChecker(faults.OpenPool, faults.Pool{NextID: rand.Uint64}, []Option{Runs(20)}).watch(t)
	if r.failure != "" || len(r.notes) > 0 {
		t.Errorf("got %+v", r)
	}
}

// finds checks that a state fails, in few steps, with a report that matches a pattern.
func finds[S any, H runtime.Handle](t *testing.T, open func(context.Context, segment.Store, string, S, ...runtime.Option) (H, error), initial S, pattern string, opts ...Option) {
	t.Helper()
	for seed := range uint64(3) {
		failure := newChecker(open, initial, append(opts, Seed(seed))).watch(t).failure
		if !regexp.MustCompile("(?s)"+pattern).MatchString(failure) || strings.Count(failure, "\n\t") > 10 {
			t.Errorf("%T, seed %d: want a short report that matches %s, got:\n%s", initial, seed, pattern, failure)
		} else if seed == 0 {
			t.Log(failure)
		}
	}
}

func TestFaultsAreFoundUnaided(t *testing.T) {
	finds(t, faults.OpenStaleBank, faults.Bank{}, `run go generate`)
	finds(t, faults.OpenBox, faults.Box{Make: func() any { return func() {} }}, `Fill\(\) fails on the handle: .*cannot store`)
}

func TestWriteOutsideTheFootprintIsFoundAtAnySize(t *testing.T) {
	finds(t, faults.OpenNarrowBank, faults.Bank{}, `outside its footprint.*Deposit\(\d{3,}\)`)
	// The handle itself compares a large state only at a mutator's first use, and as time passes.
	large := faults.Bank{Ballast: make([]byte, 32<<10)}
	finds(t, faults.OpenNarrowBank, large, `(outside its footprint|Fees is).*Deposit\(\d{3,}\)`)

	synctest.Test(t, func(t *testing.T) {
		c := newChecker(faults.OpenNarrowBank, large, []Option{Runs(1), Calls[faults.Bank](faults.BankDepositUpdate{N: 1}, faults.BankDepositUpdate{N: 101})})
		c.check(t.Context())
		_, fault := c.replay(t.Context(), script{steps: []step{{action: call, calls: c.given[:1]}, {action: call, calls: c.given[1:]}}})
		if fault == nil || !regexp.MustCompile(`^Fees is \d+ in the copy on which a runs its calls, but 0 in the log$`).MatchString(fault.Error()) {
			t.Errorf("a stray write that the handle has missed gave %v", fault)
		}
	})
}

func TestStepsOfAHangArePrinted(t *testing.T) {
	var mu sync.Mutex
	mu.Lock()
	defer mu.Unlock()
	for name, wait := range map[string]func(){
		"a mutex":   func() { mu.Lock(); defer mu.Unlock() },
		"a channel": func() { select {} },
	} {
		failure := newChecker(faults.OpenGate, faults.Gate{Wait: wait}, []Option{func(o *options) { o.hangsAfter = 3 * time.Second }}).watch(t).failure
		if !regexp.MustCompile(`(?s)step hangs.*Pass\(\).*Pass\(\)[^\n]*\n$`).MatchString(failure) {
			t.Errorf("waiting for %s gave:\n%s", name, failure)
		}
	}
}

func TestUsersArgumentsAreTried(t *testing.T) {
	r := newChecker(faults.OpenSafe, faults.Safe{}, []Option{Runs(3)}).watch(t)
	if r.failure != "" || len(r.notes) != 1 || !strings.Contains(r.notes[0], "no call of Open succeeded") {
		t.Errorf("unaided: %+v", r)
	}
	finds(t, faults.OpenSafe, faults.Safe{}, `SESAME.*Open\("sesame"\)`, Values("sesame"))
	finds(t, faults.OpenSafe, faults.Safe{}, `SESAME.*Open\("sesame"\)`, Calls[faults.Safe](faults.SafeOpenUpdate{Word: "sesame"}))
}

func TestValuesOfAnotherTypeAreNoted(t *testing.T) {
	type word string
	r := newChecker(faults.OpenSafe, faults.Safe{}, []Option{Runs(3), Values[word]("a", "b"), Values("c"), Values[any]("d")}).watch(t)
	if r.failure != "" || len(r.notes) != 2 || !strings.Contains(r.notes[1], "Values of type statetest.word were not tried") {
		t.Errorf("got %+v", r)
	}
}

func TestBadOptionsAreReported(t *testing.T) {
	finds(t, faults.OpenSafe, faults.Safe{}, "at least 1", Runs(0))
	finds(t, faults.OpenSafe, faults.Safe{}, "one of the Values: cannot store", Values(func() {}))
	finds(t, faults.OpenSafe, faults.Safe{}, "BankDepositUpdate is not an update of faults.Safe", Calls[faults.Bank](faults.BankDepositUpdate{}))
}
