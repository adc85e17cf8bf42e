package integration

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/rpc"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/sharedmap"
	"github.com/syncgen/syncgen/integration/internal/orderedmap"
	"github.com/syncgen/syncgen/runtime"
)

type textMap = sharedmap.SharedMap[string, string]

// These name the maps that the tests' processes share.
const mapName, orderedName = "test/map", "test/ordered"

// workerArg is the first argument of a copy of this program that is to be a worker.
const workerArg = "-serve-worker"

// A Worker is another process with a handle on the map. It takes calls through
// its standard input and output, and ends with its input.
type Worker struct {
	m       *textMap
	ordered *orderedmap.SharedMap // a second map, whose calls can be ordered, if any
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

func serveWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArg {
		return
	}
	if err := rpc.Register(new(Worker)); err != nil {
		panic(err)
	}
	rpc.ServeConn(pipes{os.Stdin, os.Stdout})
	os.Exit(0)
}

// A Setup says how a worker opens the map.
type Setup struct {
	URL          string
	Follow       bool
	CompactEvery int  // 0 means never
	Ordered      bool // whether to open the second map
}

func startWorker(t *testing.T, setup Setup) *rpc.Client {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, workerArg)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	worker := rpc.NewClient(pipes{out, in})
	t.Cleanup(func() { must(t, errors.Join(worker.Close(), cmd.Wait())) }) // a data race fails Wait
	must(t, worker.Call("Worker.Open", setup, nil))
	return worker
}

func (w *Worker) Open(setup Setup, _ *struct{}) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	store, err := backends.Open(ctx, setup.URL)
	if err != nil {
		return err
	}
	opts := []runtime.Option{runtime.WithCompaction(runtime.Never())}
	if setup.CompactEvery > 0 {
		opts[0] = runtime.WithCompaction(runtime.Every(setup.CompactEvery))
	}
	if setup.Follow {
		opts = append(opts, runtime.Follow())
	}
	if w.m, err = sharedmap.Open[string, string](ctx, store, mapName, opts...); err == nil && setup.Ordered {
		w.ordered, err = orderedmap.OpenMap(ctx, store, orderedName, orderedmap.Map{}, opts...)
	}
	return err
}

// Kinds of Call.
const (
	callPut     = "put"
	callReplace = "replace" // if the value is Current
	callGet     = "get"     // after a refresh
	callLook    = "look"    // in a transaction that writes nothing
)

// orderedKey starts the keys of the second map.
const orderedKey = "ordered "

// A Call is one linearizable operation on one key.
type Call struct {
	Kind, Key, Value, Current string
	Timeout                   time.Duration
}

// An Outcome is what a call returned. An absent key has the empty value.
type Outcome struct {
	Value    string // before the call
	Replaced bool
	Refused  bool // whether a write changed nothing and took no revision
	Err      string
	Unknown  bool // whether the error matches runtime.ErrOutcomeUnknown
}

func (w *Worker) Do(call Call, out *Outcome) error {
	ctx, cancel := context.WithTimeout(context.Background(), call.Timeout)
	defer cancel()
	do := w.doConditional
	if strings.HasPrefix(call.Key, orderedKey) {
		do = w.doOrdered
	}
	if err := do(ctx, call, out); err != nil {
		*out = Outcome{Err: err.Error(), Unknown: errors.Is(err, runtime.ErrOutcomeUnknown)}
	}
	return nil
}

func (w *Worker) doOrdered(ctx context.Context, call Call, out *Outcome) (err error) {
	switch call.Kind {
	case callPut:
		out.Value, err = w.ordered.Put(ctx, call.Key, call.Value)
	case callReplace:
		err = w.ordered.Replace(ctx, call.Key, call.Value, call.Current)
		if out.Replaced, out.Refused = err == nil, errors.Is(err, orderedmap.ErrDiffers); out.Refused {
			return nil
		}
	case callGet:
		err = w.ordered.Refresh(ctx)
		out.Value = w.ordered.Get(call.Key)
	case callLook:
		err = w.ordered.UpdateState(ctx, func(tx *orderedmap.MapTx) error {
			out.Value = tx.Get(call.Key)
			return nil
		})
	}
	return err
}

func (w *Worker) doConditional(ctx context.Context, call Call, out *Outcome) (err error) {
	switch call.Kind {
	case callPut:
		out.Value, _, err = w.m.Put(ctx, call.Key, call.Value)
	case callReplace:
		out.Replaced, err = w.m.ReplaceIfEqual(ctx, call.Key, call.Value, call.Current)
	case callGet:
		err = w.m.Refresh(ctx)
		out.Value, _ = w.m.Get(call.Key)
	case callLook:
		err = w.m.UpdateState(ctx, func(tx *sharedmap.MapTx[string, string]) error {
			out.Value, _ = tx.Get(call.Key)
			return nil
		})
	}
	return err
}

// A Summary identifies the current value of the map, or the sum of both.
type Summary struct {
	Revision uint64
	Entries  int
	Hash     string
}

func (w *Worker) Summarize(_ struct{}, s *Summary) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if *s, err = summarize(ctx, w.m); err == nil && w.ordered != nil {
		err = w.ordered.Refresh(ctx)
		all := w.ordered.All()
		s.Revision, s.Entries, s.Hash = s.Revision+w.ordered.Revision(), s.Entries+len(all), s.Hash+hashOf(all)
	}
	return err
}

func summarize(ctx context.Context, m *textMap) (Summary, error) {
	err := m.Refresh(ctx)
	all := m.All()
	return Summary{m.Revision(), len(all), hashOf(all)}, err
}

func hashOf(all map[string]string) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintln(hash, key, len(all[key]), all[key])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func summaryOf(t *testing.T, worker *rpc.Client) (s Summary) {
	t.Helper()
	must(t, worker.Call("Worker.Summarize", struct{}{}, &s))
	return s
}

func openMap(t *testing.T, url string) *textMap {
	t.Helper()
	m, err := sharedmap.Open[string, string](t.Context(), openStore(t, url), mapName, runtime.WithCompaction(runtime.Never()))
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}
