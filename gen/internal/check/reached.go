package check

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Reached returns the user's code that a marked function can run, and the code that
// fills in the package variables which that uses.
func Reached(p *source.Program, root *source.Decl) []*reach.Step {
	return source.Memo(p, root, func() []*reach.Step {
		var stored []types.Type
		for _, cases := range p.Cases {
			stored = append(stored, cases.Types...)
		}
		inits := func(d *source.Decl) []*source.Decl { return flow.Initialisers(p, d) }
		return reach.From(p, root, reach.Options{Also: inits, Boxed: stored})
	})
}

// hazards judges all that the root can reach.
func (r *report) hazards() {
	generic := r.root.Obj.(*types.Func).Signature().RecvTypeParams().Len() > 0
	for param := range r.root.Obj.(*types.Func).Signature().Params().Variables() {
		if source.TypeName(param.Type()) == "context.Context" {
			r.doubt(nil, finding{param.Pos(), callersOwn.what, callersOwn.fix})
		}
	}
	steps := Reached(r.p, r.root)
	// Unless the code reads it, the text of an error goes only to the caller.
	readsErrors := slices.ContainsFunc(steps, func(step *reach.Step) bool { return scanOf(r.p, step.Decl).readsErrors })
	for _, step := range steps {
		found := scanOf(r.p, step.Decl)
		for _, s := range found.sightings {
			switch {
			case s.kind == typeArgument && !generic, s.inError && !readsErrors:
			case s.kind.irreversible && !r.waived(step) && !runsAtStart(step):
				r.refuse(step.Chain(), s.finding)
			default:
				r.doubt(step.Chain(), s.finding)
			}
		}
		r.Imports = append(r.Imports, found.imports...)
		// Initialisers run before the mutator, and some functions are only named.
		if r.Doubt == "" && !r.trace.Entered[step.Decl] {
			r.orderFaults(step.From.Chain(), flow.Of(r.p, step.Decl))
		}
	}
}

// unverified doubts code that a binary cannot compare with what syncgen saw.
func (r *report) unverified() {
	for _, step := range Reached(r.p, r.root) {
		r.unverifiedIn(step)
	}
}

func (r *report) unverifiedIn(step *reach.Step) {
	const fix = "move that code to a plain file of the state's package"
	if isSentinel(step.Decl.Obj) {
		return
	}
	for _, use := range scanOf(r.p, step.Decl).declared {
		if use.obj.Pkg() != r.root.Obj.Pkg() {
			r.doubt(step.Chain(), finding{use.pos, "uses " + qualified(use.obj) + ", whose source a binary cannot verify", fix})
		} else if why := r.p.Unembeddable(use.obj.Pos()); why != "" {
			r.doubt(step.Chain(), finding{use.pos, "uses " + r.name(use.obj) + ", whose file " + why, fix})
		} else if _, isVar := use.obj.(*types.Var); isVar && holdsFuncs(use.obj.Type()) {
			r.doubt(step.Chain(), finding{use.pos, "calls a function in the package variable " + use.obj.Name(), "declare it with func"})
		} else if setByTheBuild(r.p.Decl(use.obj)) {
			r.doubt(step.Chain(), finding{use.pos, "uses the package variable " + use.obj.Name() + ", which //go:embed or -ldflags -X can set", "declare it with const, or pass it"})
		}
	}
	if pos := step.Decl.Obj.Pos(); step.Decl.Obj.Pkg() != r.root.Obj.Pkg() {
		r.doubt(step.Chain(), finding{pos, "runs another package's code, whose source a binary cannot verify", fix})
	} else if why := r.p.Unembeddable(pos); why != "" {
		r.doubt(step.Chain(), finding{pos, "runs code in a file that " + why, fix})
	}
}

// setByTheBuild reports whether two binaries of the same source can have different values in
// a package variable. d may be nil.
func setByTheBuild(d *source.Decl) bool {
	if d == nil {
		return false
	}
	v, isVar := d.Obj.(*types.Var)
	if !isVar {
		return false
	}
	t := v.Type()
	if d.Value != nil {
		return types.Identical(t, types.Typ[types.String]) && d.Info.Types[d.Value].Value != nil
	}
	if list, ok := t.Underlying().(*types.Slice); ok {
		return types.Identical(list.Elem().Underlying(), types.Typ[types.Byte])
	}
	return source.Is(t, types.IsString) || source.TypeName(t) == "embed.FS"
}

// waived reports whether every way from the root to a step is under //syncgen:allow.
func (r *report) waived(step *reach.Step) bool {
	type unwaived struct{ *source.Decl }
	steps := source.Memo(r.p, unwaived{r.root}, func() []*reach.Step {
		return reach.From(r.p, r.root, reach.Options{Skip: r.p.Waived, Cases: r.p.Cases})
	})
	return !slices.ContainsFunc(steps, func(s *reach.Step) bool { return s.Decl == step.Decl })
}

// runsAtStart reports whether a step only initialises a package variable, and so has
// run before any call.
func runsAtStart(step *reach.Step) bool {
	for ; step != nil; step = step.From {
		if d := step.Decl; d.IsInit() || d.Func == nil && !holdsFuncs(d.Obj.Type()) {
			return true
		}
	}
	return false
}

// holdsFuncs reports whether t is a function, or a table of functions.
func holdsFuncs(t types.Type) bool {
	if table, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		t = table.Elem()
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}
