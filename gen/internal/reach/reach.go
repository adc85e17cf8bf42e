// Package reach finds the code that a function can run.
//
// To name a function counts as calling it, which covers function values, method
// values and tables of functions without following them. A method of an
// interface or constraint stands for that method of each type which the reached
// code puts into an interface or gives as a type argument.
package reach

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Step is a declaration that is reached, and a shortest way to it.
type Step struct {
	Decl *source.Decl
	// From is the step whose code leads here, or nil for the root.
	From *Step
	// Pos is where From's code does so.
	Pos token.Pos
}

// Chain returns the declarations from the root to s.
func (s *Step) Chain() []types.Object {
	var chain []types.Object
	for ; s != nil; s = s.From {
		chain = append(chain, s.Decl.Obj)
	}
	slices.Reverse(chain)
	return chain
}

// Options adjust a walk.
type Options struct {
	// Skip, if set, says which code to disregard.
	Skip func(token.Pos) bool
	// Also, if set, gives further declarations that one depends on.
	Also func(*source.Decl) []*source.Decl
	// Enter, if set, says which members of libraries to go into.
	Enter func(types.Object) bool
	// Cases are the sets of types that an interface can hold from the start.
	Cases []source.Cases
	// Boxed are types that any interface can hold from the start.
	Boxed []types.Type
}

// From returns root and the functions and package variables that it reaches,
// each once. The order depends on the reached code alone, not on its names or
// on where it is declared.
func From(p *source.Program, root *source.Decl, opts Options) []*Step {
	w := &walk{p: p, opts: opts, seen: map[*source.Decl]bool{}}
	w.boxed = slices.Clone(opts.Boxed)
	w.add(root, origin{})
	for i := 0; i < len(w.steps); i++ { //nolint:intrange // the list grows
		w.expand(w.steps[i])
	}
	return w.steps
}

type walk struct {
	p     *source.Program
	opts  Options
	seen  map[*source.Decl]bool
	steps []*Step
	boxed []types.Type
	open  []openCall
}

// An openCall is a dynamic call, which types found later may still answer.
type openCall struct {
	source.Dispatch
	from origin
}

// An origin is the place in a step's code that leads further.
type origin struct {
	step *Step
	pos  token.Pos
}

// find returns the declaration of obj, if the walk is to go there.
func (w *walk) find(obj types.Object) *source.Decl {
	if w.p.InLibrary(obj) && w.opts.Enter != nil && w.opts.Enter(obj) {
		return w.p.Source(obj)
	}
	return w.p.Decl(obj)
}

func (w *walk) add(d *source.Decl, from origin) {
	if d != nil && !w.seen[d] {
		w.seen[d] = true
		w.steps = append(w.steps, &Step{d, from.step, from.pos})
	}
}

func (w *walk) expand(step *Step) {
	for _, e := range edgesOf(w.p, step.Decl) {
		switch {
		case e.boxed != nil: // even waived code can hand a value on
			w.box(e.boxed)
		case w.opts.Skip != nil && w.opts.Skip(e.pos):
		case e.named != nil:
			w.add(w.find(e.named), origin{step, e.pos})
		default:
			w.call(e.call, origin{step, e.pos})
		}
	}
	if w.opts.Also != nil {
		for _, d := range w.opts.Also(step.Decl) {
			w.add(d, origin{step, step.Decl.Obj.Pos()})
		}
	}
}

func (w *walk) box(t types.Type) {
	if slices.Contains(w.boxed, t) {
		return
	}
	w.boxed = append(w.boxed, t)
	for _, call := range w.open {
		w.run(call.Method(t), call.from)
	}
}

func (w *walk) call(d source.Dispatch, from origin) {
	if !d.Dynamic() {
		w.run(d.Method(d.On), from)
		return
	}
	if slices.ContainsFunc(w.open, func(c openCall) bool { return c.Dispatch == d }) {
		return
	}
	w.open = append(w.open, openCall{d, from})
	for _, t := range w.boxed {
		w.run(d.Method(t), from)
	}
	if iface := source.Named(d.On); iface != nil && w.opts.Enter != nil {
		for _, t := range w.p.TypesBeside(iface.Obj()) { // a library's value can hold its own types
			w.run(d.Method(t), from)
		}
	}
	for _, cases := range w.opts.Cases {
		if types.Implements(cases.Interface, d.On.Underlying().(*types.Interface)) && d.Method(cases.Interface) != nil {
			for _, t := range cases.Types {
				w.run(d.Method(t), from)
			}
		}
	}
}

func (w *walk) run(method *types.Func, from origin) {
	if method == nil {
		return
	}
	if d, ok := source.Abstract(method); ok { // promoted from an embedded interface
		w.call(d, from)
		return
	}
	w.add(w.find(method), from)
}
