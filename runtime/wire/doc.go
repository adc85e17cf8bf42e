// Package wire encodes, decodes and copies the values of a shared state.
//
// Programs need only [ErrShared]. All the rest is for generated code, or for this
// module's own packages where its comment says "for syncgen's own use".
//
// Each kind of value has up to three functions, which compose because they all
// have one form:
//
//	EncodeX(e *Encoder, p *T)  appends *p
//	DecodeX(d *Decoder, p *T)  fills *p, which must be zero
//	CloneX(c *Cloner, p *T)    replaces what *p refers to with copies
//
// A nil clone function says that assignment copies all there is. Errors are
// sticky, so generated code checks none.
//
// What generated code does not spell out, such as type arguments, interfaces and
// types with //syncgen:encode functions, goes through reflection. That follows a
// plan, made once for each type from the state's list of [Rule] values.
//
// The type parameter Home is the state's generated codec. It has those rules, and
// its package is the one whose private fields are stored directly.
//
// # Format
//
// Equal values have equal encodings, and whatever is encoded can be decoded.
//
//	boolean, integer  as in CBOR, in the shortest form
//	float             bit for bit, at its own width
//	complex           an array of two floats
//	string            text, or a byte string if it is not UTF-8
//	array, slice      an array, or a byte string if the elements are a kind of uint8
//	map               a map, in the bytewise order of the encoded keys
//	struct            a map from stored name to value, in that same order
//	pointer           its target, after tag 22098 if that begins with null or this tag
//	nil               null
//	time.Time         tag 1001 on {1: seconds, -9: nanoseconds, -10: zone, "name": fixed
//	                  zone, "offset": seconds east}, less all but the first where zero
//	self-marshalling  null for the zero value; else tag 24 on the bytes of MarshalCBOR,
//	                  the bytes of MarshalBinary, or the string of MarshalText
//	interface         an array of its case's name and its value
//	converted         its stored type, as a pointer to that if the Go type can be nil
//	arguments         an array
//
// A field that is absent decodes as zero, except that the maps in it are empty.
package wire
