package check

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Handout says whose memory a read gives to one of its callbacks. The callback must not
// keep or change the state's, and what it writes to any other must reach the read.
type Handout int

const (
	// Mixed is both kinds, or else the analysis cannot tell.
	Mixed Handout = iota
	// OnlyState is the state's memory and no other.
	OnlyState
	// NoState is memory that never leads to the state.
	NoState
)

// HandoutTo says what a read of a state in the package home gives to the callback that is
// its i'th parameter.
func HandoutTo(p *source.Program, home *types.Package, fn *types.Func, i int) Handout {
	d := p.Decl(fn)
	if d == nil {
		return Mixed
	}
	trace, unverified := flow.Of(p, d), p.Verified(home).Unverified
	if trace.Summarised || trace.Incomplete || trace.Unreliable || len(trace.Unread) > 0 {
		return Mixed
	}
	// Unverified code can be edited without a binary noticing. It could then store the state's
	// memory in what it is given, or return other memory than it does now.
	var mayLink, mayMake bool
	for entered := range trace.Entered {
		if hidesCalls(p, entered) {
			return Mixed
		}
		if entered != nil && unverified(entered.Obj) {
			mayLink, mayMake = true, mayMake || returnsMutable(entered.Obj.Type())
		}
	}

	// The walk takes a call of the callback for a write through it, which carries the arguments.
	isCallback := func(place *flow.Place) bool { return place.Root.Step == flow.Param && place.Root.Index == i }
	var given []*flow.Place
	for _, w := range trace.Writes {
		if !isCallback(w.Place) {
			continue
		}
		if slices.ContainsFunc(w.Chain(), unverified) {
			return Mixed
		}
		given = append(given, w.Carries...)
	}
	given = slices.DeleteFunc(given, isCallback)
	switch {
	case len(given) == 0, mayMake:
	case !slices.ContainsFunc(given, func(place *flow.Place) bool { return !place.InState() }):
		return OnlyState
	case !mayLink && !leadsToState(trace, given):
		return NoState
	}
	return Mixed
}

// leadsToState reports whether places are in the state, or refer to it at any time. A
// callback can keep what it is given, so a later write counts too.
func leadsToState(trace *flow.Trace, places []*flow.Place) bool {
	seen := map[*flow.Place]bool{}
	for queue := slices.Clone(places); len(queue) > 0; queue = queue[1:] {
		place := queue[0]
		if place.InState() {
			return true
		}
		if seen[place.Root] {
			continue
		}
		seen[place.Root] = true
		for _, w := range trace.Writes {
			if w.Place.Root == place.Root {
				queue = append(queue, w.Carries...)
			}
		}
	}
	return false
}

// hidesCalls reports whether d gives a function with mutable parameters to code that the
// walk does not follow, such as Regexp.ReplaceAllFunc, which may call it on memory of its own.
func hidesCalls(p *source.Program, d *source.Decl) bool {
	if d == nil {
		return false
	}
	for name, call := range callsIn(d) {
		fn, _ := typeutil.Callee(d.Info, call).(*types.Func)
		if fn == nil || p.Owns(fn) || p.InLibrary(fn) || followed.MatchString(name) {
			continue
		}
		if slices.ContainsFunc(source.TypesOf(d.Info, call.Args), takesMutable) {
			return true
		}
	}
	return false
}

// followed matches the standard functions whose calls of a function the walk knows.
var followed = regexp.MustCompile(`^(slices\.(Sort.*|Collect|AppendSeq|ContainsFunc|DeleteFunc)|maps\.(Collect|Insert|DeleteFunc))$`)

func takesMutable(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && anyMutable(sig.Params())
}

func returnsMutable(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && anyMutable(sig.Results())
}

// anyMutable reports whether one of vars is neither of a basic type nor an error.
func anyMutable(vars *types.Tuple) bool {
	return slices.ContainsFunc(source.TupleTypes(vars), func(t types.Type) bool { return !source.Is(t, types.IsConstType) && !source.IsError(t) })
}
