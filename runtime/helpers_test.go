package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const name = "scope/bank"

var (
	quiet      = runtime.WithLogger(slog.New(slog.DiscardHandler))
	never      = runtime.WithCompaction(runtime.Never())
	errNetwork = errors.New("connection reset")
)

// bubble runs a test under a fake clock, which also fails it if a goroutine leaks.
func bubble(t *testing.T, test func(t *testing.T, store *memory.Store)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, memory.New()) })
}

func openBank(t testing.TB, store segment.Store, opts ...runtime.Option) *bank.SharedBank {
	t.Helper()
	b, err := bank.OpenBank(t.Context(), store, name, bank.Bank{}, append([]runtime.Option{quiet}, opts...)...)
	ok(t, err)
	t.Cleanup(func() { ok(t, b.Close()) })
	return b
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// is checks that err matches target and mentions the given words.
func is(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	mentions(t, err, words...)
}

func mentions(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("error %v does not mention %q", err, word)
		}
	}
}

// definite checks that err matches target and promises that nothing happened.
func definite(t testing.TB, err, target error) {
	t.Helper()
	is(t, err, target)
	if errors.Is(err, runtime.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want a definite failure", err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// deposit adds n to account 0 and returns its balance.
func deposit(t testing.TB, b *bank.SharedBank, n int) int {
	t.Helper()
	balance, err := b.Deposit(t.Context(), 0, 0, n)
	ok(t, err)
	return balance
}

// stored returns the balance of account 0 as a new opener finds it.
func stored(t testing.TB, store segment.Store) int {
	t.Helper()
	return openBank(t, store, runtime.ReadOnly()).Balance(0)
}

type result struct {
	value int
	err   error
}

// start runs a call on another goroutine until it blocks or returns.
func start(call func() (int, error)) <-chan result {
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	synctest.Wait()
	return done
}

func startDeposit(ctx context.Context, b *bank.SharedBank, n int) <-chan result {
	return start(func() (int, error) { return b.Deposit(ctx, 0, 0, n) })
}

func rawLog(t testing.TB, store segment.Store) segment.Segment {
	t.Helper()
	seg, err := store.Open(t.Context(), name)
	ok(t, err)
	return seg
}

// records returns what the log holds now.
func records(t testing.TB, store segment.Store) []journal.Record {
	t.Helper()
	var all []journal.Record
	for stored, err := range rawLog(t, store).Read(t.Context(), 0) {
		ok(t, err)
		r, err := journal.Parse(stored)
		ok(t, err)
		all = append(all, r)
	}
	return all
}

func count(t testing.TB, store segment.Store, kind journal.Kind) (n int) {
	t.Helper()
	for _, r := range records(t, store) {
		if r.Kind == kind {
			n++
		}
	}
	return n
}

func kindOf(data []byte) journal.Kind {
	r, _ := journal.Parse(segment.Record{Data: data})
	return r.Kind
}

// A gate holds each append of one kind until it is let through.
type gate struct {
	faulty.Store
	pass chan struct{}
}

func newGate(store segment.Store, kind journal.Kind) *gate {
	g := &gate{faulty.Store{Store: store}, make(chan struct{})}
	g.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		if kindOf(data) == kind {
			select {
			case <-g.pass:
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		return seg.Append(ctx, after, data)
	}
	return g
}

func (g *gate) step() { g.pass <- struct{}{}; synctest.Wait() }
func (g *gate) open() { close(g.pass); synctest.Wait() }

// A diary collects a handle's log messages.
type diary struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (d *diary) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.Write(p)
}

func (d *diary) option() runtime.Option {
	return runtime.WithLogger(slog.New(slog.NewTextHandler(d, nil)))
}

func (d *diary) count(text string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Count(d.text.String(), text)
}

// expiring returns a context that ends after d.
func expiring(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// A reader is a hook for [faulty.Store.OnRead].
type reader = func(context.Context, segment.Segment, segment.Position) iter.Seq2[segment.Record, error]

// failingReads fails the reads for which fail gives an error.
func failingReads(fail func(ctx context.Context, after segment.Position) error) reader {
	return func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
		if err := fail(ctx, after); err != nil {
			return func(yield func(segment.Record, error) bool) { yield(segment.Record{}, err) }
		}
		return seg.Read(ctx, after)
	}
}

// checked returns a store that asks check before each append, read and tail.
func checked(store segment.Store, check func(context.Context) error) *faulty.Store {
	return &faulty.Store{
		Store:  store,
		OnRead: failingReads(func(ctx context.Context, _ segment.Position) error { return check(ctx) }),
		OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
			if err := check(ctx); err != nil {
				return 0, err
			}
			return seg.Append(ctx, after, data)
		},
		OnTail: func(ctx context.Context, seg segment.Segment) (segment.Position, error) {
			if err := check(ctx); err != nil {
				return 0, err
			}
			return seg.Tail(ctx)
		},
	}
}
