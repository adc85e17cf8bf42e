package model

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// A listedCase is a type that an interface is to hold.
type listedCase struct {
	name string // as stored, less the star of a pointer
	typ  types.Type
	pos  token.Pos // of the directive, if one lists it
}

func (c listedCase) storedName() string {
	if pointee(c.typ) != nil {
		return "*" + c.name
	}
	return c.name
}

// A caseSet is what one interface holds in some places.
type caseSet struct {
	iface   types.Type
	cases   []listedCase
	dropped []string
}

// listCases resolves the types that a oneof names.
func (b *builder) listCases(pkg *types.Package, use directive.Use) []listedCase {
	var cases []listedCase
	for _, arg := range use.Names {
		name, expr, renamed := strings.Cut(arg, "=")
		if !renamed {
			expr = name
		}
		found := b.typeNamed(pkg, use.Pos, expr)
		if found == nil {
			b.errorf(use.Pos, "%s is not a type that this package can name", expr)
			continue
		}
		if !renamed {
			name = caseName(found)
		}
		cases = append(cases, listedCase{strings.TrimPrefix(name, "*"), found, use.Pos})
	}
	return cases
}

// typeNamed returns the type that expr means at pos or else in another file of pkg, or nil.
// A file cannot import a package that only a comment uses.
func (b *builder) typeNamed(pkg *types.Package, pos token.Pos, expr string) types.Type {
	places := []token.Pos{pos}
	for file := range pkg.Scope().Children() {
		places = append(places, file.Pos())
	}
	for _, at := range places {
		if found, err := types.Eval(b.pkg.Fset, pkg, at, expr); err == nil && found.IsType() {
			return found.Type
		}
	}
	return nil
}

// caseName leaves out packages, so that a type can move between them.
func caseName(t types.Type) string {
	return types.TypeString(types.Unalias(t), func(*types.Package) string { return "" })
}

// ownSet returns the cases that an interface has wherever no field lists others.
func (s *shaper) ownSet(iface types.Type) caseSet {
	var obj types.Object
	if named := source.Named(iface); named != nil {
		obj = named.Obj()
	}
	return s.setOf(iface, obj)
}

// setOf returns the cases that the directives on obj give an interface.
func (s *shaper) setOf(iface types.Type, obj types.Object) caseSet {
	set := caseSet{iface, slices.Clone(s.oneOfs[obj]), slices.Compact(slices.Sorted(slices.Values(s.dropped[obj])))}
	methods := iface.Underlying().(*types.Interface)
	if methods.NumMethods() == 0 {
		return set
	}
	if len(set.cases) == 0 {
		set.cases = s.implementers(iface)
	}
	// Where a value is a case, so is a pointer to one, since Go lets it in as well.
	for _, c := range set.cases {
		p := listedCase{c.name, types.NewPointer(c.typ), c.pos}
		if types.Implements(p.typ, methods) && !slices.ContainsFunc(set.cases, func(c listedCase) bool { return types.Identical(c.typ, p.typ) }) {
			set.cases = append(set.cases, p)
		}
	}
	return set
}

// implementers returns the types of the interface's package and the state's that
// implement it. The state itself is left out, and so are functions and channels.
func (s *shaper) implementers(iface types.Type) []listedCase {
	pkgs, args := []*types.Package{s.pkg.Types}, []types.Type(nil)
	if named := source.Named(iface); named != nil && named.Obj().Pkg() != nil {
		pkgs, args = slices.Compact(append(pkgs, named.Obj().Pkg())), slices.Collect(named.TypeArgs().Types())
	}
	var cases []listedCase
	for _, pkg := range pkgs {
		for _, name := range pkg.Scope().Names() {
			obj, _ := pkg.Scope().Lookup(name).(*types.TypeName)
			if obj == nil || obj.IsAlias() || !s.visible(obj) || obj == s.state.Named.Obj() {
				continue
			}
			t := instantiate(obj.Type(), args)
			if t == nil || !isData(t) {
				continue
			}
			for _, t := range []types.Type{t, types.NewPointer(t)} {
				if types.Implements(t, iface.Underlying().(*types.Interface)) {
					cases = append(cases, listedCase{name: name, typ: t})
				}
			}
		}
	}
	return cases
}

// instantiate gives a generic type the arguments of a generic interface. It returns
// nil if they do not fit.
func instantiate(t types.Type, args []types.Type) types.Type {
	named, ok := t.(*types.Named)
	if !ok || named.TypeParams().Len() == 0 {
		return t
	}
	if named.TypeParams().Len() != len(args) {
		return nil
	}
	instance, _ := types.Instantiate(nil, t, args, true) // It is nil with an error.
	return instance
}

func isData(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Interface, *types.Signature, *types.Chan:
		return false
	case *types.Basic:
		return t.Kind() != types.Invalid
	}
	return true
}

func (s *shaper) fillInterface(out *Type, t *types.Interface, at site) {
	set := at.scope.set(out.Go)
	if set == nil {
		set = new(s.ownSet(out.Go))
	}
	*out.Shape = schema.Type{Kind: schema.OneOf, Name: s.name(out.Go), Dropped: set.dropped}
	switch {
	case types.Identical(out.Go, types.NewInterfaceType(nil, nil)):
		out.Shape.Kind, out.Shape.Name = schema.Any, schema.AnyName
	case t.NumMethods() == 0:
		out.Shape.Kind = schema.Any
	case len(set.cases) == 0 && s.cannotList(out.Go, at):
		s.refuseUnlisted(out.Go, at)
	case len(set.cases) == 0:
		s.refuse(at, storable.Interface)
	}
	if named := source.Named(out.Go); named != nil && len(set.cases) > 0 && !s.visible(named.Obj()) {
		s.refuse(at, "the interface "+s.show(named)+" is private to its package; export it"+storable.WayOut)
	}
	for _, c := range set.cases {
		if reason := s.checkCase(out, c); reason != "" {
			s.refuse(site{pos: cmp.Or(c.pos, at.pos), path: at.path}, reason)
			continue
		}
		name, faults := c.storedName(), len(s.faults)
		held := s.shape(c.typ, at.then(".("+name+")"))
		if len(s.faults) > faults && !c.pos.IsValid() {
			// Nobody asked for this case, so one message about the choice says more.
			first := s.faults[faults].Message
			s.faults = s.faults[:faults]
			if s.cannotList(out.Go, at) {
				s.refuseUnlisted(out.Go, at)
			} else {
				s.errorf(at.pos, "%s; or leave %s out of the cases of %s, by listing the others with //syncgen:oneof", first, name, s.show(out.Go))
			}
			return
		}
		out.Cases = append(out.Cases, Case{name, held})
		out.Shape.Fields = append(out.Shape.Fields, schema.Field{Name: name, Type: held.Shape})
		sortMembers(out.Shape)
	}
}

// cannotList reports whether a oneof for an interface has no place to go: neither the
// interface nor a field that holds it is the user's.
func (s *shaper) cannotList(iface types.Type, at site) bool {
	named := source.Named(iface)
	return at.bare && (named == nil || !s.owns(named.Obj()))
}

func (s *shaper) refuseUnlisted(iface types.Type, at site) {
	fix := "use a concrete type, or an interface of your own whose cases a //syncgen:oneof lists"
	if isStream(iface) {
		fix = "use a []byte, or let a read take an io.Writer and write to it"
	}
	s.errorf(at.pos, "cannot copy %s: the interface %s may hold any type; %s", at.path, s.show(iface), fix)
}

// checkCase says why c cannot join the cases that an interface has so far, or returns "".
func (s *shaper) checkCase(iface *Type, c listedCase) string {
	name, named := c.storedName(), source.Named(c.typ)
	switch {
	case types.IsInterface(c.typ):
		return fmt.Sprintf("the case %s is an interface itself; list its cases instead", name)
	case !types.AssignableTo(c.typ, iface.Go):
		return fmt.Sprintf("the case %s does not implement %s; list the pointer or another type", s.show(c.typ), s.show(iface.Go))
	case named != nil && !s.visible(named.Obj()):
		return fmt.Sprintf("the case %s is private to its package; export it", s.show(c.typ))
	case iface.Shape.DropsCase(name):
		return fmt.Sprintf("the case %s is marked dropped; give it another name, as in //syncgen:oneof NAME=%[1]s, or take it out of //syncgen:dropped", name)
	case iface.Holds(c.typ):
		return fmt.Sprintf("%s is a case already; list it once at most", s.show(c.typ))
	case iface.Shape.Case(name) != nil:
		return fmt.Sprintf("two cases are stored as %s; rename one, as in //syncgen:oneof NAME=%s", name, s.show(c.typ))
	}
	return ""
}

// Holds reports whether c is a case of the interface t, listed or built in.
func (t *Type) Holds(c types.Type) bool {
	if t.caseOf(c) != nil {
		return true
	}
	for nesting := 0; t.Shape.Kind == schema.Any && nesting <= schema.MaxCaseNesting; nesting++ {
		switch u := types.Unalias(c).(type) {
		case *types.Basic:
			return u.Kind() != types.UnsafePointer
		case *types.Interface:
			return u.Empty() && nesting > 0
		case *types.Slice:
			c = u.Elem()
		case *types.Map:
			if c = u.Elem(); !types.Identical(u.Key(), types.Typ[types.String]) {
				return false
			}
		default:
			return false
		}
	}
	return false
}

// caseOf returns the listed case of the interface t that has type c, or nil.
func (t *Type) caseOf(c types.Type) *Type {
	for _, listed := range t.Cases {
		if types.Identical(listed.Type.Go, c) {
			return listed.Type
		}
	}
	return nil
}
