package emit

import (
	"go/types"
	"maps"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A writer writes the declarations of one state. Its methods build a fresh
// statement at every call, because jennifer's statements grow in place.
type writer struct {
	*file
	*model.State
	codecName string
	// needed holds the names that any function of this state may refer to, and
	// visible also those that some do. Only the first can displace a user's name.
	needed, visible *scope
	methods         *scope // of the codec type
	helpers         []*helper
	helperFor       map[*model.Type]*helper
	pending         []pendingMethod
}

func newWriter(f *file, s *model.State) *writer {
	w := &writer{file: f, State: s, codecName: f.codecs[s], methods: newScope(nil, nil), helperFor: map[*model.Type]*helper{}}
	w.needed = newScope(nil, nil)
	w.needed.reserve("error", "nil", s.Name(), s.Names.Tx, w.codecName, f.sources[s].source, f.imported[source.RuntimePath], f.imported[wirePath])
	for p := range s.Named.TypeParams().TypeParams() {
		w.needed.reserve(p.Obj().Name())
	}
	w.visible = newScope(w.needed, nil)
	w.visible.reserve(slices.Collect(maps.Values(f.imported))...)
	for _, name := range f.pkg.Scope().Names() {
		if _, ok := f.pkg.Scope().Lookup(name).(*types.TypeName); ok {
			w.visible.reserve(name)
		}
	}
	for _, m := range s.Mutators {
		w.visible.reserve(f.holders[m])
	}
	if s.Migration != nil {
		w.visible.reserve(s.Migration.Func.Name())
	}
	return w
}

// declarations returns the guard first, so that its hint is the first error of
// a stale build; then what users call; then the rest.
func (w *writer) declarations() []jen.Code {
	w.helper(w.Type) // The state has first claim to its name.
	guards, wrappers := guardWriter{w}, wrapperWriter{w}
	return slices.Concat([]jen.Code{guards.guard()}, guards.promotionGuards(), wrappers.wrapper(), wrappers.transaction(), w.updates(), schemaWriter{w}.schema(), w.source(), w.helperFuncs())
}

// locals returns a scope for a function that has no names of the user's.
func (w *writer) locals() *scope { return newScope(w.visible, nil) }

// typeParams returns the state's type parameters, for a declaration.
func (w *writer) typeParams() []jen.Code {
	var params []jen.Code
	for p := range w.Named.TypeParams().TypeParams() {
		params = append(params, jen.Id(p.Obj().Name()).Add(w.constraint(p)))
	}
	return params
}

func (w *writer) constraint(p *types.TypeParam) jen.Code {
	bound := w.spell(p.Constraint())
	if t, ok := p.Constraint().(*types.Interface); ok && t.IsImplicit() {
		return jen.Interface(bound) // Bare, [P *T] would read as an array's length.
	}
	return bound
}

// generic returns name, instantiated with the state's type parameters.
func (w *writer) generic(name string) *jen.Statement {
	return w.instance(name, slices.Collect(w.Named.TypeArgs().Types()))
}

func (w *writer) instance(name string, args []types.Type) *jen.Statement {
	return jen.Id(name).TypesFunc(func(g *jen.Group) {
		for _, arg := range args {
			g.Add(w.spell(arg))
		}
	})
}

func (w *writer) state() *jen.Statement { return w.generic(w.Name()) }

// codec returns a value of the codec type, for use outside its own methods.
func (w *writer) codec() *jen.Statement { return w.generic(w.codecName).Values() }

// codecMethod begins a method of the codec type. It returns the method's scope,
// and the receiver's name.
func (w *writer) codecMethod(name string) (decl *jen.Statement, locals *scope, receiver jen.Code) {
	locals = w.locals()
	receiver = jen.Id(locals.name("codec"))
	return jen.Func().Params(jen.Add(receiver, w.generic(w.codecName))).Id(name), locals, receiver
}

func pointer(t jen.Code) *jen.Statement { return jen.Op("*").Add(t) }

// lines is like [jen.Values], with each item on its own line.
func lines(items ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, items...)
}

func keyed(key string, value ...jen.Code) jen.Code { return jen.Id(key).Op(":").Add(value...) }

func addAll(g *jen.Group, statements []jen.Code) {
	for _, statement := range statements {
		g.Add(statement)
	}
}
