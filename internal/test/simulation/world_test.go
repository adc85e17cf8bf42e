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
			w := runSchedule(t, seed)
			if !t.Failed() {
				w.checkLinearizable(t)
				sum.add(w)
			}
		})
		if !ok && !*keepGoing {
			t.Fatalf("seed %d failed; run it again with -seed %[1]d -schedules 1 -trace", seed)
		}
	}
	t.Logf("%d schedules:\n%s", *schedules, sum)
	if missed := sum.missed(); *schedules >= 200 && len(missed) > 0 {
		t.Errorf("the schedules never exercised: %q", missed)
	}
}

// runSchedule runs the schedule of a seed, and makes all checks but that of linearizability.
func runSchedule(t *testing.T, seed uint64) (w *world) {
	// On one thread, goroutines that are ready together run in the order that they became so.
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(1))
	cryptotest.SetGlobalRandom(t, seed) // ids and jitter
	synctest.Test(t, func(t *testing.T) {
		w = &world{t: t, seed: seed, scenario: newScenario(newDice(seed, 0)), start: time.Now()}
		w.server = newServer(w)
		if w.run(); t.Failed() {
			t.Logf("%+v", w.scenario)
		}
	})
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
	wake   atomic.Int64 // when the latest pause ends, in Unix nanoseconds

	history history
	witness witness
	counts  counts
}

func (w *world) run() {
	survivors := make([]*life, w.processes)
	var wg sync.WaitGroup
	for i := range survivors {
		wg.Go(func() { survivors[i] = w.process(i) })
	}
	wg.Wait()

	w.healed.Store(true)
	time.Sleep(time.Until(time.Unix(0, w.wake.Load())))
	time.Sleep(5 * time.Second) // for records in doubt, and compactions
	w.late.Wait()
	w.checkEnd(survivors)
	for _, l := range survivors {
		l.close()
	}
}

func (w *world) tracef(format string, args ...any) {
	if *trace {
		w.t.Logf("%12v %s", time.Since(w.start), fmt.Sprintf(format, args...))
	}
}
