package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Cut is the part of a slice that a write leaves alone. Its bounds count from
// where the slice started on entry. A nil bound is the slice's own start or end.
type Cut struct{ From, To *Formula }

// A window is the slice that a place held on entry, cut and then appended to.
type window struct {
	Cut
	// place is nil for a window that is stored under a key: see [formulas.floating].
	place    *Place
	appended int // how many elements follow To, or uncounted
	table    *formulas
}

const uncounted = -1

func (f *Formula) window() (window, bool) {
	switch {
	case f.Form == cutOf:
		return window{Cut{f.Args[0], f.Args[1]}, f.Place, f.N, f.table}, true
	case f.Form == Read && f.Type != nil:
		_, ok := source.Core(f.Type).(*types.Slice)
		return window{place: f.Place, table: f.table}, ok
	}
	return window{}, false
}

func (w window) formula() *Formula {
	if w.Cut == (Cut{}) && w.appended == 0 && w.place != nil {
		return w.table.of(w.place.initial().term)
	}
	return w.table.intern(Operation{Form: cutOf, Place: w.place, N: w.appended}, w.From, w.To)
}

// windows returns the windows that t can be, if it can be nothing else.
func (fs *formulas) windows(t Term) (all []window, ok bool) {
	f := fs.of(t)
	if f == nil {
		return nil, false
	}
	for _, f := range f.alternatives() {
		w, ok := f.window()
		if !ok || w.place == nil {
			return nil, false
		}
		all = append(all, w)
	}
	return all, true
}

// changed applies change to each window that t can be.
func (fs *formulas) changed(t Term, change func(window) *Formula) Term {
	if _, ok := fs.windows(t); !ok {
		return unknown.term
	}
	return fs.of(t).mapped(func(f *Formula) *Formula {
		w, _ := f.window()
		return change(w)
	}).term()
}

// merge returns one formula for f and g if they are equal, or differ only in how
// much has been appended. Otherwise it returns nil.
func (fs *formulas) merge(f, g *Formula) *Formula {
	if f == g {
		return f
	}
	a, aOK := f.window()
	b, bOK := g.window()
	if a.appended, b.appended = uncounted, uncounted; aOK && bOK && a == b {
		return a.formula()
	}
	return nil
}

// sum returns x+y or x-y. A nil y is 0.
func (fs *formulas) sum(x *Formula, op token.Token, y *Formula) *Formula {
	if y == nil {
		return x
	}
	return fs.intern(Operation{Form: Operator, Token: op, Type: types.Typ[types.Int]}, x, y)
}

func (w window) length() *Formula {
	if w.appended == uncounted || w.place == nil {
		return nil
	}
	fs, end := w.table, w.To
	if end == nil {
		end = fs.lengthOf(fs.of(w.place.initial().term))
	}
	if end == nil {
		return nil
	}
	if w.appended > 0 {
		end = fs.sum(end, token.ADD, fs.number(w.appended))
	}
	return fs.sum(end, token.SUB, w.From)
}

// position returns where an index of slice, which may be nil, lies in the array.
func (fs *formulas) position(slice Term, index *Formula) Term {
	if index == nil {
		return unknown.term
	}
	return fs.changed(slice, func(w window) *Formula { return fs.sum(index, token.ADD, w.From) })
}

// extended returns the term of slice with count more elements.
func (fs *formulas) extended(slice Term, count int) Term {
	return fs.changed(slice, func(w window) *Formula {
		if w.appended == uncounted || count == uncounted {
			w.appended = uncounted
		} else {
			w.appended += count
		}
		return w.formula()
	})
}

// sliced returns the term of e, given the values of its operands.
func (ex *expressions) sliced(e *ast.SliceExpr, x, low, high value) Term {
	fs := ex.mem.formulas
	if fs == nil {
		return unknown.term
	}
	var bounds [2]*Formula
	for i, bound := range []ast.Expr{e.Low, e.High} {
		if bound == nil {
			continue
		}
		t := ex.code.typeOf(bound)
		if bounds[i] = fs.asInt(fs.typed([]value{low, high}[i], types.Default(t)), t); bounds[i] == nil {
			return unknown.term
		}
	}
	if _, ok := fs.windows(x.term); !ok {
		return ex.derived(Slicing, e, x, ex.code.typeOf(e.X), bounds[:]...)
	}
	return fs.changed(x.term, func(w window) *Formula {
		if bounds[1] != nil {
			w.To, w.appended = fs.sum(bounds[1], token.ADD, w.From), 0
		}
		if bounds[0] != nil {
			w.From = fs.sum(bounds[0], token.ADD, w.From)
		}
		return w.formula()
	})
}

// overwrite logs that code writes to the elements of slice that lie outside the cut
// which spared returns, and stores v there. It reports false, having done nothing,
// unless slice is known to be a window.
func (lib *library) overwrite(slice, v value, spared func(window) Cut) bool {
	windows, ok := lib.mem.formulas.windows(slice.term)
	for _, w := range windows {
		if cut := spared(w); cut != (Cut{}) {
			lib.writes.add(&store{places: []*Place{w.place}, op: Reslice, cuts: []Cut{cut}})
			lib.mem.poke(w.place.child(step{kind: Pointee}).child(anyElement), v, false)
		}
	}
	for _, array := range slice.targets() {
		if ok && !array.given() {
			lib.mem.poke(array.child(anyElement), v, false)
		}
	}
	return ok
}

// afterEnd is what an append to w spares.
func afterEnd(w window) Cut { return Cut{To: w.To} }

// outside is a cut that clearing w spares.
func outside(w window) Cut {
	switch {
	case w.From != nil:
		return Cut{To: w.From}
	case w.To != nil && w.appended == 0:
		return Cut{From: w.To}
	}
	return Cut{To: w.table.number(0)}
}

// cutsOf returns the cuts that storing v in p makes, if v is a window on p's own slice.
func (w *walk) cutsOf(p *Place, v value) (cuts []Cut) {
	windows, _ := w.mem.formulas.windows(v.term)
	for _, window := range windows {
		if window.place != p || !p.definite() && w.exprs.pinned != (pin{place: p}) {
			return nil
		}
		cuts = append(cuts, window.Cut)
	}
	return cuts
}

// floating returns a window on p's slice in the form in which it is stored in p.
// Memory does not tell one key from another, so the window names no place: whoever
// reads it back under any key has found that key's own slice.
func (fs *formulas) floating(v value, p *Place) value {
	if !p.plural {
		return v
	}
	v.term = fs.changed(v.term, func(w window) *Formula {
		w.place = nil
		return w.formula()
	})
	v.refs = slices.DeleteFunc(slices.Clone(v.refs), func(r ref) bool { return r.place.Within(p) })
	return v
}

// anchored undoes [formulas.floating] for what has been read from p.
func (fs *formulas) anchored(t Term, p *Place) Term {
	if t.Kind != computed {
		return t
	}
	return t.formula.mapped(func(f *Formula) *Formula {
		if w, ok := f.window(); ok && w.place == nil {
			w.place = p
			return w.formula()
		}
		return f
	}).term()
}

// A pin says which one of its possible places an expression has.
type pin struct {
	expr  ast.Expr
	place *Place
}

// reslicesItself runs s and reports true, if s cuts or appends to a slice where it is.
// Both sides of s then mean the same place, whichever that is, so s is run for each.
func (st *statements) reslicesItself(s *ast.AssignStmt) bool {
	if st.mem.formulas == nil || s.Tok != token.ASSIGN || len(s.Lhs) != 1 || len(s.Rhs) != 1 {
		return false
	}
	base := ast.Unparen(s.Rhs[0])
	for {
		if slice, ok := base.(*ast.SliceExpr); ok {
			base = ast.Unparen(slice.X)
		} else if call, ok := base.(*ast.CallExpr); ok && st.code.builtinName(call) == "append" && len(call.Args) > 0 {
			base = ast.Unparen(call.Args[0])
		} else {
			break
		}
	}
	if _, local := base.(*ast.Ident); local || !st.code.sameEachTime(s.Lhs[0], base) {
		return false
	}
	var runs []func() []value
	for _, p := range st.exprs.places(s.Lhs[0]) {
		runs = append(runs, func() []value {
			outer := st.exprs.pinned
			st.exprs.pinned = pin{base, p}
			v := st.exprs.eval(s.Rhs[0])
			st.exprs.pinned = pin{nil, p}
			st.store([]*Place{p}, v, st.code.typeOf(base), Set)
			st.exprs.pinned = outer
			return nil
		})
	}
	if len(runs) == 0 {
		st.exprs.eval(s.Rhs[0])
	} else {
		st.mem.oneOf(runs)
	}
	return true
}

// sameEachTime reports whether two expressions are spelled alike and are sure to have
// the same value.
func (c *cursor) sameEachTime(a, b ast.Expr) bool {
	for n := range ast.Preorder(a) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if !c.frame.info.Types[n.Fun].IsType() && c.builtinName(n) != "len" {
				return false
			}
		case *ast.CompositeLit, *ast.FuncLit: // ExprString leaves out what is in these.
			return false
		}
	}
	return types.ExprString(ast.Unparen(a)) == types.ExprString(b)
}
