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
	code  *cursor
	lists []*Place
	elem  value

	total    bool     // whole elements are compared, or every field of them
	keys     []*loop  // the loops whose keys are compared
	fields   []string // those that are compared
	keyParts []string // the fields of a key that are compared
}

// faithful matches the calls that give different values different results.
var faithful = regexp.MustCompile(`^(time\.Time\.UnixNano|strconv\.(Itoa|FormatInt|FormatUint)|.*/uuid\.UUID\.String)$`)

// tag marks v as an element of the sort, if it was read from one of places as such.
func (s *sorting) tag(v value, places []*Place) value {
	if s != nil && v.term.Kind != LoopKey && len(v.parts) == 0 &&
		slices.ContainsFunc(places, func(p *Place) bool { return p.Step == Element && slices.Contains(s.lists, p.Parent) }) {
		return v.as(sortee)
	}
	return v
}

// compared notes that the operand e, with value v, decides an order.
func (s *sorting) compared(e ast.Expr, v value) {
	if s == nil {
		return
	}
	s.keys = union(s.keys, v.keyLoops())
	s.total = s.total || v.term.Kind == LoopKey && s.elem.term.Kind == LoopKey
	if v.term.Kind == keyPart && s.elem.term.Kind != LoopKey {
		s.keyParts = append(s.keyParts, v.term.derived.field)
		s.total = s.total || hasAll(s.keyParts, v.term.loop.key)
	}
	if len(s.elem.keyLoops()) == 0 && len(v.refs) == 0 && types.Identical(typeOf(v), typeOf(s.elem)) {
		s.total = s.total || v.term.Kind == sortee || source.Struct(typeOf(v)) != nil && !s.loses(ast.Unparen(e))
	}
	ast.PreorderStack(e, nil, func(n ast.Node, stack []ast.Node) bool {
		if sel, ok := n.(*ast.SelectorExpr); ok && !slices.ContainsFunc(stack, s.loses) {
			s.fields = append(s.fields, sel.Sel.Name)
		}
		return true
	})
	if st := source.Struct(typeOf(s.elem)); st != nil && !s.total {
		s.total = hasAll(s.fields, st)
	}
}

// hasAll reports whether names has every field of st, which may be nil.
func hasAll(names []string, st *types.Struct) bool {
	return st == nil || !slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool { return !slices.Contains(names, f.Name()) })
}

// loses reports whether n can give one result for different operands.
func (s *sorting) loses(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.BinaryExpr:
		return true
	case *ast.SliceExpr:
		return n.Low != nil || n.High != nil
	case *ast.CallExpr:
		return !s.code.frame.info.Types[n.Fun].IsType() && !faithful.MatchString(s.code.calleeName(n))
	}
	return false
}

// keyLoops returns the loops whose key v is, or has as a field.
func (v value) keyLoops() (loops []*loop) {
	for _, s := range v.steps() {
		if term := v.parts[s].term; term.Kind == LoopKey {
			loops = append(loops, term.loop)
		}
	}
	if v.term.Kind == LoopKey {
		loops = append(loops, v.term.loop)
	}
	return loops
}

// signed is compared for e < 0 and its kin, which say something of two elements
// only if e is a comparison of them.
func (s *sorting) signed(e ast.Expr) {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && len(call.Args) > 0 {
		s.compared(call.Args[len(call.Args)-1], unknown)
	}
}

// called is compared for the operands of calls like cmp.Compare(a, b) and a.Less(b).
func (s *sorting) called(e *ast.CallExpr, recv value, args []value) {
	sel, ok := e.Fun.(*ast.SelectorExpr)
	if s != nil && ok && len(e.Args) > 0 && len(args) > 0 && !s.code.isOwn(sel.Sel) &&
		slices.Contains([]string{"Compare", "Cmp", "Less", "Before", "After"}, sel.Sel.Name) {
		s.compared(sel.X, recv)
		s.compared(e.Args[0], args[0])
	}
}

// isOwn reports whether id names the user's code. The walk follows a comparison
// of the user's, which may look at only a part of its operands.
func (c *cursor) isOwn(id *ast.Ident) bool {
	obj := c.frame.info.Uses[id]
	return obj != nil && c.p.Owns(obj)
}

// isCompare reports whether fn is a foreign function that orders whole values.
func (c *cursor) isCompare(fn types.Object) bool {
	return !c.p.Owns(fn) && (fn.Name() == "Compare" || fn.Name() == "Cmp")
}

// sortBy sorts a slice, with the comparison in less if there is one. That takes
// two elements or, if byIndex is set, their indices.
func (lib *library) sortBy(slice value, less []value, byIndex bool) {
	lib.order.sort(slice.targets(), elemOf(typeOf(slice)), func(s *sorting) {
		s.total = len(less) == 0
		operand := s.tag(s.elem, children(s.lists, anyElement))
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
	if named := source.Named(typeOf(v)); named != nil && !lib.code.p.Owns(named.Obj()) && !lib.code.p.Unverified(named.Obj()) {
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
	s := &sorting{code: o.code, lists: lists, elem: o.mem.peekAll(children(lists, anyElement))}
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
	for _, l := range loops {
		// The key of one loop tells apart only what that loop alone put in the list.
		if len(s.keys) > 0 && (slices.Contains(s.keys, l) || !slices.ContainsFunc(s.keys, l.nestsWith)) {
			continue
		}
		o.fault(l, "elements that tie stay in that order after the sort",
			"break ties by the map's key")
	}
}
