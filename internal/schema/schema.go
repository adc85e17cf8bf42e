// Package schema describes what a state stores, and compares two descriptions.
//
// One description has three homes: syncgen.lock and the generated code hold it
// as text, and the log holds it as CBOR. The generator and the runtime judge a
// change with the same [Compare].
package schema

// A State describes one version of a shared state.
type State struct {
	ID      string
	Version int
	// Type is the state's struct. Its Dropped also lists the dropped update ids.
	Type *Type
	// Updates are sorted by id.
	Updates []Update
}

// An Update describes one mutator.
type Update struct {
	ID string
	// Params are the stored parameters, by position; a Stamp is not among them.
	Params []*Type
	// Fingerprint changes when the mutator's behaviour may have.
	Fingerprint string
	Retired     bool
}

// A Type is the shape of a stored value. Recursive types form cycles.
type Type struct {
	Kind Kind
	// Size is the bits of a number (64 for int, uint and uintptr), the length
	// of an Array, or the index of a Param.
	Size int
	// Key is set for a Map, and Elem for an Array, Slice, Map or Pointer.
	Key, Elem *Type
	// Fields are a Struct's, or the listed cases of a OneOf or Any, sorted by name.
	Fields []Field
	// Dropped are the sorted names that such a type has given up on purpose.
	Dropped []string
	// Name is the Go name of a Struct, an interface, a Param or a self-marshalling
	// type, if it has one. Only the last reaches the log, where early schemas lack it.
	Name string
	// Proto describes a Binary that is a protobuf message. Early schemas lack it too.
	Proto Proto
}

// A Field is a struct's field or an interface's case, under its stored name.
type Field struct {
	Name string
	Type *Type
}

// A Kind says how a value is stored.
type Kind uint8

// The kinds.
const (
	Bool Kind = iota + 1
	Int
	Uint
	Float
	Complex
	String
	Time
	Array
	Slice
	Map
	Pointer
	Struct
	CBOR   // through MarshalCBOR
	Binary // through MarshalBinary
	Text   // through MarshalText
	Param  // a type parameter; the runtime replaces it with its argument
	OneOf  // an interface: nil, or one of its cases
	Any    // like OneOf, but with the cases of [Type.Case] besides those listed
)
