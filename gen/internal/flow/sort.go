package flow

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A sorting watches the comparisons of one sort. A sort removes the order of a
// map only if it leaves no two different elements tied.
type sorting struct {
	elem   value
	total  bool
	fields []string // those that are compared
}

// identifying matches the names of fields that are trusted to be unique.
var identifying = regexp.MustCompile(`^(?i:id|key|name|seq|uuid)$`)

// compared notes that the operand e, with value v, decides an order.
func (s *sorting) compared(e ast.Expr, v value) {
	if s == nil {
		return
	}
	isElement := !s.elem.holdsKey() && len(v.refs) == 0 && types.Identical(typeOf(v), typeOf(s.elem))
	s.total = s.total || v.holdsKey() || v.term.Kind == keyPart && s.elem.term.Kind != LoopKey || isElement
	for n := range ast.Preorder(e) {
		if sel, ok := n.(*ast.SelectorExpr); ok {
			s.total = s.total || identifying.MatchString(sel.Sel.Name)
			s.fields = append(s.fields, sel.Sel.Name)
		}
	}
	if st := source.Struct(typeOf(s.elem)); st != nil && !s.total {
		s.total = !slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool { return !slices.Contains(s.fields, f.Name()) })
	}
}

// called is compared for the operands of calls like cmp.Compare(a, b) and a.Less(b).
func (s *sorting) called(e *ast.CallExpr, recv value, args []value) {
	sel, ok := e.Fun.(*ast.SelectorExpr)
	if s != nil && ok && len(e.Args) > 0 && len(args) > 0 &&
		slices.Contains([]string{"Compare", "Cmp", "Less", "Before", "After"}, sel.Sel.Name) {
		s.compared(sel.X, recv)
		s.compared(e.Args[0], args[0])
	}
}

// isCompare reports whether fn is a foreign function that orders whole values.
func (c *cursor) isCompare(fn types.Object) bool {
	return !c.p.Owns(fn) && (fn.Name() == "Compare" || fn.Name() == "Cmp")
}

// holdsKey reports whether v is a loop's key, or has it as a field.
func (v value) holdsKey() bool {
	for _, part := range v.parts {
		if part.term.Kind == LoopKey {
			return true
		}
	}
	return v.term.Kind == LoopKey
}

// sortBy sorts a slice, with the comparison in less if there is one. That takes
// two elements or, if byIndex is set, their indices.
func (lib *library) sortBy(slice value, less []value, byIndex bool) {
	lib.order.sort(slice.targets(), elemOf(typeOf(slice)), func(s *sorting) {
		s.total = len(less) == 0
		operand := s.elem
		if byIndex {
			operand = unknown
		}
		for _, f := range less {
			lib.mem.repeat(func() { lib.calls.callValue(f, nil, operand, operand) })
			s.total = s.total || slices.ContainsFunc(f.refs, func(r ref) bool { return r.place.fn != nil && r.place.fn.compares })
		}
		lib.rearrange(slice)
	})
}

// sortInterface sorts through the methods of a sort.Interface.
func (lib *library) sortInterface(fn *types.Func, v value) {
	if named := source.Named(typeOf(v)); named != nil && !lib.code.p.Owns(named.Obj()) {
		lib.sortBy(v, nil, false) // sort.StringSlice and its kin
		return
	}
	iface := source.ParamType(fn.Signature(), 0)
	lib.order.sort(lib.mem.reach(v), elemOf(typeOf(v)), func(*sorting) {
		lib.mem.repeat(func() {
			for _, name := range []string{"Len", "Less", "Swap"} {
				lib.calls.callOn(v, iface, nil, name, []value{unknown, unknown})
			}
		})
	})
}

// sort runs a sort of lists, and judges whether it removes the order of a map.
func (o *orderCheck) sort(lists []*Place, elem types.Type, run func(*sorting)) {
	loops, marks := o.unsortedBy(lists), o.unsortedMarks(lists)
	o.mem.env.unmark(func(k mark) bool { return slices.Contains(marks, k) && (!k.several || o.code.loops > 0) })
	s := &sorting{elem: o.mem.peekAll(children(lists, anyElement))}
	if elem != types.Typ[types.Invalid] {
		s.elem = o.code.typed(s.elem, elem)
	}
	outer := o.sorting
	o.sorting, o.code.sorts = s, o.code.sorts+1
	run(s)
	o.sorting, o.code.sorts = outer, o.code.sorts-1
	if s.total {
		return
	}
	// Where the map's keys are at hand and left out, ties are a plain oversight.
	report := o.doubt
	if s.elem.holdsKey() && (source.Struct(typeOf(s.elem)) != nil || source.Is(typeOf(s.elem), types.IsOrdered)) {
		report = o.fault
	}
	for _, l := range loops {
		report(l, o.code.site(), "elements that tie stay in that order after the sort",
			"break ties by the map's key, or mark the sort //syncgen:allow REASON if there can be none")
	}
}
