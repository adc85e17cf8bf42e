package coord

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/statetest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first simulated schedule")
	schedules = flag.Uint64("schedules", 6, "how many schedules to simulate")
)

const (
	simTTL    = 4 * time.Second
	simShards = 6
)

var discard = slog.New(slog.DiscardHandler)

// TestSimulation runs processes that lock, lead and split shards, amid faults. A seed
// fixes the faults, but not how goroutines interleave, so repeat a failure with -count.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, seed) })
		})
	}
}

type world struct {
	t       *testing.T
	dice    *dice
	store   *memory.Store
	referee *referee
	// operator is nil in schedules without restores. Those have members of several TTLs.
	operator *sharedState
	backups  []state

	processes []*process
	started   int
	closing   sync.WaitGroup
}

func simulate(t *testing.T, seed uint64) {
	w := &world{t: t, dice: newDice(seed), store: memory.New(), referee: &referee{t: t, keys: map[string][]tenure{}}}
	if seed%3 == 0 {
		w.operator = must(openState(t.Context(), w.store, "app", state{}, runtime.WithLogger(discard)))
		defer w.operator.Close()
	}
	for range 4 {
		w.processes = append(w.processes, w.startProcess())
	}
	for range 30 {
		time.Sleep(w.dice.upTo(simTTL))
		w.injectFault()
	}

	time.Sleep(8 * simTTL) // Every fault ends by itself within this time.
	w.checkRecovery()
	for _, p := range w.processes {
		p.stopWork()
	}
	time.Sleep(2 * simTTL)
	w.checkNothingIsLeft()
	for _, p := range w.processes {
		w.closing.Go(p.close)
	}
	w.closing.Wait()
	time.Sleep(4 * simTTL) // A bubble's clock stops when it ends, and paused goroutines need it.
}

func (w *world) injectFault() {
	i := w.dice.below(len(w.processes))
	p, length := w.processes[i], w.dice.upTo(3*simTTL)
	outage := func(m *machine, begin func()) {
		begin()
		time.AfterFunc(length, m.Recover)
	}
	switch w.dice.below(11) {
	case 0:
		p.machine.pause(length)
	case 1:
		outage(p.machine, p.machine.Fail)
	case 2:
		outage(p.machine, p.machine.LoseReply)
	case 3:
		outage(p.machine, p.machine.LoseRequest)
	case 4:
		p.machine.lateWrite.Store(int64(length / 4))
	case 5:
		for _, p := range w.processes {
			length += w.dice.upTo(simTTL / 4)
			outage(p.machine, p.machine.Fail)
		}
	case 6: // To the others, this is a crash.
		p.machine.Fail()
		fallthrough
	case 7:
		w.closing.Go(p.close)
		w.processes[i] = w.startProcess()
	case 8: // The link gets slow, and then breaks.
		p.machine.slowReply.Store(int64(w.dice.upTo(simTTL / 2)))
		time.AfterFunc(w.dice.upTo(simTTL), func() {
			p.machine.slowReply.Store(0)
			outage(p.machine, p.machine.Fail)
		})
	default:
		w.backUpOrRestore()
	}
}

func (w *world) backUpOrRestore() {
	if w.operator == nil {
		return
	}
	check(w.operator.Refresh(w.t.Context()))
	w.backups = append(w.backups, w.operator.State())
	if i := w.dice.below(2 * len(w.backups)); i < len(w.backups) {
		check(w.operator.Rewrite(w.t.Context(), func(s *state) error {
			*s = runtime.Clone(w.backups[i])
			return nil
		}))
	}
}

// checkRecovery keeps the simulation from passing by granting nothing.
func (w *world) checkRecovery() {
	if n := len(w.referee.live("leader")); n != 1 {
		w.t.Errorf("no recovery: there are %d leaders", n)
	}
	load := map[string]int{}
	for i := range simShards {
		for _, t := range w.referee.live(fmt.Sprint("shard ", i)) {
			load[t.holder]++
		}
	}
	var loads []int
	for _, p := range w.processes {
		loads = append(loads, load[p.name])
	}
	slices.Sort(loads)
	if !slices.Equal(loads, []int{1, 1, 2, 2}) {
		w.t.Errorf("no recovery: the shards are split as %v", loads)
	}

	locks, permits := w.referee.count("lock"), w.referee.count("semaphore")
	time.Sleep(5 * simTTL)
	if w.referee.count("lock") == locks || w.referee.count("semaphore") == permits {
		w.t.Error("no recovery: the lock or the semaphore is stuck")
	}
}

func (w *world) checkNothingIsLeft() {
	shared := w.processes[0].session.client.state
	check(shared.Refresh(w.t.Context()))
	if s := shared.State(); len(s.Locks) > 0 || len(s.Groups) > 0 || len(s.Members) != len(w.processes) {
		w.t.Errorf("a place was kept: %+v", s)
	}
}

// A process is a session that uses every kind of hold at once.
type process struct {
	name    string
	machine *machine
	referee *referee
	session *Session

	stopWork context.CancelFunc
	work     sync.WaitGroup
}

func (w *world) startProcess() *process {
	w.started++
	p := &process{name: fmt.Sprint("p", w.started), machine: newMachine(w.store, w.dice.split()), referee: w.referee}
	ttl := simTTL
	if w.operator == nil {
		ttl = simTTL / 2 * time.Duration(1+w.dice.below(3))
	}
	ownClock := func(c *config) { c.clock = p.machine }
	p.session = must(Join(w.t.Context(), p.machine, "app", As(p.name), TTL(ttl), Logger(discard), ownClock))

	var ctx context.Context
	ctx, p.stopWork = context.WithCancel(w.t.Context())
	for _, job := range []func(context.Context, *dice) error{p.lead, p.splitShards, p.contend("lock", 1), p.contend("semaphore", 2)} {
		d := w.dice.split()
		p.work.Go(func() {
			err := job(ctx, d)
			if !errors.Is(err, context.Canceled) && !errors.Is(err, ErrClosed) {
				w.t.Errorf("%s stopped with %v", p.name, err)
			}
		})
	}
	return p
}

func (p *process) close() {
	_ = p.session.Close() // It fails during an outage.
	p.stopWork()
	p.work.Wait()
}

func (p *process) lead(ctx context.Context, d *dice) error {
	return p.session.Lead(ctx, "leader", func(ctx context.Context, token uint64) error {
		return p.serve(ctx, d, "leader", token)
	})
}

func (p *process) splitShards(ctx context.Context, d *dice) error {
	return p.session.Shards(ctx, "group", simShards, func(ctx context.Context, shard int, token uint64) error {
		return p.serve(ctx, d, fmt.Sprint("shard ", shard), token)
	})
}

// serve is slow to return, as real work is.
func (p *process) serve(ctx context.Context, d *dice, key string, token uint64) error {
	p.referee.begin(key, 1, tenure{ctx, p.name, token})
	<-ctx.Done()
	sleep(context.Background(), p.machine, d.upTo(simTTL/4))
	return ctx.Err()
}

// contend takes and releases a key again and again, and often gives up waiting.
func (p *process) contend(key string, limit int) func(context.Context, *dice) error {
	return func(ctx context.Context, d *dice) error {
		for {
			sleep(ctx, p.machine, d.upTo(simTTL/2))
			wait, cancel := context.WithTimeout(ctx, d.upTo(3*simTTL)>>(4*d.below(3)))
			hold, err := p.session.hold(wait, key, limit, d.below(5) > 0)
			cancel()
			switch {
			case err == nil:
				p.referee.begin(key, limit, tenure{hold.Context(), p.name, hold.Token()})
				sleep(ctx, p.machine, d.upTo(simTTL))
				_ = hold.Release(wait) // That context has ended, so the session has to finish the job.
			case !errors.Is(err, ErrHeld) && !errors.Is(err, context.DeadlineExceeded):
				return err
			}
		}
	}
}

func TestMutatorsAreDeterministic(t *testing.T) {
	statetest.Check(t, openState, state{}, statetest.Runs(20))
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
