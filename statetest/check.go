// Package statetest tests a program's own shared states.
//
// [Check] is a property test of any state, in one line:
//
//	func TestLedger(t *testing.T) { statetest.Check(t, OpenLedger, Ledger{}) }
//
// A [Store] injects delays, outages and lost replies, for testing how a program
// handles them.
package statetest

import (
	"context"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Check tests that a shared state behaves as its plain struct does. open is the
// generated function, and initial is what to pass it.
//
// It makes random calls of every mutator and read on several handles, through
// conflicts, refusals, abandoned transactions, snapshots and reopening. After each
// write it compares the whole state that the mutator has left with the one that the
// log gives. It also makes reads and the calls of replayable mutators on the plain
// struct. If a result or a copy differs, a step hangs, or the runtime finds a fault
// itself, the test fails with a sequence of steps that shows it. A mutator that refuses
// or panics is no failure.
//
// Arguments come from a few small values of each type, and from what the state
// holds and its calls have returned. Some runs also fill the initial state's empty
// maps and slices that no call has changed. The test's log (go test -v) names the
// mutators of which no call succeeded, and any [Values] that fitted no argument.
//
// Check runs in a [synctest] bubble of its own, so do not call it inside one.
func Check[I any, H runtime.Handle](t *testing.T, open func(context.Context, segment.Store, string, I, ...runtime.Option) (H, error), initial I, opts ...Option) {
	t.Helper()
	report := newChecker(open, initial, opts).watch(t)
	for _, note := range report.notes {
		t.Log(note)
	}
	if report.failure != "" {
		t.Fatal(report.failure)
	}
}

func newChecker[I any, H runtime.Handle](open func(context.Context, segment.Store, string, I, ...runtime.Option) (H, error), initial I, opts []Option) *checker {
	c := &checker{options: options{seed: 1, runs: 100, hangsAfter: 15 * time.Second}}
	for _, opt := range opts {
		opt(&c.options)
	}
	c.rand = rand.New(rand.NewPCG(c.seed, 0))
	c.open = func(ctx context.Context, store segment.Store, state reflect.Value, opts ...runtime.Option) (runtime.Handle, error) {
		initial := initial
		if state.IsValid() {
			if state.Type() != reflect.TypeFor[I]() { // only a state with a mutex is passed by pointer
				state = state.Elem()
			}
			initial = state.Interface().(I)
		}
		return open(ctx, store, "statetest", initial, opts...)
	}
	return c
}

// An Option changes what [Check] tries.
type Option func(*options)

type options struct {
	seed    uint64
	runs    int
	values  []reflect.Value
	updates []inspect.Update
	// hangsAfter is how long a step may take.
	hangsAfter time.Duration
}

// Seed chooses other random calls. The default is 1, so a test makes the same calls
// every time.
func Seed(seed uint64) Option { return func(o *options) { o.seed = seed } }

// Runs sets how many sequences of calls are tried. The default is 100.
func Runs(n int) Option { return func(o *options) { o.runs = n } }

// Values adds to the values that are tried wherever their type occurs in an
// argument. Use it for those that chance would not hit, such as a valid e-mail address.
// The type must match exactly: for an int64 parameter, write Values[int64](5000).
func Values[T any](values ...T) Option {
	return func(o *options) {
		for i := range values {
			o.values = append(o.values, reflect.ValueOf(&values[i]).Elem())
		}
	}
}

// Calls adds ready-made calls to the random ones:
//
//	statetest.Calls[Ledger](LedgerTransferUpdate{From: "ann", To: "bob", N: 5})
func Calls[S any](updates ...runtime.Update[S]) Option {
	return func(o *options) {
		for _, u := range updates {
			o.updates = append(o.updates, u)
		}
	}
}
