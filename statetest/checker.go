package statetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/invoke"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	stepsPerRun = 40
	// maxGrowth ends a run whose state has grown by so many bytes, as one that doubles soon does.
	maxGrowth = 256 << 10
)

// A checker is one call of [Check].
type checker struct {
	options
	rand  *rand.Rand
	trail trail
	// open passes on the user's initial state, unless it is given a pointer to another.
	open func(ctx context.Context, store segment.Store, state reflect.Value, opts ...runtime.Option) (runtime.Handle, error)

	// subject is a handle that takes no calls. It serves to describe and decode.
	subject *invoke.Target
	initial render.Value
	source  *source

	mutators, reads []*invoke.Method
	given           []invoke.Call
	succeeded       map[*invoke.Method]bool
	// changed has the stored names of the state's fields that some call has changed.
	changed map[string]bool
}

// A report is the result of a check.
type report struct {
	failure string
	notes   []string
}

func (c *checker) check(ctx context.Context) report {
	var log errorLog
	h, err := c.open(ctx, memory.New(), reflect.Value{}, runtime.Manual(), log.option())
	if err != nil {
		return report{failure: err.Error()}
	}
	c.subject = invoke.Of(h)
	defer c.subject.Close()
	if err := errors.Join(log.first(), c.prepare()); err != nil {
		return report{failure: "statetest: " + err.Error()}
	}

	for run := range c.runs {
		var s script
		if run >= c.runs/2 && run%2 == 0 {
			s.initial = c.fillInitial()
		}
		if s, fault := c.explore(ctx, s); fault != nil {
			s, fault = c.shrink(ctx, s, fault)
			return report{failure: c.describe(fault, c.lines(s))}
		}
	}
	return report{notes: c.untried()}
}

// untried says what the runs did not get to test.
func (c *checker) untried() (notes []string) {
	for _, m := range c.subject.Methods {
		if m.Update != "" && !c.succeeded[m] {
			notes = append(notes, fmt.Sprintf("no call of %s succeeded; give it arguments with statetest.Values or statetest.Calls", m.Name))
		}
	}
	for _, v := range c.values {
		if !c.source.needed(v) {
			notes = append(notes, fmt.Sprintf("the Values of type %s were not tried, since no argument had exactly that type", v.Type()))
		}
	}
	return slices.Compact(notes)
}

func (c *checker) prepare() error {
	if c.runs < 1 {
		return fmt.Errorf("the number of runs is %d; it needs at least 1", c.runs)
	}
	initial, err := c.subject.Encoded()
	if err != nil {
		return err
	}
	c.initial, c.source = c.subject.Value(initial), newSource(c.rand, c.subject.Program)
	c.succeeded, c.changed = map[*invoke.Method]bool{}, map[string]bool{}
	for _, m := range c.subject.Methods {
		if m.Update != "" {
			c.mutators = append(c.mutators, m)
		} else if m.Unusable == nil {
			c.reads = append(c.reads, m)
		}
	}
	for _, v := range c.values {
		if err := c.source.give(v); err != nil {
			return fmt.Errorf("one of the Values: %w", err)
		}
	}
	for _, u := range c.updates {
		call, err := c.callOf(u)
		if err != nil {
			return fmt.Errorf("one of the Calls: %w", err)
		}
		c.given = append(c.given, call)
	}
	return nil
}

func (c *checker) callOf(u inspect.Update) (invoke.Call, error) {
	args, err := c.subject.Encode(u)
	if err != nil {
		return invoke.Call{}, err
	}
	i := slices.IndexFunc(c.mutators, func(m *invoke.Method) bool { return m.Update == u.UpdateID() })
	if i < 0 {
		return invoke.Call{}, fmt.Errorf("%s is retired", u.UpdateID())
	}
	call, in := invoke.Call{Method: c.mutators[i]}, cbor.NewReader(args)
	for range in.Array() {
		call.Args = append(call.Args, in.Raw())
	}
	return call, nil
}

// explore adds random steps to a script as it runs, and stops at a fault.
func (c *checker) explore(ctx context.Context, s script) (script, error) {
	w, err := c.newWorld(ctx, s.initial)
	if err != nil {
		return s, err
	}
	defer w.close()
	c.source.forget()
	c.source.remember(w.expected)

	for len(s.steps) < stepsPerRun && len(w.expected.Data) < len(c.initial.Data)+maxGrowth {
		step, before := c.randomStep(), w.expected
		s.steps = append(s.steps, step)
		if err := w.take(ctx, step); err != nil {
			return s, err
		}
		if step.action == call && w.last.Err == nil {
			c.succeeded[step.calls[0].Method] = true
			c.source.rememberResults(w.last.Results)
		}
		if !bytes.Equal(before.Data, w.expected.Data) {
			c.noteChanges(before, w.expected)
		}
	}
	return s, w.finish(ctx)
}

func (c *checker) noteChanges(before, after render.Value) {
	old, _ := before.Parts()
	now, _ := after.Parts()
	for i, field := range now {
		if !bytes.Equal(field.Data, old[i].Data) {
			c.changed[string(field.Key.Data)] = true
			c.source.remember(field.Value)
		}
	}
}

func (c *checker) randomStep() step {
	s := step{handle: c.rand.IntN(handles)}
	switch n := c.rand.IntN(100); {
	case n < 6:
		s.action = compact
	case n < 14:
		s.action = reopen
	case n < 18:
		s.action = refresh
	case n < 22:
		s.action, s.pause = sleep, pick(c.rand, time.Second, time.Minute, time.Hour, 25*time.Hour)
	case n < 28:
		s.action, s.calls = abandon, c.randomCalls(c.mutators, 1+c.rand.IntN(2))
	case n < 34:
		s.action, s.calls = transact, c.randomCalls(c.mutators, 2)
	case n < 50 && len(c.reads) > 0:
		s.action, s.calls = read, c.randomCalls(c.reads, 1)
	case n >= 90 && len(c.given) > 0:
		s.action, s.calls = call, []invoke.Call{pick(c.rand, c.given...)}
	default:
		s.action, s.calls = call, c.randomCalls(c.mutators, 1)
	}
	if s.action >= call && len(s.calls) == 0 {
		s.action = refresh
	}
	return s
}

// randomCalls returns up to n calls. It leaves out those whose arguments do not
// decode, as when a type's own methods refuse them.
func (c *checker) randomCalls(methods []*invoke.Method, n int) (calls []invoke.Call) {
	for tries := 0; len(methods) > 0 && len(calls) < n && tries < 10; tries++ {
		call := invoke.Call{Method: pick(c.rand, methods...)}
		for _, p := range call.Params {
			call.Args = append(call.Args, c.source.value(nil, p.Type, 0))
		}
		if _, err := c.subject.Arguments(call); err == nil {
			calls = append(calls, call)
		}
	}
	return calls
}

// fillInitial returns the initial state with random values in its empty fields that
// no call has changed, or nil if there are none. Only the initial state can set such
// a field, and left empty it would hide the code that depends on it.
func (c *checker) fillInitial() inspect.Plain {
	fields, _ := c.initial.Parts()
	data := cbor.AppendMap(nil, len(fields))
	for _, field := range fields {
		data = append(data, field.Key.Data...)
		if parts, _ := field.Parts(); len(parts) == 0 && isCollection(field.Type) && !c.changed[string(field.Key.Data)] {
			data = c.source.collection(data, field.Type, 2+c.rand.IntN(5), 0)
		} else {
			data = append(data, field.Data...)
		}
	}
	state, err := c.subject.Copy()
	if err == nil {
		state, err = state.Decode(data)
	}
	if err != nil || bytes.Equal(data, c.initial.Data) {
		return nil
	}
	return state
}

// replay runs a script. If there is a fault, it cuts off the steps after it.
func (c *checker) replay(ctx context.Context, s script) (script, error) {
	w, err := c.newWorld(ctx, s.initial)
	if err != nil {
		return script{initial: s.initial}, err
	}
	defer w.close()
	for i, step := range s.steps {
		if err := w.take(ctx, step); err != nil {
			return script{s.initial, s.steps[:i+1]}, err
		}
	}
	return s, w.finish(ctx)
}

// shrink removes steps for as long as there is still a fault.
func (c *checker) shrink(ctx context.Context, s script, fault error) (script, error) {
	adopt := func(candidate script) bool {
		for range 3 { // A fault of a mutator that is not replayable may not show every time.
			if shorter, err := c.replay(ctx, candidate); err != nil {
				s, fault = shorter, err
				return true
			}
		}
		return false
	}
	if s.initial != nil {
		adopt(script{steps: s.steps})
	}
	for _, n := range []int{8, 4, 2, 1, 1} {
		for i := 0; i < len(s.steps); {
			if !adopt(script{s.initial, slices.Concat(s.steps[:i], s.steps[min(i+n, len(s.steps)):])}) {
				i += n
			}
		}
	}
	return s, fault
}

// lines returns the text of a script.
func (c *checker) lines(s script) (lines []string) {
	if s.initial != nil {
		data, _ := s.initial.Encoded() // it was made by decoding
		lines = append(lines, "the initial state is "+c.subject.Value(data).Text(render.Line))
	}
	for _, step := range s.steps {
		lines = append(lines, step.String())
	}
	return lines
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
