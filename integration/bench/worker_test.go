package bench

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/runtime/segment"
)

const workerVariable = "SYNCGEN_BENCH_WORKER"

// A worker is a process in which one goroutine puts keys.
type worker struct {
	URL, Name string
	Delay     time.Duration // added to each call of the store
	Window    time.Duration
}

// together runs workers at the same time. Their rates add up.
func together(b *testing.B, workers ...worker) func() sample {
	return func() (sum sample) {
		var starts []io.Closer
		var outputs []*json.Decoder
		for _, w := range workers {
			w.Window = 2 * *window
			cmd := exec.CommandContext(b.Context(), os.Args[0])
			cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+string(must(json.Marshal(w)))), os.Stderr
			start, output := must(cmd.StdinPipe()), json.NewDecoder(must(cmd.StdoutPipe()))
			check(cmd.Start())
			defer func() { check(cmd.Wait()) }()
			check(output.Decode(new(sample))) // it is ready
			starts, outputs = append(starts, start), append(outputs, output)
		}
		for _, start := range starts {
			check(start.Close())
		}
		for _, output := range outputs {
			var s sample
			check(output.Decode(&s))
			sum.Rate, sum.Max = sum.Rate+s.Rate, max(sum.Max, s.Max)
		}
		return sum
	}
}

// serveWorker returns at once unless this process was started to be a worker.
func serveWorker() {
	config, ok := os.LookupEnv(workerVariable)
	if !ok {
		return
	}
	var w worker
	check(json.Unmarshal([]byte(config), &w))
	ctx, out := context.Background(), json.NewEncoder(os.Stdout)
	store := must(backends.Open(ctx, w.URL))
	t := must(OpenTable(ctx, farStore{store, w.Delay}, w.Name, Table{}))
	check(out.Encode(sample{}))
	must(io.ReadAll(os.Stdin))
	check(out.Encode(summarize(load(1, w.Window, putter(t, keys[os.Getpid()%100*100:][:100])))))
	check(t.Close())
	check(store.Close())
	os.Exit(0)
}

type farStore struct {
	segment.Store
	delay time.Duration
}

func (s farStore) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := s.Store.Open(ctx, name)
	return farSegment{seg, s.delay}, err
}

type farSegment struct {
	segment.Segment
	delay time.Duration
}

func (s farSegment) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	time.Sleep(s.delay)
	return s.Segment.Append(ctx, after, data)
}

func (s farSegment) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	time.Sleep(s.delay)
	return s.Segment.Read(ctx, after)
}

func (s farSegment) Tail(ctx context.Context) (segment.Position, error) {
	time.Sleep(s.delay)
	return s.Segment.Tail(ctx)
}
