package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A MapUse says how a method treats one of its state's own map fields.
type MapUse struct {
	// Tells says that it compares the map with nil, other than to make an empty one.
	Tells bool
	// Fills says that it may add an entry, and never compares the map with nil.
	Fills bool
	// Retriable says that it compares the map with nil, may add an entry to a nil map all the
	// same, and has written nothing by the time that this panics.
	Retriable bool
}

// UseOfMap returns what fn does with a map field of its receiver.
func UseOfMap(p *source.Program, fn *types.Func, field string) MapUse {
	d := p.Decl(fn)
	if d == nil {
		return MapUse{}
	}
	trace := flow.Of(p, d)
	tests := slices.DeleteFunc(slices.Clone(trace.NilTests), func(t flow.NilTest) bool { return t.Field.Field != field })
	blind := slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
		return addsTo(w, field) && !slices.ContainsFunc(tests, func(t flow.NilTest) bool { return guards(d, t.If, w) })
	})
	return MapUse{
		Tells:     slices.ContainsFunc(tests, func(t flow.NilTest) bool { return !makesEmpty(t.If) }),
		Fills:     blind && len(tests) == 0,
		Retriable: blind && len(tests) > 0 && panicsClean(trace, field),
	}
}

// addsTo reports whether w may add an entry to the map that a field of the receiver held on entry.
func addsTo(w *flow.Write, field string) bool {
	table := w.Place.Parent
	if w.Op == flow.Delete || w.Place.Step != flow.Element && w.Place.Step != flow.Beyond {
		return false
	}
	if table.Step == flow.Pointee {
		table = table.Parent
	}
	return isField(table, field)
}

func isField(p *flow.Place, field string) bool {
	return p.Field == field && p.Parent != nil && p.Parent.Step == flow.Receiver
}

// panicsClean reports whether a call that panics on a nil map has done so on field, and has
// changed nothing. The panic does not say which map it was, so there must be no other.
func panicsClean(trace *flow.Trace, field string) bool {
	if trace.Incomplete || trace.Unreliable || trace.Summarised {
		return false
	}
	noticed := slices.DeleteFunc(slices.Clone(trace.Writes), func(w *flow.Write) bool {
		root := w.Place.Root.Step
		return root == flow.Local || root == flow.Made || addsTo(w, field) || w.Op == flow.Create && isField(w.Place, field)
	})
	if len(noticed) > 0 && defers(trace) { // A deferred write is made during the panic too.
		return false
	}
	return !slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
		return mayAddEntry(w) && (!addsTo(w, field) && w.Place.Root.Step != flow.Made || slices.ContainsFunc(noticed, w.Follows))
	})
}

func defers(trace *flow.Trace) bool {
	for d := range trace.Entered {
		if d == nil || d.Code() == nil {
			continue
		}
		for n := range ast.Preorder(d.Code()) {
			if _, ok := n.(*ast.DeferStmt); ok {
				return true
			}
		}
	}
	return false
}

func mayAddEntry(w *flow.Write) bool {
	if w.Op == flow.Delete || w.Place.Step != flow.Element {
		return w.Place.Step == flow.Beyond
	}
	t := w.Place.Parent.Type
	if t == nil {
		return true
	}
	_, isMap := source.Core(t).(*types.Map)
	return isMap
}

// guards reports whether a write plainly cannot meet a nil map, because it comes after one
// of d's outermost statements that returns or makes the map if that is nil.
func guards(d *source.Decl, test *ast.IfStmt, w *flow.Write) bool {
	if test == nil || !slices.Contains(d.Func.Body.List, ast.Stmt(test)) || w.Pos < test.End() || w.Pos > d.Func.End() {
		return false
	}
	cond, ok := test.Cond.(*ast.BinaryExpr)
	if !ok || cond.Op != token.EQL || len(test.Body.List) == 0 {
		return false
	}
	_, returns := test.Body.List[len(test.Body.List)-1].(*ast.ReturnStmt)
	return returns || makesEmpty(test)
}

// makesEmpty reports whether s only replaces a nil map with an empty one.
func makesEmpty(s *ast.IfStmt) bool {
	if s == nil || s.Else != nil || len(s.Body.List) != 1 {
		return false
	}
	cond, ok := s.Cond.(*ast.BinaryExpr)
	if !ok || cond.Op != token.EQL {
		return false
	}
	assign, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || types.ExprString(assign.Lhs[0]) != types.ExprString(cond.X) {
		return false
	}
	switch value := assign.Rhs[0].(type) {
	case *ast.CompositeLit:
		return len(value.Elts) == 0
	case *ast.CallExpr:
		return types.ExprString(value.Fun) == "make"
	}
	return false
}
