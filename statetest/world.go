package statetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/invoke"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime"
)

// A world is one run: several handles on one store, beside the plain struct. Its
// methods return the first fault that they find.
type world struct {
	checker *checker
	initial reflect.Value // invalid for the user's own
	store   *memory.Store
	log     errorLog
	handles [handles]*invoke.Target

	// plain takes only the calls that succeed, so it is never rolled back. After calls that
	// are not replayable it is a copy of their handle's state.
	plain    inspect.Plain
	expected render.Value // what plain holds
	revision uint64
	last     invoke.Outcome // of the latest call on a handle
}

func (c *checker) newWorld(ctx context.Context, initial inspect.Plain) (w *world, err error) {
	c.trail.restart(c.lines(script{initial: initial})...)
	w = &world{checker: c, store: memory.New()}
	if initial != nil {
		w.initial = initial.Pointer()
	}
	for i := 0; i < handles && err == nil; i++ {
		err = w.open(ctx, i)
	}
	if err == nil {
		w.plain, err = w.handles[0].Copy()
	}
	if err == nil {
		err = w.encodePlain()
	}
	if err != nil {
		w.close()
	}
	return w, err
}

func (w *world) open(ctx context.Context, i int) error {
	h, err := w.checker.open(ctx, w.store, w.initial, w.log.option(), runtime.Manual(), runtime.WithCompaction(runtime.Never()))
	if err != nil {
		return fmt.Errorf("the state does not open: %w", err)
	}
	w.handles[i] = w.checker.subject.Another(h)
	return nil
}

func (w *world) close() {
	for _, h := range w.handles {
		if h != nil {
			_ = h.Close() // the run has its result
		}
	}
}

// patience is far longer than a handle waits for another.
const patience = time.Hour

// take takes a step, and checks the handle that took it.
func (w *world) take(ctx context.Context, s step) error {
	if err := w.checker.trail.add(s.String()); err != nil {
		return err
	}
	if s.action == sleep {
		time.Sleep(s.pause)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var err error
	switch h := w.handles[s.handle]; s.action {
	case refresh:
		err = h.Refresh(ctx)
	case compact:
		err = errors.Join(h.Refresh(ctx), h.Compact(ctx))
	case reopen:
		err = errors.Join(h.Close(), w.open(ctx, s.handle))
	case call:
		err = w.call(ctx, s)
	case read:
		err = w.read(ctx, s)
	case transact, abandon:
		err = w.transact(ctx, s)
	}
	synctest.Wait()
	if err == nil {
		err = w.compare(s.handle)
	}
	if err == nil && s.writes() {
		err = w.comparePatched(ctx, s.handle)
	}
	return errors.Join(err, w.log.first())
}

// finish checks what every handle has come to, and what a new one makes of the log.
func (w *world) finish(ctx context.Context) error {
	for _, s := range []step{{handle: 0}, {handle: 1}, {handle: 2}, {action: reopen}, {action: compact, handle: 1}, {action: reopen, handle: 2}} {
		if err := w.take(ctx, s); err != nil {
			return fmt.Errorf("in the end, after %s: %w", s, err)
		}
	}
	return nil
}

// compare checks a handle's copy, if it has caught up.
func (w *world) compare(i int) error {
	h, name := w.handles[i], handleName(i)
	switch {
	case h.Err() != nil:
		return fmt.Errorf("%s has failed: %w", name, h.Err())
	case h.Stats().Divergences > 0:
		return fmt.Errorf("%s has found its copy to be wrong", name)
	case h.Revision() < w.revision:
		return nil
	case h.Revision() > w.revision:
		return fmt.Errorf("%s is at revision %d after %d updates", name, h.Revision(), w.revision)
	}
	data, err := h.Encoded()
	if err != nil {
		return fmt.Errorf("the copy of %s cannot be stored: %w", name, err)
	}
	return w.difference(data, "the copy of "+name, "the plain struct")
}

// comparePatched checks that a handle's patches and rollbacks have covered all that its
// mutators wrote. The handle does so itself after each write, but only while the state is small.
func (w *world) comparePatched(ctx context.Context, i int) error {
	data, err := w.handles[i].Working(ctx)
	if err != nil {
		return err
	}
	return w.difference(data, "the copy on which "+handleName(i)+" runs its calls", "the log")
}

// difference describes the first place at which a state differs from the expected one.
func (w *world) difference(state []byte, whose, expected string) error {
	for d := range render.Diff(w.expected, w.checker.subject.Value(state)) {
		return fmt.Errorf("%s is %s in %s, but %s in %s", d.Path, describeValue(d.New), whose, describeValue(d.Old), expected)
	}
	return nil
}

func describeValue(v *render.Value) string {
	if v == nil {
		return "absent"
	}
	return render.Shorten(v.Text(render.Line), 200)
}

func (w *world) encodePlain() error {
	data, err := w.plain.Encoded()
	if err != nil {
		return fmt.Errorf("the plain struct cannot be stored: %w", err)
	}
	w.expected = w.checker.subject.Value(data)
	return nil
}

// rehearse makes calls on a copy of a state until one fails, and returns the last outcome.
func (w *world) rehearse(state inspect.Plain, calls []invoke.Call) invoke.Outcome {
	state, err := state.Copy()
	if err != nil {
		return invoke.Outcome{Err: err}
	}
	return w.perform(state, calls)
}

// perform makes calls on a state until one fails. On the memory backend a call takes
// no time after it is stamped, so the clock still shows the stamp's time.
func (w *world) perform(state inspect.Plain, calls []invoke.Call) (out invoke.Outcome) {
	for i := 0; i < len(calls) && out.Err == nil; i++ {
		at := runtime.Stamp{Time: time.Now().UTC(), Revision: w.revision + uint64(i) + 1}
		out = w.checker.subject.CallPlain(state, calls[i], at)
	}
	return out
}

// replayable reports whether a step's calls do the same wherever they are made.
func (w *world) replayable(s step) bool {
	return !slices.ContainsFunc(s.calls, func(c invoke.Call) bool { return !slices.Contains(w.checker.subject.Replayable, c.Update) })
}

// adopt has the plain struct take what a handle has made of calls that are not replayable.
// Running them again would prove nothing.
func (w *world) adopt(s step, got error) (err error) {
	_, fromRuntime := errors.AsType[inspect.RuntimeError](got)
	_, panicked := errors.AsType[*runtime.PanicError](got)
	switch {
	case fromRuntime && !panicked:
		return fmt.Errorf("%s fails on the handle: %w", s, got)
	case got != nil:
		return nil //nolint:nilerr // A refusal is no fault.
	}
	if w.plain, err = w.handles[s.handle].Copy(); err != nil {
		return err
	}
	return w.encodePlain()
}

// follow makes on the plain struct the calls that a handle has just made, and
// returns the outcome there.
func (w *world) follow(s step, got error) (want invoke.Outcome, err error) {
	if got != nil {
		want = w.rehearse(w.plain, s.calls)
	} else {
		want = w.perform(w.plain, s.calls)
	}
	switch {
	case got != nil && want.Err == nil:
		return want, fmt.Errorf("%s succeeds on the plain struct, but fails on the handle: %w", s, got)
	case got == nil && want.Err != nil:
		return want, fmt.Errorf("%s succeeds on the handle, but fails on the plain struct: %w", s, want.Err)
	case got != nil:
		return want, nil //nolint:nilerr // a call that fails everywhere is no fault
	}
	return want, w.encodePlain()
}

func (w *world) call(ctx context.Context, s step) error {
	before, err := w.plain.Copy()
	if err != nil {
		return fmt.Errorf("the plain struct cannot be copied: %w", err)
	}
	w.last = w.handles[s.handle].Call(ctx, s.calls[0])
	if w.last.Err == nil {
		defer func() { w.revision++ }()
	}
	if !w.replayable(s) {
		return w.adopt(s, w.last.Err)
	}
	want, err := w.follow(s, w.last.Err)
	if err != nil || w.last.Err != nil {
		return err
	}
	return w.sameResults(s, w.last, want, func() invoke.Outcome { return w.rehearse(before, s.calls) })
}

var errAbandoned = errors.New("abandoned")

func (w *world) transact(ctx context.Context, s step) error {
	h := w.handles[s.handle]
	updates := make([]inspect.Update, len(s.calls))
	for i, c := range s.calls {
		var err error
		if updates[i], err = h.Update(c); err != nil {
			return err
		}
	}
	if s.action == abandon {
		_ = h.Transact(ctx, updates, errAbandoned) // The comparisons show whether it has left a trace.
		return nil
	}
	got := h.Transact(ctx, updates, nil)
	if got == nil {
		defer func() { w.revision += uint64(len(updates)) }()
	}
	if !w.replayable(s) {
		return w.adopt(s, got)
	}
	_, err := w.follow(s, got)
	return err
}

func (w *world) read(ctx context.Context, s step) error {
	h := w.handles[s.handle]
	if err := h.Refresh(ctx); err != nil {
		return err
	}
	before, err := w.plain.Copy()
	if err != nil {
		return fmt.Errorf("the plain struct cannot be copied: %w", err)
	}
	stored, got, want := w.expected, h.Call(ctx, s.calls[0]), w.rehearse(before, s.calls)
	if want.Err == nil { // a panic could leave a mutex held
		want = w.perform(w.plain, s.calls)
	}
	if err := w.encodePlain(); err != nil {
		return err
	}
	for d := range render.Diff(stored, w.expected) {
		return fmt.Errorf("the read %s changes %s", s.calls[0], d.Path)
	}
	return w.sameResults(s, got, want, func() invoke.Outcome { return w.rehearse(before, s.calls) })
}

// sameResults compares the outcome on a handle with that on the plain struct. Results
// may depend on a map's order, so they count only if calling again does not vary them.
func (w *world) sameResults(s step, got, want invoke.Outcome, again func() invoke.Outcome) error {
	text := func(out invoke.Outcome) string { return w.describeOutcome(s.calls[0], out) }
	if text(got) == text(want) {
		return nil
	}
	// Two entries of a map change places in one loop out of eight.
	first := text(again())
	for range 200 {
		if text(again()) != first {
			return nil
		}
	}
	return fmt.Errorf("%s gives %s on %s, but %s on the plain struct",
		s.calls[0], render.Shorten(text(got), 400), handleName(s.handle), render.Shorten(text(want), 400))
}

// describeOutcome leaves out the text of an error, and results that cannot be stored.
func (w *world) describeOutcome(c invoke.Call, out invoke.Outcome) string {
	if out.Err != nil {
		return "an error"
	}
	var texts []string
	add := func(label string, v reflect.Value) {
		if stored, err := w.checker.subject.Program.ValueOf(v); err == nil {
			texts = append(texts, label+stored.Text(render.Exact))
		}
	}
	for _, result := range out.Results {
		add("", result)
	}
	for i, arg := range out.Args {
		if c.Update == "" && arg.Kind() == reflect.Pointer {
			add("*"+c.Params[i].Name+" = ", arg)
		}
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
