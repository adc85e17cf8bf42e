package check

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A finding is something that code does, whichever marked function reaches it.
type finding struct {
	pos  token.Pos
	what string // "reads the clock"
	fix  string
}

// A report gathers the verdict on one marked function.
type report struct {
	Verdict
	p     *source.Program
	role  string
	root  *source.Decl
	trace *flow.Trace
}

// refuse reports f, which the root reaches through chain, as a fault.
func (r *report) refuse(chain []types.Object, f finding) { r.diagnose(chain, f, false) }

// warn is refuse for what is only likely, and which nothing at run time would catch.
func (r *report) warn(chain []types.Object, f finding) { r.diagnose(chain, f, true) }

// diagnose keeps one fault for each position, since the first fix often settles the rest.
func (r *report) diagnose(chain []types.Object, f finding, warning bool) {
	if slices.ContainsFunc(r.Diagnostics, func(d source.Diagnostic) bool { return d.Pos == f.pos && (warning || !d.Warning) }) {
		return
	}
	r.Diagnostics = append(r.Diagnostics, source.Diagnostic{
		Pos:     f.pos,
		Message: fmt.Sprintf("%s %s %s%s; %s", r.role, r.name(r.root.Obj), f.what, r.via(chain), f.fix),
		Warning: warning,
	})
}

// doubt notes why the root may not be deterministic. The first reason is enough.
func (r *report) doubt(chain []types.Object, f finding) {
	if r.Doubt == "" {
		r.Doubt = fmt.Sprintf("%s %s, at %s%s; %s", r.name(r.root.Obj), f.what, source.Where(r.p.Fset, f.pos), r.via(chain), f.fix)
	}
}

// at returns the finding for a site, and the calls that lead to it. One in a library
// is put at the user's call.
func (r *report) at(site flow.Site, what, fix string) ([]types.Object, finding) {
	own := site.Own(r.p)
	if own != site.Pos {
		what += " in " + source.Where(r.p.Fset, site.Pos)
	}
	return site.Chain(), finding{own, what, fix}
}

func (r *report) via(chain []types.Object) string {
	if len(chain) < 2 {
		return ""
	}
	names := make([]string, len(chain))
	for i, obj := range chain {
		names[i] = r.name(obj)
	}
	return " (via " + strings.Join(names, " → ") + ")"
}

func (r *report) name(obj types.Object) string {
	if obj.Pkg() == r.root.Obj.Pkg() {
		return source.Member(obj)
	}
	return qualified(obj)
}

// qualified returns a name such as "big.Int.Add".
func qualified(obj types.Object) string { return obj.Pkg().Name() + "." + source.Member(obj) }
