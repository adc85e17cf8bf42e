package bench

import (
	"context"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"net/rpc"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/syncgen/syncgen/integration/bench/next"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

var profile = flag.String("workerprofile", "", "write a CPU profile of each worker's every run of syncgen to this folder")

const workerVariable = "SYNCGEN_BENCH_WORKER"

// A Job is what one process does for a sample.
type Job struct {
	Engine, Location string
	Link             link
	Work             work
	// State names our state. If it is empty, the peer does the work with an idiom.
	State string
	Idiom int
	// Gap is the mean time between the starts of calls, or 0 for no pause.
	Gap, Window time.Duration
	// Deploy, if not 0, is when a process that counts restarts with the next release.
	Deploy  time.Duration
	Profile string
}

// These works are ours only.
const (
	transact work = "transact" // a put in a transaction
	keyed    work = "keyed"    // a put with an idempotency key
	clocked  work = "clocked"  // a put that is not replayable
)

// ours opens a state for a work.
func ours(ctx context.Context, store segment.Store, name string, w work) (op, io.Closer) {
	switch w {
	case increment:
		t := must(OpenTally(ctx, store, name, Tally{}))
		return func(ctx context.Context, _ int) error {
			_, err := t.Add(ctx, 1)
			return err
		}, t
	case transfer:
		bank := must(OpenBank(ctx, store, name, Bank{Balances: slices.Repeat([]int64{startingBalance}, accounts)}))
		return func(ctx context.Context, _ int) error {
			from, to, amount := randomTransfer()
			if err := bank.Transfer(ctx, from, to, amount); !errors.Is(err, ErrShort) {
				return err
			}
			return nil
		}, bank
	case transact:
		t := must(OpenTable(ctx, store, name, filled(keys)))
		return func(ctx context.Context, n int) error {
			return t.UpdateState(ctx, func(tx *TableTx) error {
				tx.Put(pick(keys, n), tx.Get(pick(keys, n+1)))
				return nil
			})
		}, t
	case keyed:
		t := must(OpenTable(ctx, store, name, filled(keys)))
		do := putter(t, keys)
		return func(ctx context.Context, n int) error {
			return do(runtime.WithIdempotencyKey(ctx, strconv.FormatUint(rand.Uint64(), 16)), n)
		}, t
	case clocked:
		t := must(OpenTable(ctx, store, name, filled(keys)))
		return func(ctx context.Context, n int) error { return t.PutTimed(ctx, pick(keys, n)) }, t
	default:
		t := must(OpenTable(ctx, store, name, filled(keys)))
		return putter(t, keys), t
	}
}

// A Worker is a process that does one job after another. It takes calls through its
// standard input and output, and ends with its input.
type Worker struct {
	job  Job
	do   op
	open closers
	// deploy replaces the counter's handle with the next release's.
	deploy func()
}

// A Result is what a worker measured.
type Result struct {
	Latencies []time.Duration
	Elapsed   time.Duration
	Sends     int64
}

func (w *Worker) Connect(job Job, _ *struct{}) error {
	ctx := context.Background()
	c := engineNamed(job.Engine).connect(ctx, job.Location, job.Link)
	w.job, w.open = job, closers{closerFunc(c.close)}
	var do op
	if job.State == "" {
		do = c.idioms(ctx, job.Work)[job.Idiom].do
	} else {
		var state io.Closer
		store := c.store(ctx)
		do, state = ours(ctx, store, job.State, job.Work)
		keep(&w.open, state)
		w.deploy = func() {
			check(state.Close())
			t := must(next.OpenTally(ctx, store, job.State, next.Tally{}))
			keep(&w.open, t)
			do = func(ctx context.Context, _ int) error {
				_, err := t.Add(ctx, 1)
				return err
			}
		}
	}
	w.do = func(ctx context.Context, _ int) error { return do(ctx, rand.N(keyCount)) }
	return nil
}

// WarmUp opens connections, prepares statements and lets writers meet.
func (w *Worker) WarmUp(_ struct{}, _ *struct{}) error {
	load(w.job.Link.Goroutines, 100*time.Millisecond, w.do)
	return nil
}

func (w *Worker) Run(_ struct{}, r *Result) error {
	if w.job.Profile != "" {
		f := must(os.CreateTemp(w.job.Profile, "*.prof"))
		defer f.Close()
		check(pprof.StartCPUProfile(f))
		defer pprof.StopCPUProfile()
	}
	before := sends.Load()
	switch {
	case w.job.Gap > 0:
		r.Latencies, r.Elapsed = trickle(w.job.Gap, w.job.Window, w.do), w.job.Window
	case w.job.Deploy > 0:
		old, _ := load(w.job.Link.Goroutines, w.job.Deploy, w.do)
		w.deploy()
		current, _ := load(w.job.Link.Goroutines, w.job.Window-w.job.Deploy, w.do)
		r.Latencies, r.Elapsed = slices.Concat(old, current), w.job.Window
	default:
		r.Latencies, r.Elapsed = load(w.job.Link.Goroutines, w.job.Window, w.do)
	}
	r.Sends = sends.Load() - before
	return nil
}

func (w *Worker) Disconnect(_ struct{}, _ *struct{}) error {
	w.open.close()
	w.do, w.open = nil, nil
	return nil
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// serveWorker returns at once unless this process was started to be a worker.
func serveWorker() {
	if os.Getenv(workerVariable) != "" {
		check(rpc.Register(new(Worker)))
		rpc.ServeConn(pipes{os.Stdin, os.Stdout})
		os.Exit(0)
	}
}

// workers are started when first needed, and end with this process.
var workers []*rpc.Client

func startWorker() *rpc.Client {
	cmd := exec.CommandContext(context.Background(), must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"=1"), os.Stderr
	conn := pipes{must(cmd.StdoutPipe()), must(cmd.StdinPipe())}
	check(cmd.Start())
	return rpc.NewClient(conn)
}

// runJobs gives each job a process, and runs them at the same time.
func runJobs(jobs []Job) []Result {
	for len(workers) < len(jobs) {
		workers = append(workers, startWorker())
	}
	jobs, results := slices.Clone(jobs), make([]Result, len(jobs))
	for i := range jobs {
		if jobs[i].State != "" {
			jobs[i].Profile = *profile
		}
	}
	for _, step := range []func(i int) error{
		func(i int) error { return workers[i].Call("Worker.Connect", jobs[i], nil) },
		func(i int) error { return workers[i].Call("Worker.WarmUp", struct{}{}, nil) },
		func(i int) error { return workers[i].Call("Worker.Run", struct{}{}, &results[i]) },
		func(i int) error { return workers[i].Call("Worker.Disconnect", struct{}{}, nil) },
	} {
		var wg sync.WaitGroup
		for i := range jobs {
			wg.Go(func() { check(step(i)) })
		}
		wg.Wait()
	}
	return results
}

// combine makes one sample of processes that ran at the same time.
func combine(results []Result) sample {
	var all []time.Duration
	var rate, sent float64
	for _, r := range results {
		all = append(all, r.Latencies...)
		rate, sent = rate+float64(len(r.Latencies))/r.Elapsed.Seconds(), sent+float64(r.Sends)
	}
	s := summarize(all, time.Second)
	s.Rate, s.Sends = rate, sent/float64(len(all))
	return s
}

// together runs a job in n processes.
func together(n int, job Job) func() sample {
	return func() sample { return combine(runJobs(slices.Repeat([]Job{job}, n))) }
}
