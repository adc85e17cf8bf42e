package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// MapStarts says how a state's own map fields start. Both fields go by their Go names.
type MapStarts struct {
	// KeptNil are not made empty when the state is created, because one of its methods can
	// tell a nil map from an empty one.
	KeptNil []string
	// Fillers gives the names of the methods that count on a map not being nil.
	Fillers map[string][]string
}

// NilMaps decides how a state's own map fields start. It refuses a field that one method
// can tell from nil, and another counts on not being nil.
func NilMaps(p *source.Program, state *types.Struct, methods []*types.Func) (MapStarts, []source.Diagnostic) {
	starts := MapStarts{Fillers: map[string][]string{}}
	var diagnostics []source.Diagnostic
	for field := range state.Fields() {
		if _, isMap := field.Type().Underlying().(*types.Map); !isMap || p.Role(field) != source.Stored {
			continue
		}
		var use mapUse
		for _, fn := range methods {
			if d := p.Decl(fn); d != nil {
				use.add(p, d, field.Name())
			}
		}
		for _, method := range use.blind {
			starts.Fillers[field.Name()] = append(starts.Fillers[field.Name()], method.Name())
		}
		switch {
		case use.tester == nil:
		case len(use.blind) == 0:
			starts.KeptNil = append(starts.KeptNil, field.Name())
		case !use.harmless:
			diagnostics = append(diagnostics, source.Diagnostic{Pos: use.test.Own(p), Message: fmt.Sprintf(
				"%s tells whether %s is nil, but %s writes to that map without making it, so it has to start empty; test len(%[2]s) == 0 instead, or make the map in %[3]s too",
				source.Member(use.tester), use.test.Field, source.Member(use.blind[len(use.blind)-1]))})
		}
	}
	return starts, diagnostics
}

// A mapUse says how a state's methods treat one map field.
type mapUse struct {
	tester   types.Object // compares it with nil, other than to make it
	test     flow.NilTest
	harmless bool           // no such test makes a difference
	blind    []types.Object // add an entry without testing it or making it
}

func (u *mapUse) add(p *source.Program, d *source.Decl, field string) {
	trace, guarded := flow.Of(p, d), false
	for _, test := range trace.NilTests {
		if test.Field.Field != field {
			continue
		}
		guarded = true
		if harmless := makesNoDifference(p, test); !makesEmpty(test.If) && (u.tester == nil || !harmless) {
			u.tester, u.test, u.harmless = d.Obj, test, harmless
		}
	}
	isField := func(p *flow.Place) bool { return p.Field == field && p.Parent != nil && p.Parent.Step == flow.Receiver }
	if !guarded && slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
		return w.Op != flow.Delete && w.Place.Step == flow.Element && w.Place.Parent.Step == flow.Pointee && isField(w.Place.Parent.Parent)
	}) {
		u.blind = append(u.blind, d.Obj)
	}
}

// soleStatement returns the body of "if m == nil { statement }", or nil.
func soleStatement(s *ast.IfStmt) ast.Stmt {
	if s == nil || s.Else != nil || len(s.Body.List) != 1 {
		return nil
	}
	if cond, ok := s.Cond.(*ast.BinaryExpr); !ok || cond.Op.String() != "==" {
		return nil
	}
	return s.Body.List[0]
}

// makesEmpty reports whether s only replaces a nil map with an empty one.
func makesEmpty(s *ast.IfStmt) bool {
	assign, ok := soleStatement(s).(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || types.ExprString(assign.Lhs[0]) != types.ExprString(s.Cond.(*ast.BinaryExpr).X) {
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
