package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An identityCheck answers which comparisons of pointers can be true only if the
// receiver shares memory, within itself or with an argument or a package variable.
type identityCheck struct {
	deaf
	code *cursor
	mem  *memory

	doubts []Doubt
	// sound holds the comparisons that were once seen to be of pointers that can be equal.
	sound []token.Pos
}

func (ic *identityCheck) equated(x, y value) {
	xs, ys := ic.pointees(x), ic.pointees(y)
	if len(xs) == 0 || len(ys) == 0 || ic.code.inLibrary() {
		return
	}
	site, all := ic.code.site(), slices.Concat(xs, ys)
	switch {
	case slices.ContainsFunc(all, func(p *Place) bool { return p.Step == Beyond || !p.given() || !p.is(source.Stored) }),
		slices.ContainsFunc(xs, func(p *Place) bool {
			return slices.ContainsFunc(ys, func(q *Place) bool { return p.erased == q.erased })
		}):
		ic.sound = union(ic.sound, []token.Pos{site.Pos})
	case slices.ContainsFunc(all, func(p *Place) bool { return p.Root == ic.mem.state }) && !ic.comparesContents():
		ic.doubts = addOnce(ic.doubts, Doubt{
			Site: site,
			What: fmt.Sprintf("compares the addresses in %s and %s, which neither a snapshot nor the log keeps", xs[0], ys[0]),
			Fix:  "compare ids, or the values that they point to",
		}, func(d Doubt) Site { return d.Site })
	}
}

// pointees returns what the pointers in v, which == compares, can point to.
func (ic *identityCheck) pointees(v value) []*Place {
	if isPointer(typeOf(v)) {
		return v.targets()
	}
	var places []*Place
	for _, r := range v.refs { // an interface that can hold a pointer
		if r.copied && r.place.Type != nil && slices.ContainsFunc(ic.code.p.CasesOf(r.place.Type), isPointer) {
			places = append(places, r.place.child(step{kind: Pointee}))
		}
	}
	if source.Struct(typeOf(v)) != nil {
		for _, h := range ic.mem.holdsOf(ic.mem.root(Local, "operand"), v, typeOf(v), false) {
			places = append(places, h.object)
		}
	}
	return places
}

// comparesContents reports whether the current a == b is a short cut, or a test for
// two nils, in a function that also looks behind both pointers.
func (ic *identityCheck) comparesContents() bool {
	e, ok := ic.code.at.(*ast.BinaryExpr)
	if !ok || ic.code.frame.block == nil {
		return false
	}
	behind := func(pointer, e ast.Expr) (found bool) {
		for n := range ast.Preorder(e) {
			switch n := n.(type) {
			case *ast.StarExpr:
				found = found || ic.code.same(n.X, pointer)
			case *ast.SelectorExpr:
				found = found || ic.code.same(n.X, pointer)
			}
		}
		return found
	}
	for n := range ast.Preorder(ic.code.frame.block) {
		if other, ok := n.(ast.Expr); ok && other != e && source.Is(ic.code.typeOf(other), types.IsBoolean) && behind(e.X, other) && behind(e.Y, other) {
			return true
		}
	}
	return false
}

func (ic *identityCheck) conclude(_ *ending, trace *Trace) {
	for _, d := range ic.doubts {
		if !slices.Contains(ic.sound, d.Pos) {
			trace.Unkept = append(trace.Unkept, d)
		}
	}
}
