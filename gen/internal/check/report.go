package check

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A finding is a fault, whichever function reaches it.
type finding struct {
	pos     token.Pos
	what    string // what the code does: "reads the clock"
	fix     string
	warning bool
}

// A report gathers the diagnostics of one marked function.
type report struct {
	p           *source.Program
	role        string
	root        *source.Decl
	trace       *flow.Trace
	steps       []*reach.Step // see reached
	diagnostics []source.Diagnostic
}

// add reports f, which the root reaches through chain. It keeps one error for
// each position, since the first fix often settles the rest.
func (r *report) add(chain []types.Object, f finding) {
	if slices.ContainsFunc(r.diagnostics, func(d source.Diagnostic) bool {
		return d.Pos == f.pos && (f.warning || !d.Warning)
	}) {
		return
	}
	via := ""
	if len(chain) > 1 {
		names := make([]string, len(chain))
		for i, obj := range chain {
			names[i] = r.name(obj)
		}
		via = " (via " + strings.Join(names, " → ") + ")"
	}
	r.diagnostics = append(r.diagnostics, source.Diagnostic{
		Pos:     f.pos,
		Message: fmt.Sprintf("%s %s %s%s; %s", r.role, r.name(r.root.Obj), f.what, via, f.fix),
		Warning: f.warning,
	})
}

func (r *report) name(obj types.Object) string {
	if obj.Pkg() == r.root.Obj.Pkg() {
		return source.Member(obj)
	}
	return qualified(obj)
}

// qualified returns a name such as "big.Int.Add".
func qualified(obj types.Object) string { return obj.Pkg().Name() + "." + source.Member(obj) }

// addAt reports what happens at a site. One in a library is put at the user's call.
func (r *report) addAt(site flow.Site, what, fix string, warning bool) {
	r.addFrom(site.Own(r.p), site.Chain(), finding{site.Pos, what, fix, warning})
}

// addFrom is add for a finding that may lie in a library, which the user's code
// calls at own. One line of that code gets one warning at most.
func (r *report) addFrom(own token.Pos, chain []types.Object, f finding) {
	if own != f.pos {
		if f.warning && r.remarked(own) {
			return
		}
		f.pos, f.what = own, f.what+" in "+source.Where(r.p.Fset, f.pos)
	}
	r.add(chain, f)
}

// remarked reports whether the line of pos has a diagnostic.
func (r *report) remarked(pos token.Pos) bool {
	return slices.ContainsFunc(r.diagnostics, func(d source.Diagnostic) bool { return r.sameLine(d.Pos, pos) })
}

func (r *report) sameLine(a, b token.Pos) bool {
	x, y := r.p.Fset.Position(a), r.p.Fset.Position(b)
	return x.Filename == y.Filename && x.Line == y.Line
}
