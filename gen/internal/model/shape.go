package model

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// A shaper works out how the types of one state are stored. Package wire applies
// the same rules by reflection, and a test in internal/test/shapes compares the two.
type shaper struct {
	*builder
	state *State
	pairs []Conversion
	plain typeutil.Map // from types.Type to *Type, outside any scope
	keys  []keyUse     // checked last, when recursive types are complete
	// converted holds the shapes that are to be copies of stored types' shapes.
	converted map[*schema.Type]bool
	fieldSets []caseSet // of the fields met so far
	calls     *scope    // of arguments and results
	// endless is set for good by a type that grows without end, to stop every descent.
	endless bool
}

func newShaper(b *builder, s *State) *shaper {
	return &shaper{builder: b, state: s, pairs: b.usablePairs(), converted: map[*schema.Type]bool{}}
}

type keyUse struct {
	key *Type
	at  site
}

// A site is where a type is used: the innermost place in the user's code, and
// the path that led there.
type site struct {
	pos   token.Pos
	path  string
	scope *scope
	// bare says that the type is that of a parameter or result, and lies in no field
	// of the user's, where a directive could go.
	bare bool
}

func (at site) then(step string) site {
	at.path += step
	return at
}

func (at site) in(s *scope) site {
	at.scope = s
	return at
}

// callWayOut takes the place of [storable.WayOut] at a bare site.
const callWayOut = "; or use another type in the signature, or pass this one through a //syncgen:encode and //syncgen:decode pair"

func (s *shaper) refuse(at site, reason string) {
	if cause, ok := strings.CutSuffix(reason, storable.WayOut); ok && at.bare {
		reason = cause + callWayOut
	}
	s.errorf(at.pos, "cannot store %s: %s", at.path, reason)
}

// shape describes t. What it refuses gets a Shape of no Kind.
func (s *shaper) shape(t types.Type, at site) *Type {
	out := &Type{Go: t, Shape: new(schema.Type)}
	if !s.endless && endless(t) {
		s.errorf(at.pos, "the types under %s nest without end; give the recursive type the same type arguments at every level", s.state.Name())
		s.endless = true
	}
	if s.endless {
		return out
	}
	s.checkVisible(t, at)
	memo := &s.plain
	if out.Scoped = at.scope.set(interfaceIn(t)) != nil; out.Scoped {
		memo = &at.scope.memo
	} else {
		at = at.in(nil)
	}
	if known := memo.At(t); known != nil {
		return known.(*Type)
	}
	memo.Set(t, out)
	s.state.Types = append(s.state.Types, out)
	faults := len(s.faults)
	if !s.fillConverted(out, at) {
		s.fill(out, at)
	}
	// A struct's faults are reported once, at its fields; others at every use.
	if len(s.faults) > faults && out.Shape.Kind != schema.Struct {
		memo.Delete(t)
	}
	return out
}

// checkVisible refuses a type whose name means something else in the generated
// code, where the state's type parameters are always in scope.
func (s *shaper) checkVisible(t types.Type, at site) {
	named, ok := t.(interface{ Obj() *types.TypeName })
	if !ok || named.Obj().Parent() != s.pkg.Types.Scope() {
		return
	}
	for p := range s.state.Named.TypeParams().TypeParams() {
		if p.Obj().Name() == named.Obj().Name() {
			s.errorf(p.Obj().Pos(), "type parameter %s hides the type of %s; rename the parameter", p, at.path)
		}
	}
}

func (s *shaper) fill(out *Type, at site) {
	container := func(kind schema.Kind, elem types.Type, step string) {
		out.Shape.Kind = kind
		out.Elem = s.shape(elem, at.then(step))
		out.Shape.Elem = out.Elem.Shape
	}
	if param, ok := types.Unalias(out.Go).(*types.TypeParam); ok {
		*out.Shape = schema.Type{Kind: schema.Param, Size: param.Index(), Name: param.Obj().Name()}
		return
	}
	switch t := out.Go.Underlying().(type) {
	case *types.Basic:
		s.fillBasic(out, t, at)
	case *types.Array:
		if t.Len() < 0 {
			s.refuse(at, s.typeError(at.pos))
		}
		out.Shape.Size = int(t.Len())
		container(schema.Array, t.Elem(), "[i]")
	case *types.Slice:
		container(schema.Slice, t.Elem(), "[i]")
	case *types.Pointer:
		container(schema.Pointer, t.Elem(), "")
	case *types.Map:
		out.Key = s.shape(t.Key(), at.then("[key]").in(nil))
		out.Shape.Key = out.Key.Shape
		if !types.Comparable(t.Key()) && out.Key.Shape.Kind != 0 {
			s.refuse(at, s.typeError(at.pos))
		} else if reason := storable.Key(out.Key.Shape, s.converted); reason != "" {
			s.refuse(at, reason)
		} else {
			s.keys = append(s.keys, keyUse{out.Key, at})
		}
		container(schema.Map, t.Elem(), "[k]")
	case *types.Struct:
		s.fillStruct(out, t, at)
	case *types.Signature:
		s.refuse(at, storable.Func)
	case *types.Chan:
		s.refuse(at, storable.Chan)
	case *types.Interface:
		s.fillInterface(out, t, at)
	}
}

var basicKinds = map[types.BasicInfo]schema.Kind{
	types.IsBoolean:                    schema.Bool,
	types.IsInteger:                    schema.Int,
	types.IsInteger | types.IsUnsigned: schema.Uint,
	types.IsFloat:                      schema.Float,
	types.IsComplex:                    schema.Complex,
	types.IsString:                     schema.String,
}

// storedSizes makes int 64 bits wide wherever the generator runs.
var storedSizes = types.SizesFor("gc", "amd64")

func (s *shaper) fillBasic(out *Type, t *types.Basic, at site) {
	out.Shape.Kind = basicKinds[t.Info()]
	switch {
	case t.Kind() == types.UnsafePointer:
		s.refuse(at, storable.Unsafe)
	case out.Shape.Kind == 0:
		s.refuse(at, s.typeError(at.pos))
	case t.Info()&types.IsNumeric != 0:
		out.Shape.Size = 8 * int(storedSizes.Sizeof(t))
	}
}

func (s *shaper) fillStruct(out *Type, t *types.Struct, at site) {
	if isTime(t) {
		out.Shape.Kind = schema.Time
		return
	}
	var pkgPath string
	if named, ok := types.Unalias(out.Go).(*types.Named); ok {
		out.Shape.Name, pkgPath, out.Rebuild = s.name(named), named.Obj().Pkg().Path(), s.rebuilds[named.Obj()]
		out.Shape.Dropped = slices.Compact(slices.Sorted(slices.Values(s.dropped[named.Obj()])))
	}
	switch kind := s.marshalKind(out.Go); {
	case kind != 0:
		out.Shape.Kind, out.Shape.Dropped, out.Rebuild = kind, nil, nil
	case isMessage(out.Go):
		s.refuse(at, storable.ByPointer(s.show(out.Go)))
	case Known(out.Go) == storable.Mutex || s.private(t, true):
		s.refuse(at, storable.Private(pkgPath, s.show(out.Go)))
	default:
		s.fillFields(out, t, at)
	}
}

// name returns the name of a type as the state's package writes it, or "".
func (s *shaper) name(t types.Type) string {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(s.show(named), "[")
	return name
}

func (s *shaper) fillFields(out *Type, t *types.Struct, at site) {
	out.Shape.Kind = schema.Struct
	names := map[string]bool{}
	for i := range t.NumFields() {
		v := t.Field(i)
		if v.Name() == "_" {
			continue
		}
		if role := s.role(v); role != 0 {
			out.Omitted = append(out.Omitted, Omitted{v, role})
			continue
		}
		at := at.then("." + v.Name()).in(s.fieldScope(v))
		if s.owns(v) {
			at.pos, at.bare = v.Pos(), false
		}
		name, err := storable.FieldName(v.Name(), t.Tag(i))
		switch {
		case err != nil:
			s.refuse(at, err.Error())
		case names[name]:
			s.refuse(at, storable.Repeated(name))
		case slices.Contains(out.Shape.Dropped, name):
			s.refuse(at, name+" is marked dropped; give the field another name in a cbor tag, or take the name out of //syncgen:dropped")
		}
		names[name] = true
		field := Field{v, name, s.shape(v.Type(), at)}
		out.Fields = append(out.Fields, field)
		out.Shape.Fields = append(out.Shape.Fields, schema.Field{Name: name, Type: field.Type.Shape})
	}
	slices.SortFunc(out.Fields, func(a, b Field) int { return storable.CompareNames(a.Name, b.Name) })
	sortMembers(out.Shape)
	s.checkNameable(out, at)
}

func sortMembers(t *schema.Type) {
	slices.SortFunc(t.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
}
