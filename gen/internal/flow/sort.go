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
func (m *machine) isCompare(fn types.Object) bool {
	return !m.p.Owns(fn) && (fn.Name() == "Compare" || fn.Name() == "Cmp")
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
func (m *machine) sortBy(slice value, less []value, byIndex bool) {
	m.sort(slice.targets(), elemOf(typeOf(slice)), func(s *sorting) {
		s.total = len(less) == 0
		operand := s.elem
		if byIndex {
			operand = unknown
		}
		for _, f := range less {
			m.repeat(func() { m.callValue(f, nil, operand, operand) })
			s.total = s.total || slices.ContainsFunc(f.refs, func(r ref) bool { return r.place.fn != nil && r.place.fn.compares })
		}
		m.rearrange(slice)
	})
}

// sortInterface sorts through the methods of a sort.Interface.
func (m *machine) sortInterface(fn *types.Func, v value) {
	if named := source.Named(typeOf(v)); named != nil && !m.p.Owns(named.Obj()) {
		m.sortBy(v, nil, false) // sort.StringSlice and its kin
		return
	}
	iface := source.ParamType(fn.Signature(), 0)
	m.sort(m.reach(v), elemOf(typeOf(v)), func(*sorting) {
		m.repeat(func() {
			for _, name := range []string{"Len", "Less", "Swap"} {
				m.callOn(v, iface, nil, name, []value{unknown, unknown})
			}
		})
	})
}

func (m *machine) sort(lists []*Place, elem types.Type, run func(*sorting)) {
	loops, marks := m.unsortedBy(lists), m.unsortedMarks(lists)
	m.env.unmark(func(k mark) bool { return slices.Contains(marks, k) && (!k.several || m.bodies > 0) })
	s := &sorting{elem: m.peekAll(children(lists, anyElement))}
	if elem != types.Typ[types.Invalid] {
		s.elem = m.typed(s.elem, elem)
	}
	outer := m.sorting
	m.sorting = s
	run(s)
	m.sorting = outer
	if s.total {
		return
	}
	// Where the map's keys are at hand and left out, ties are a plain oversight.
	oversight := s.elem.holdsKey() && (source.Struct(typeOf(s.elem)) != nil || source.Is(typeOf(s.elem), types.IsOrdered))
	for _, l := range loops {
		m.trace.Order = union(m.trace.Order, []Fault{{
			Loop: l.Site, At: m.site(), Doubtful: !oversight,
			Why:  "elements that tie stay in that order after the sort",
			Mend: "break ties by the map's key, or mark the sort //syncgen:allow REASON if there can be none",
		}})
	}
}
