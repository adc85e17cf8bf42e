package simulation

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first schedule's seed")
	schedules = flag.Uint64("schedules", 500, "how many schedules to run")
)

func TestSchedules(t *testing.T) {
	var sum tally
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		ok := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, seed) // ids and jitter
			var w *world
			synctest.Test(t, func(t *testing.T) {
				w = newWorld(t, seed)
				w.run()
			})
			if !t.Failed() {
				w.checkLinearizable(t)
				sum.add(w)
			}
		})
		if !ok {
			t.Fatalf("seed %d failed; run it again with -seed %[1]d -schedules 1", seed)
		}
	}
	t.Logf("%d schedules: %+v", *schedules, sum)
	if *schedules >= 100 && min(sum.committed, sum.refused, sum.failed, sum.unknownLanded, sum.unknownLost, sum.migrated, sum.turns) == 0 {
		t.Errorf("the schedules missed a kind of outcome: %+v", sum)
	}
}

// A release is what some of the processes are upgraded to.
type release int

const (
	original   release = iota
	compatible         // a field and a mutator more
	migrating          // the next version
)

const (
	name     = "bank"
	accounts = 3
	// stride makes the positions sparse.
	stride = 7
)

// A world is one schedule.
type world struct {
	t            *testing.T
	seed         uint64
	faultPercent int
	recordLimit  int
	upgrade      release
	processes    int

	memory *memory.Store
	log    segment.Segment
	late   sync.WaitGroup // requests still on their way
	healed atomic.Bool

	mu      sync.Mutex
	sent    map[[2]uint64][]byte // by writer and sequence number
	kinds   map[journal.Kind]int
	history []*operation
	clock   int64
	// seen holds the balances that any copy has shown, by revision.
	seen map[uint64][accounts]int
}

func newWorld(t *testing.T, seed uint64) *world {
	d := newDice(seed, 0)
	w := &world{
		t: t, seed: seed, memory: memory.New(),
		faultPercent: pick(d, 0, 1, 3, 8),
		recordLimit:  pick(d, 128, 200, 512, 1<<20),
		upgrade:      pick(d, original, compatible, migrating),
		processes:    2 + d.n(4),
		sent:         map[[2]uint64][]byte{}, kinds: map[journal.Kind]int{}, seen: map[uint64][accounts]int{},
	}
	if w.upgrade == compatible {
		w.recordLimit = max(w.recordLimit, 512) // a schema must fit in a record
	}
	var err error
	if w.log, err = w.memory.Open(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *world) run() {
	survivors := make([]client, w.processes)
	var wg sync.WaitGroup
	for i := range survivors {
		wg.Go(func() { survivors[i] = w.process(i) })
	}
	wg.Wait()

	w.healed.Store(true)
	time.Sleep(time.Minute) // for records in doubt, and compactions
	w.late.Wait()
	w.checkEnd(survivors)
	for _, c := range survivors {
		if c != nil {
			c.Close()
		}
	}
}

// appendNow is an append as the store receives it.
func (w *world) appendNow(after segment.Position, data []byte) (segment.Position, error) {
	r, err := journal.Parse(segment.Record{Data: data})
	if err != nil {
		w.t.Errorf("appended a record that does not parse: %v", err)
	}
	w.mu.Lock()
	key := [2]uint64{r.Writer, r.Seq}
	if earlier, ok := w.sent[key]; ok && !bytes.Equal(earlier, data) {
		w.t.Errorf("writer %x used sequence number %d for two records", r.Writer, r.Seq)
	}
	w.sent[key] = data
	w.kinds[r.Kind]++
	w.mu.Unlock()

	if after != segment.Any {
		after /= stride
	}
	at, err := w.log.Append(context.Background(), after, data)
	return at * stride, err
}
