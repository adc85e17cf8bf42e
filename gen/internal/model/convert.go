package model

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// pair matches a package's encode functions with its decode functions.
func (b *builder) pair(p *packages.Package, halves []directive.Use) {
	funcs := map[directive.Verb][]*types.Func{}
	for _, use := range halves {
		fn, _ := p.Types.Scope().Lookup(use.Func.Name.Name).(*types.Func)
		if fn == nil || use.Func.Body == nil || !converts(fn.Signature()) {
			b.errorf(use.Func.Name.Pos(), "%s is marked //syncgen:%s, so it must be a func(From) (To, error)", use.Func.Name, use.Verb)
			continue
		}
		funcs[use.Verb] = append(funcs[use.Verb], fn)
	}
	decoders, first := funcs[directive.Decode], len(b.pairs)
	for _, encode := range funcs[directive.Encode] {
		params := typeParams(encode.Signature().TypeParams())
		t, stored := ends(encode, params)
		i := slices.IndexFunc(decoders, func(decode *types.Func) bool {
			from, to := ends(decode, params)
			return from != nil && types.Identical(from, stored) && types.Identical(to, t)
		})
		var other *Conversion
		if i >= 0 {
			other, _ = findPair(b.pairs[first:], t)
		}
		switch {
		case i < 0:
			b.errorf(encode.Pos(), "%s has no way back; add a func(%s) (%s, error) marked //syncgen:decode", encode.Name(), b.show(stored), b.show(t))
			continue
		case source.Named(t) == nil:
			b.errorf(encode.Pos(), "%s would change how every %s is stored; give the type a name of its own", encode.Name(), b.show(t))
		case isByte(stored):
			b.errorf(encode.Pos(), "%s returns a single byte, which is stored differently in a slice; use a wider integer", encode.Name())
		case other != nil:
			b.errorf(encode.Pos(), "%s and %s both encode %s; keep one", encode.Name(), other.Encode.Name(), b.show(t))
		default:
			b.pairs = append(b.pairs, Conversion{Encode: encode, Decode: decoders[i]})
		}
		decoders = slices.Delete(decoders, i, i+1)
	}
	for _, decode := range decoders {
		stored, t := ends(decode, typeParams(decode.Signature().TypeParams()))
		b.errorf(decode.Pos(), "%s has no way there; add a func(%s) (%s, error) marked //syncgen:encode", decode.Name(), b.show(t), b.show(stored))
	}
}

func converts(sig *types.Signature) bool {
	return sig.Params().Len() == 1 && !sig.Variadic() && sig.Results().Len() == 2 && source.IsError(sig.Results().At(1).Type())
}

func isByte(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[types.Byte]) }

// ends returns what fn takes and gives with these type arguments, or nils if they do not fit.
func ends(fn *types.Func, args []types.Type) (from, to types.Type) {
	sig := fn.Signature()
	if sig.TypeParams().Len() != len(args) {
		return nil, nil
	}
	if len(args) > 0 {
		instance, err := types.Instantiate(nil, sig, args, true)
		if err != nil {
			return nil, nil
		}
		sig = instance.(*types.Signature)
	}
	return sig.Params().At(0).Type(), sig.Results().At(0).Type()
}

// findPair returns the first pair that stores a t, and the type that it stores it
// as. A generic pair must have the type parameters of t's own type.
func findPair(pairs []Conversion, t types.Type) (*Conversion, types.Type) {
	named := source.Named(t)
	if named == nil {
		return nil, nil
	}
	for _, pair := range pairs {
		if pair.Encode.Signature().TypeParams().Len() > 0 {
			pair.TypeArgs = slices.Collect(named.TypeArgs().Types())
		}
		if from, stored := ends(pair.Encode, pair.TypeArgs); from != nil && types.Identical(from, t) {
			return &pair, stored
		}
	}
	return nil, nil
}

// usablePairs returns the pairs that the generated code can call, its own first.
func (b *builder) usablePairs() []Conversion {
	var own, others []Conversion
	for _, pair := range b.pairs {
		if pair.Encode.Pkg() == b.pkg.Types {
			own = append(own, pair)
		} else if b.visible(pair.Encode) && b.visible(pair.Decode) {
			others = append(others, pair)
		}
	}
	return append(own, others...)
}

// pairForState returns a pair for the state's own type or a pointer to it, or nil.
func (s *shaper) pairForState() *Conversion {
	byValue, _ := findPair(s.pairs, s.state.Named)
	byPointer, _ := findPair(s.pairs, types.NewPointer(s.state.Named))
	return cmp.Or(byValue, byPointer)
}

// fillConverted describes a type that is stored through another, and reports
// whether out is one.
func (s *shaper) fillConverted(out *Type, at site) bool {
	var stored types.Type
	if out.Conversion, stored = findPair(s.pairs, out.Go); stored == nil {
		stored = s.builtIn(out.Go, at)
	}
	if stored == nil {
		return false
	}
	// Set before the descent, since the stored type may lead back here.
	out.Stored = &Type{Go: stored, Shape: new(schema.Type)}
	out.Stored = s.shape(stored, at.in(nil))
	switch {
	case out.IsMessage():
		message := pointee(out.Go)
		*out.Shape = schema.Type{Kind: schema.Pointer, Elem: &schema.Type{Kind: schema.Binary, Name: s.name(message), Proto: describeMessage(message)}}
	case out.Optional():
		*out.Shape = schema.Type{Kind: schema.Pointer, Elem: out.Stored.Shape}
	default:
		s.converted[out.Shape] = true
	}
	return true
}

// builtIn returns the type through which package wire stores a t by itself, or nil.
func (s *shaper) builtIn(t types.Type, at site) types.Type {
	text, data := types.Typ[types.String], types.NewSlice(types.Typ[types.Byte])
	if elem := pointee(t); elem != nil {
		switch {
		case Known(elem) == storable.Location:
			return text
		case isMessage(elem) && s.marshalKind(elem) == 0:
			return data
		}
	}
	switch Known(t) {
	case storable.Buffer:
		return data
	case storable.Builder:
		return text
	case storable.Handle:
		value := source.Named(t).TypeArgs().At(0)
		if _, param := types.Unalias(value).(*types.TypeParam); !param && !Flat(value) {
			s.refuse(at, "a unique.Handle of a pointer or an interface stands for an address in one process; use a handle of an id"+storable.WayOut)
		}
		return types.NewPointer(value)
	}
	return nil
}

// borrowShape gives a converted type the shape of what is stored for it.
func (s *shaper) borrowShape(t *Type) {
	if !s.converted[t.Shape] {
		return
	}
	stored := t
	for range s.state.Types {
		if stored = stored.Stored; !s.converted[stored.Shape] {
			*t.Shape = *stored.Shape
			return
		}
	}
	s.refuse(site{pos: t.Conversion.Encode.Pos(), path: s.show(t.Go)}, storable.Circular)
}

// Optional reports whether a converted type has a nil, which is stored as it is.
func (t *Type) Optional() bool {
	switch t.Go.Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature, *types.Chan:
		return true
	}
	return false
}

// IsMessage reports whether t is stored as a protobuf message.
func (t *Type) IsMessage() bool {
	return t.Stored != nil && t.Conversion == nil && pointee(t.Go) != nil && isMessage(pointee(t.Go))
}
