package simulation

import (
	"flag"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first schedule's seed")
	schedules = flag.Uint64("schedules", 200, "how many schedules to run")
	trace     = flag.Bool("trace", false, "log all that happens in the store, and every call")
	keepGoing = flag.Bool("keepgoing", false, "go on after a seed has failed")
)

func TestSchedules(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The live heap is tiny.
	sum := tally{}
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		ok := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			sum.add(runSeed(t, seed))
		})
		if !ok && !*keepGoing {
			t.Fatalf("seed %d failed; run it again with -seed %[1]d -schedules 1 -trace", seed)
		}
	}
	t.Logf("%d schedules:\n%s", *schedules, sum)
	if missed := sum.missed(*schedules); len(missed) > 0 {
		t.Errorf("the schedules never exercised: %q", missed)
	}
}

func runSeed(t *testing.T, seed uint64) *world {
	return runSchedule(t, seed, newScenario(newDice(seed, 0)))
}

// runSchedule runs a scenario under a seed, and makes all the checks.
func runSchedule(t *testing.T, seed uint64, s scenario) (w *world) {
	// On one thread, goroutines that are ready together run in the order that they became so.
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(1))
	cryptotest.SetGlobalRandom(t, seed) // ids and jitter
	synctest.Test(t, func(t *testing.T) {
		w = &world{t: t, seed: seed, scenario: s, start: time.Now()}
		w.server = newServer(w)
		w.run()
		if t.Failed() {
			t.Logf("%+v", w.scenario)
		}
	})
	if !t.Failed() {
		w.checkLinearizable(t)
	}
	return w
}

// A world is one schedule.
type world struct {
	t     *testing.T
	seed  uint64
	start time.Time
	scenario

	server *server
	late   sync.WaitGroup // requests still on their way
	healed atomic.Bool
	// reinterpreted says that calls have been run by other code than their callers had.
	reinterpreted atomic.Bool
	wake          atomic.Int64 // when the latest pause ends, in Unix nanoseconds

	// oldRevisions is how many the log had in an old format.
	oldRevisions uint64

	history history
	witness witness
	counts  counts
}

func (w *world) run() {
	if w.oldFormat != 0 {
		w.writeOldLog()
	}
	survivors := make([]*life, w.processes+w.followers)
	var wg sync.WaitGroup
	for i := range survivors {
		wg.Go(func() { survivors[i] = w.process(i) })
	}
	wg.Wait()

	w.healed.Store(true)
	time.Sleep(time.Until(time.Unix(0, w.wake.Load())))
	time.Sleep(6 * time.Second) // for records in doubt, reports and compactions
	w.late.Wait()
	w.checkEnd(survivors)
	for _, l := range survivors {
		l.close()
	}
}

// takesBack reports whether an operator may have undone what a caller was told.
func (w *world) takesBack() bool { return w.vetoes || w.reinterpreted.Load() }

// mayPart reports whether a process may have run an ordered call with another outcome than
// the log comes to give it.
func (w *world) mayPart() bool { return w.takesBack() || w.flaw == wrongReplayable }

func (w *world) tracef(format string, args ...any) {
	if *trace {
		w.t.Logf("%12v %s", time.Since(w.start), fmt.Sprintf(format, args...))
	}
}
