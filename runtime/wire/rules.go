package wire

import (
	"reflect"
	"slices"
	"unique"
)

// A Rule tells reflection what a directive says, which it could not otherwise see.
// Generated code lists a state's rules in the StorageRules method of its codec.
type Rule struct{ addTo func(*ruleSet) }

// A CaseOf is one member of an interface's set of cases.
type CaseOf struct {
	name string
	typ  reflect.Type // nil if the case is dropped
}

// Case is a type that an interface may hold, under its stored name.
func Case[T any](name string) CaseOf { return CaseOf{name, reflect.TypeFor[T]()} }

// Dropped is a case that has been given up. A stored value of it fails to decode.
func Dropped(name string) CaseOf { return CaseOf{name: name} }

// OneOf gives the cases of the interface I.
func OneOf[I any](cases ...CaseOf) Rule {
	return Rule{func(b *ruleSet) { b.cases[reflect.TypeFor[I]()] = cases }}
}

// CallOneOf gives the cases that I has under [InCalls].
func CallOneOf[I any](cases ...CaseOf) Rule {
	return Rule{func(b *ruleSet) { b.callCases[reflect.TypeFor[I]()] = cases }}
}

// FieldOneOf gives the cases that I has in one field of the struct S.
func FieldOneOf[S, I any](name string, cases ...CaseOf) Rule {
	return Rule{func(b *ruleSet) {
		b.fieldCases[field{reflect.TypeFor[S](), name}] = scope{reflect.TypeFor[I](): cases}
	}}
}

// Local leaves fields of the struct S to each process.
func Local[S any](names ...string) Rule { return omit[S](holdsLocal, names) }

// Derived leaves fields of the struct S to be rebuilt.
func Derived[S any](names ...string) Rule { return omit[S](holdsDerived, names) }

func omit[S any](role trait, names []string) Rule {
	return Rule{func(b *ruleSet) {
		for _, name := range names {
			b.omitted[field{reflect.TypeFor[S](), name}] = role
		}
	}}
}

// RebuildWith names the method that computes the derived fields within an S.
func RebuildWith[S any](rebuild func(*S)) Rule {
	return Rule{func(b *ruleSet) {
		b.rebuilds[reflect.TypeFor[S]()] = func(v reflect.Value) { rebuild(as[S](v)) }
	}}
}

// Convert stores a T through another type. A nil pointer, interface, function or
// channel is stored as nil, and reaches neither function.
func Convert[T, Stored any](encode func(T) (Stored, error), decode func(Stored) (T, error)) Rule {
	return Rule{func(b *ruleSet) { b.conversions[reflect.TypeFor[T]()] = newConversion(encode, decode) }}
}

// Unique stores a [unique.Handle] of T, which reflection alone cannot make.
func Unique[T comparable]() Rule {
	return Rule{func(b *ruleSet) { b.conversions[reflect.TypeFor[unique.Handle[T]]()] = handleConversion[T]() }}
}

// MapOf names a type of map in the state, so that the compiler makes code to compare it.
func MapOf[K comparable, V any]() Rule {
	return Rule{func(b *ruleSet) { b.maps[[2]reflect.Type{reflect.TypeFor[K](), reflect.TypeFor[V]()}] = mapOf[K, V]{} }}
}

// InCalls is a Home for arguments and results. In them, an interface also has the
// cases that the state's fields list for it.
type InCalls[Home any] struct{}

func (InCalls[Home]) ruleSet() *ruleSet { return ruleSetOf(reflect.TypeFor[Home]()) }

// CallsOf is for syncgen's own use. It is [InCalls] where only the state S is at hand.
type CallsOf[S any] struct{}

func (CallsOf[S]) ruleSet() *ruleSet { return registry.near(reflect.TypeFor[S]()) }

// Register makes the rules of Home known where no Home is at hand: to [DeepCopy],
// to tools, and to the search for an error's path. S is the state.
func Register[Home, S any]() { registry.add(reflect.TypeFor[S](), ruleSetOf(reflect.TypeFor[Home]())) }

// CasesOf is for syncgen's own use. It returns, by stored name, every type that
// the rules of a state list for an interface.
func CasesOf(state, iface reflect.Type) map[string]reflect.Type {
	b, types := registry.near(state), map[string]reflect.Type{}
	cases := slices.Concat(b.cases[iface], b.callCases[iface])
	for _, s := range b.fieldCases {
		cases = append(cases, s[iface]...)
	}
	for _, c := range cases {
		if c.typ != nil {
			types[c.name] = c.typ
		}
	}
	return types
}
