// Package model turns a loaded package into a description of what to generate,
// and refuses what cannot be stored or offered.
package model

import (
	"go/ast"
	"go/build/constraint"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/manifest"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Package is all that syncgen knows of one package.
type Package struct {
	Types *types.Package
	// States are in the order of their declarations.
	States []*State
	// Hidden are the states that build constraints keep out of sight.
	Hidden []Hidden
	// Unoffered has a fault at the name of each marked method that none of the States has.
	// It stands unless a state of another package has the method.
	Unoffered []source.Diagnostic
	// Declared holds the package-level names of all files, in the build or not.
	Declared map[string]bool
	// Imported holds the names that imports declare in any file. The output may
	// import under one of them too, but not declare one.
	Imported map[string]bool
}

// A Hidden is a state in a file outside the build.
type Hidden struct{ ID, Source string }

// A State is a struct marked //syncgen:state.
type State struct {
	// Named is the struct's type, instantiated with its own parameters if it has any.
	Named   *types.Named
	Type    *Type
	ID      string
	Version int
	Names   Names
	// Source is the path of the file that declares the struct.
	Source string
	// Constraints are those of the files that declare it and its marked functions.
	Constraints []constraint.Expr
	// Mutators and Reads are in the order of their declarations.
	Mutators, Reads []*Method
	// Migration, if set, leads here from an earlier version.
	Migration *Migration
	// Types holds every type that the state, its methods and, if it is generic, its
	// type arguments can have under the package's directives.
	Types []*Type
	// CallCases are the interfaces that have more cases in arguments and results,
	// because fields list those.
	CallCases []*Type
	// Meanings gives the named types behind the shapes of numbers and enums.
	Meanings map[*schema.Type]Meaning
	// Enums are the members of its stored enums that every build of the output can name.
	Enums []*types.Const
	// NilMaps are the Go names of its map fields that are not made empty when it is created.
	NilMaps []string
	// MapFillers gives, for each of its other map fields, the methods that count on its starting empty.
	MapFillers map[string][]string
	// KeyParams are the type parameters that are used in map keys.
	KeyParams map[*types.TypeParam]bool
	// Relies holds the declarations that all its methods rely on. The analyses fill it in.
	Relies []manifest.Decl
	// Promoted holds the promoted methods that they rely on.
	Promoted []manifest.Promotion
}

// Name returns the state's Go name.
func (s *State) Name() string { return s.Named.Obj().Name() }

// Pos returns the position of the state's name.
func (s *State) Pos() token.Pos { return s.Named.Obj().Pos() }

// Offered returns the methods that the wrapper and the transaction have.
func (s *State) Offered() []*Method {
	var offered []*Method
	for _, m := range s.Mutators {
		if !m.Retired {
			offered = append(offered, m)
		}
	}
	return append(offered, s.Reads...)
}

// StorageFuncs returns the rebuild methods and conversions of the state's types.
func (s *State) StorageFuncs() []*types.Func {
	var funcs []*types.Func
	for _, t := range s.Types {
		if t.Rebuild != nil {
			funcs = append(funcs, t.Rebuild)
		}
		if c := t.Conversion; c != nil {
			funcs = append(funcs, c.Encode, c.Decode)
		}
	}
	return funcs
}

// Manifest returns the declarations that a binary verifies, some more than once.
func (s *State) Manifest() []manifest.Decl {
	var all []manifest.Decl
	for _, m := range slices.Concat(s.Mutators, s.Reads) {
		all = append(all, m.Relies...)
	}
	return all
}

// A Method is a mutator or a read.
type Method struct {
	// Func is the method as declared.
	Func *types.Func
	// Signature is in terms of the state's own type parameters, which a receiver
	// is free to rename.
	Signature *types.Signature
	// Embedded leads from the state to the struct that declares it, if it is promoted.
	Embedded []*types.Var
	Doc      *ast.CommentGroup
	// Params leaves out those that the runtime supplies.
	Params, Results []Var

	// The rest is for mutators only.
	ID           string
	UpdateName   string // of the generated type
	Retired      bool
	Stamped      bool // it takes a runtime.Stamp
	TakesContext bool
	Fails        bool // the last result is an error

	// The analyses fill these in.
	// OnCopy says why a read runs on a copy of the whole state, or is empty.
	OnCopy string
	// Doubt says why it is not replayable, or is empty.
	Doubt string
	// Pure says that it is replayable, or would be but for the order in which an index is rebuilt.
	Pure bool
	// Fills are those of the state's NilMaps that are made before a call, and Retries those
	// that are made only once a call has panicked for want of them.
	Fills, Retries []string
	// Imports are the packages of other modules that it uses, and Modules their modules.
	Imports, Modules []string
	// Relies holds the declarations that the analyses read, unless no source is embedded.
	Relies []manifest.Decl
	// Fingerprint is of its body, and Code of all that it relies on. Code is empty unless it is pure.
	Fingerprint, Code string
	Footprint         footprint.Footprint
}

// IsRead reports whether m is a read, as against a mutator.
func (m *Method) IsRead() bool { return m.ID == "" }

// Supplied returns how many leading parameters the runtime fills in: a context, a Stamp, or both.
func (m *Method) Supplied() int { return m.Signature.Params().Len() - len(m.Params) }

// Loans returns the indices of the Params through which m may write.
func (m *Method) Loans() []int {
	var lent []int
	for i, p := range m.Params {
		if p.Lent {
			lent = append(lent, i)
		}
	}
	return lent
}

// CallsBack reports whether m takes a function.
func (m *Method) CallsBack() bool { return slices.ContainsFunc(m.Params, Var.isFunc) }

// ReturnsIterator reports whether m returns a function.
func (m *Method) ReturnsIterator() bool { return slices.ContainsFunc(m.Results, Var.isFunc) }

// TakesStream reports whether m takes one of the interfaces of package io.
func (m *Method) TakesStream() bool {
	return slices.ContainsFunc(m.Params, func(p Var) bool { return p.Value == nil && strings.HasPrefix(source.TypeName(p.Type()), "io.") })
}

// Values returns a mutator's results, less its error.
func (m *Method) Values() []Var {
	if m.Fails {
		return m.Results[:len(m.Results)-1]
	}
	return m.Results
}

// A Var is a parameter or result.
type Var struct {
	*types.Var
	// Value says how to store and copy it. It is nil for what is handed over as it
	// is: an error, or a read's callback, context or stream.
	Value *Type
	// Passes are what a read hands its caller through it: a callback's parameters, or
	// what an iterator yields.
	Passes []Var
	// GetsCopies says that this callback is given the state's memory and no other, so
	// that copies can stand in for that. The analyses fill it in.
	GetsCopies bool
	// Lent says that the method may write through this parameter. The analyses fill it in.
	Lent bool
	// WriteDepth is the most pointers, maps and slices through which it is seen to do so.
	WriteDepth int
	// WritesVia names the fields that lead to those.
	WritesVia []string
}

func (v Var) isFunc() bool {
	_, ok := v.Type().Underlying().(*types.Signature)
	return ok && v.Value == nil
}

// Mutable reports whether v needs a deep copy.
func (v Var) Mutable() bool { return v.Value != nil && !Flat(v.Value.Go) }

// A Migration is a function marked //syncgen:migrate.
type Migration struct {
	Func *types.Func
	From *State
	// FromArgs are From's type arguments, in terms of the new state's parameters.
	FromArgs []types.Type
	// ByPointer says that Func takes and returns pointers.
	ByPointer bool
	// The analyses fill this in.
	Fingerprint string
}

// A Type says how values of a Go type are stored. Recursive types form cycles.
type Type struct {
	Go        types.Type
	Shape     *schema.Type
	Key, Elem *Type
	// Fields are a struct's, in stored order.
	Fields []Field
	// Omitted are the fields of a struct that are not stored.
	Omitted []Omitted
	// Rebuild is a struct's //syncgen:rebuild method.
	Rebuild *types.Func
	// Cases are the listed cases of an interface.
	Cases []Case
	// Scoped says that the interface in the type has the cases of a field or of
	// calls, and not its own.
	Scoped bool
	// Stored is set for a type that is stored through another, whose Shape it then
	// has, or a pointer to that. Conversion is set too, unless this is built in.
	Stored     *Type
	Conversion *Conversion
}

// A Field is a struct's field, with its stored name.
type Field struct {
	Var  *types.Var
	Name string
	Type *Type
}

// An Omitted is a field that is not stored.
type Omitted struct {
	Var  *types.Var
	Role Role
}

// A Role says why a field is not stored.
type Role int

// The roles.
const (
	Mutex Role = iota + 1
	Local
	Derived
)

// A Case is a type that an interface can hold, with its stored name.
type Case struct {
	Name string
	Type *Type
}

// A Conversion is a pair of functions marked //syncgen:encode and //syncgen:decode.
type Conversion struct {
	Encode, Decode *types.Func
	// TypeArgs instantiate both, if they are generic.
	TypeArgs []types.Type
}
