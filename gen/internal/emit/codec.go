package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// A pass is one of the three things done to a value. They have one form, a
// function of a tool and a pointer, so one walk over a type writes each.
type pass int

const (
	encode pass = iota
	decode
	clone
)

var passes = [...]struct{ verb, tool, toolName string }{
	encode: {"Encode", "Encoder", "e"},
	decode: {"Decode", "Decoder", "d"},
	clone:  {"Clone", "Cloner", "c"},
}

// kindNames are what wire's functions call each kind.
var kindNames = map[schema.Kind]string{
	schema.Bool: "Bool", schema.Int: "Int", schema.Uint: "Uint", schema.Float: "Float",
	schema.Complex: "Complex", schema.String: "String", schema.Time: "Time",
	schema.Array: "Array", schema.Slice: "Slice", schema.Map: "Map", schema.Pointer: "Pointer",
	schema.CBOR: "CBOR", schema.Binary: "Binary", schema.Text: "Text",
}

// spelledOut reports whether the package can write down both t and what t is made
// of, as a guard must. The rare type that it cannot is left to reflection.
func (w *writer) spelledOut(t *model.Type) bool {
	return w.canSpell(t.Go) && w.canSpell(t.Go.Underlying())
}

// A coder writes the calls of one pass within one function.
type coder struct {
	*writer
	pass  pass
	codec jen.Code // a value of the codec type
}

func (c coder) wireFunc(name string) *jen.Statement { return c.wire(passes[c.pass].verb + name) }

// idle reports whether the pass has nothing to do to a t.
func (c coder) idle(t *model.Type) bool { return c.pass == clone && model.Flat(t.Go) }

// reflective reports whether t is left to wire's reflection.
func (c coder) reflective(t *model.Type) bool {
	switch kind := t.Kind(); kind {
	case 0, schema.Param, schema.OneOf, schema.Any:
		return true
	case schema.Time:
		return !c.canSpell(t.Go) && !isTime(t.Go)
	case schema.Struct:
		return !c.spelledOut(t) || t.ListsCases()
	case schema.Map:
		return !c.spelledOut(t) || c.pass == decode && t.Key.Boxed() // Reflection checks that such a key can be hashed.
	case schema.Array, schema.Slice, schema.Pointer:
		// Wire's own functions would take converted bytes for plain ones, and copy mutexes.
		return !c.spelledOut(t) || t.Elem.Stored != nil || c.pass == clone && model.Guarded(t.Elem.Go)
	}
	return false
}

// home returns the type argument from which reflection takes the rules for a t.
func (w *writer) home(t *model.Type) jen.Code {
	if t.Scoped {
		return w.wire("InCalls").Types(w.generic(w.codecName))
	}
	return w.generic(w.codecName)
}

// rebuilds reports whether an argument or result of type t can have derived fields.
func (w *writer) rebuilds(t *model.Type) bool {
	isParam := func(t *model.Type) bool { return t.Kind() == schema.Param }
	return t.Omits(model.Derived) || w.omits(model.Derived) && slices.ContainsFunc(model.Reach(t), isParam)
}

// whole returns the function that does the pass to an argument or result.
func (c coder) whole(t *model.Type) *jen.Statement {
	if c.pass == decode && c.rebuilds(t) {
		return c.wire("DecodeRebuilt").Types(c.home(t))
	}
	return c.function(t)
}

func isTime(t types.Type) bool { return types.TypeString(types.Unalias(t), nil) == "time.Time" }

// reflection returns wire's function that does the pass to a t by reflection.
func (c coder) reflection(t *model.Type) *jen.Statement {
	if c.pass == encode && t.Kind() != schema.Param {
		return c.wireFunc("Value")
	}
	return c.wireFunc("Any")
}

// function returns the function that does the pass to a t.
func (c coder) function(t *model.Type) *jen.Statement {
	switch kind := t.Kind(); {
	case c.reflective(t):
		return c.reflection(t).Types(c.home(t))
	case kind == schema.Struct, t.Elem != nil, kind == schema.Time && !isTime(t.Go):
		return jen.Add(c.codec).Dot(c.useHelper(t, c.pass))
	default:
		return c.wireFunc(kindNames[kind])
	}
}

// element returns the function for the elements of a container.
func (c coder) element(t *model.Type) jen.Code {
	switch {
	case c.idle(t):
		return jen.Nil()
	case c.pass == clone && t.Kind() == schema.Param:
		return c.wire("CloneFunc").Types(c.generic(c.codecName), c.spell(t.Go)).Call()
	}
	return c.function(t)
}

// A place is a variable, written both as an operand of a selector and as an address.
type place struct{ operand, addr jen.Code }

func variable(v jen.Code) place { return place{v, jen.Op("&").Add(v)} }

// call returns the statement that does the pass to the t at a place, or nothing.
func (c coder) call(tool jen.Code, t *model.Type, at place) jen.Code {
	switch kind := t.Kind(); {
	case c.idle(t):
		return jen.Null()
	case c.reflective(t):
	case kind == schema.Time && !isTime(t.Go):
		return c.wireFunc("Time").Call(tool, jen.Parens(pointer(c.qual("time", "Time"))).Call(at.addr))
	case kind == schema.Array:
		return c.wireFunc("Array").Call(tool, jen.Add(at.operand).Index(jen.Op(":")), c.element(t.Elem))
	case kind == schema.Map && c.pass != clone:
		return c.wireFunc("Map").Call(tool, at.addr, c.element(t.Key), c.element(t.Elem))
	case t.Elem != nil:
		return c.wireFunc(kindNames[kind]).Call(tool, at.addr, c.element(t.Elem))
	}
	return c.function(t).Call(tool, at.addr)
}

// list returns the statements that encode or decode the fields of v as one list.
func (c coder) list(locals *scope, tool, v string, fields []string, vars []model.Var) []jen.Code {
	begin, next, end := jen.Id(tool).Dot("Args").Call(jen.Lit(len(vars))), jen.Id(tool), jen.Null()
	if c.pass == decode {
		args := locals.name("args")
		begin, next, end = jen.Id(args).Op(":=").Id(tool).Dot("Args").Call(), jen.Id(args).Dot("Next").Call(), jen.Id(args).Dot("End").Call()
	}
	statements := []jen.Code{begin}
	for i, field := range fields {
		if t, at := vars[i].Value, variable(jen.Id(v).Dot(field)); c.pass == decode && c.rebuilds(t) {
			statements = append(statements, c.whole(t).Call(next, at.addr))
		} else {
			statements = append(statements, c.call(next, t, at))
		}
	}
	return append(statements, end)
}

// copyOf returns an expression for a deep copy of a method's argument or result.
func (w *writer) copyOf(t *model.Type, name string) jen.Code {
	switch c := (coder{w, clone, w.codec()}); {
	case c.idle(t):
		return jen.Id(name)
	case c.reflective(t), w.rebuilds(t):
		return w.wire("CopyAny").Types(w.home(t)).Call(jen.Id(name))
	default:
		return w.wire("Copy").Call(jen.Id(name), c.function(t))
	}
}

// copied returns the statement that replaces a variable with a deep copy, or nothing.
func (w *writer) copied(t *model.Type, name string) jen.Code {
	if t == nil || model.Flat(t.Go) {
		return jen.Null()
	}
	return jen.Id(name).Op("=").Add(w.copyOf(t, name))
}

// assignment returns the statement that sets dst to a shallow copy of src.
func (w *writer) assignment(t *model.Type, dst, src place) jen.Code {
	if model.Guarded(t.Go) {
		return w.wire("Assign").Call(dst.addr, src.addr)
	}
	return jen.Add(dst.operand).Op("=").Add(src.operand)
}
