// Package wire encodes, decodes, copies and compares the values of a shared state.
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
// Patches are made and applied by reflection too, on the same plans: see [Patcher].
// Generated code adds only each mutator's [Footprint], and the types of the maps to compare.
//
// Equal values have equal encodings, and whatever is encoded can be decoded.
// docs/spec/values.md specifies them, and docs/spec/patches.md the patches.
package wire
