package model

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
)

// Build describes pkg, going on past every fault. Unless all the diagnostics are
// warnings, the description is fit for the analyses but not for generating.
func Build(pkg *load.Package) (*Package, []source.Diagnostic) {
	b := &builder{
		pkg:     pkg,
		out:     &Package{Types: pkg.Types},
		marks:   newMarks(),
		states:  map[types.Object]*State{},
		shapers: map[*State]*shaper{},
	}
	uses := b.scan()
	for _, use := range uses {
		if use.Verb == directive.State {
			b.addState(use)
		}
	}
	for _, use := range uses {
		switch use.Verb {
		case directive.Update, directive.Read:
			b.addMethod(use)
		case directive.Migrate:
			b.addMigration(use)
		}
	}
	b.addImported()
	for _, s := range b.out.States {
		b.shapers[s].finish()
	}
	if len(b.faults) == 0 { // A refused case is missing from its interface.
		for _, s := range b.out.States {
			b.checkStrangers(s)
		}
	}
	b.scanExcluded()
	b.checkIDs()
	b.reportTypeErrors(uses, b.assignNames())
	return b.out, b.faults
}

type builder struct {
	pkg    *load.Package
	out    *Package
	faults []source.Diagnostic
	marks
	states  map[types.Object]*State
	shapers map[*State]*shaper
}

func (b *builder) errorf(pos token.Pos, format string, args ...any) {
	b.faults = append(b.faults, source.Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// path returns the file that holds pos, whatever //line comments say.
func (b *builder) path(pos token.Pos) string { return b.pkg.Fset.PositionFor(pos, false).Filename }

// where names a position in the package, for the middle of a message.
func (b *builder) where(pos token.Pos) string { return source.Where(b.pkg.Fset, pos) }

// owns reports whether obj is declared in the user's modules.
func (b *builder) owns(obj types.Object) bool {
	return slices.ContainsFunc(b.pkg.Local, func(p *packages.Package) bool { return p.Types == obj.Pkg() })
}

// show writes t as the user would.
func (b *builder) show(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == b.pkg.Types {
			return ""
		}
		return p.Name()
	})
}

// scan returns the package's directives, and records those that say how the types
// of any local package are stored.
func (b *builder) scan() (own []directive.Use) {
	for _, p := range b.pkg.Local {
		var all []directive.Use
		before := b.faults
		for _, file := range p.Syntax {
			uses, faults := directive.Scan(file)
			all, b.faults = append(all, uses...), append(b.faults, faults...)
		}
		if b.mark(p, all); p == b.pkg.Package {
			own = all
		} else {
			b.faults = before // They are reported when that package is generated.
		}
	}
	return own
}

// isStruct reports whether obj declares a struct type, as against an alias.
func isStruct(obj types.Object) bool {
	if obj == nil || obj.Name() == "_" {
		return false
	}
	_, named := obj.Type().(*types.Named)
	_, ok := obj.Type().Underlying().(*types.Struct)
	return named && ok
}

func (b *builder) addState(use directive.Use) {
	obj := b.pkg.TypesInfo.Defs[use.Type.Name]
	if _, literal := use.Type.Type.(*ast.StructType); !isStruct(obj) && literal && !use.Type.Assign.IsValid() && use.Type.Name.Name != "_" {
		b.errorf(use.Type.Pos(), "state %s does not compile: %s", use.Type.Name, b.typeError(use.Type.Pos()))
		return
	}
	if !isStruct(obj) {
		b.errorf(use.Type.Pos(), "state %s must be a struct type of its own; wrap the value in a struct", use.Type.Name)
		return
	}
	s := &State{
		Named:     obj.Type().(*types.Named),
		ID:        cmp.Or(use.ID, obj.Name()),
		Version:   cmp.Or(use.Version, 1),
		Source:    b.path(use.Pos),
		KeyParams: map[*types.TypeParam]bool{},
	}
	if params := typeParams(s.Named.TypeParams()); len(params) > 0 {
		instance, _ := types.Instantiate(nil, s.Named, params, false) // Only validation can fail.
		s.Named = instance.(*types.Named)
	}
	for p := range s.Named.TypeParams().TypeParams() {
		if p.Obj().Name() == "_" {
			b.errorf(p.Obj().Pos(), "a type parameter of %s is blank; give it a name", s.Name())
		}
	}
	b.constrain(s, use.File)
	b.shapers[s] = newShaper(b, s)
	faults := len(b.faults)
	s.Type = b.shapers[s].shape(s.Named, site{pos: obj.Pos(), path: s.Name()})
	b.shapers[s].widenForCalls(faults)
	if pair := b.shapers[s].pairForState(); pair != nil {
		b.errorf(pair.Encode.Pos(), "%s encodes the state %s, which is always stored by its fields; "+
			"make the value a field of a struct, and mark that struct as the state", pair.Encode.Name(), s.Name())
	} else if kind := s.Type.Shape.Kind; kind != schema.Struct && kind != 0 || s.Type.Stored != nil {
		b.errorf(obj.Pos(), "state %s has no fields of its own; make its value a field of a struct", s.Name())
	}
	b.states[obj], b.out.States = s, append(b.out.States, s)
}

func typeParams(list *types.TypeParamList) []types.Type {
	var params []types.Type
	for p := range list.TypeParams() {
		params = append(params, p)
	}
	return params
}

// scanExcluded notes the states that are out of sight, and refuses directives
// that no run would ever see.
func (b *builder) scanExcluded() {
	for _, file := range b.pkg.Excluded {
		uses, _ := directive.Scan(file)
		for _, use := range uses {
			switch path := b.path(use.Pos); {
			case isTest(path):
				b.errorf(use.Pos, "//syncgen:%s has no effect in a test file; move the declaration to an ordinary file", use.Verb)
			case use.Verb == directive.State:
				b.out.Hidden = append(b.out.Hidden, Hidden{cmp.Or(use.ID, use.Type.Name.Name), path})
			case use.Func != nil && b.lacks(receiverName(use.Func), use.Func.Name.Name):
				b.faults = append(b.faults, source.Diagnostic{Pos: use.Pos, Warning: true, Message: fmt.Sprintf(
					"%s is left out, because build constraints exclude this file; to include it, run syncgen with -tags", use.Func.Name)})
			}
		}
	}
}

// lacks reports whether there is a state of this name without this method.
func (b *builder) lacks(state, method string) bool {
	s := b.states[b.pkg.Types.Scope().Lookup(state)]
	return s != nil && s.method(method) == nil
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// receiverName returns the name of a method's type as it is written, or "".
func receiverName(fn *ast.FuncDecl) string {
	if fn.Recv != nil && len(fn.Recv.List) > 0 {
		for n := range ast.Preorder(fn.Recv.List[0].Type) {
			if id, ok := n.(*ast.Ident); ok {
				return id.Name
			}
		}
	}
	return ""
}

func (b *builder) checkIDs() {
	for i, s := range b.out.States {
		for _, other := range b.out.States[:i] {
			if other.ID == s.ID && other.Version == s.Version {
				b.errorf(s.Pos(), "%s and %s (%s) both have id %s and version %d; give one another id= or version=",
					s.Name(), other.Name(), b.where(other.Pos()), s.ID, s.Version)
			}
		}
		byID := map[string]*Method{}
		for _, m := range s.Mutators {
			if other := byID[m.ID]; other != nil {
				b.errorf(m.Func.Pos(), "%s and %s (%s) both have id %s; give one another id=",
					m.Func.Name(), other.Func.Name(), b.where(other.Func.Pos()), m.ID)
			}
			byID[m.ID] = m
		}
	}
}
