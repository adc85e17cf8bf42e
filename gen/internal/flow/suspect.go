package flow

import (
	"go/types"
	"regexp"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A standard function that writes a value of the caller's own may still reach the
// receiver, if that value was built from it. These rules say when.

// consuming matches the methods that only move a reader on.
var consuming = regexp.MustCompile(`^(Read|Next|Unread|Seek|Scan|WriteTo)`)

// suspectAll notes what a call of fn may write beyond what it is seen to.
func (u *unseen) suspectAll(fn *types.Func, recv value, args []value) {
	if writesReceiver(fn) && !consuming.MatchString(fn.Name()) {
		u.suspectCopy(recv, fn.Signature().Recv().Type())
	}
	for i, arg := range args {
		param := source.ParamType(fn.Signature(), i)
		switch {
		case writesArg(fn, i) && parsing.MatchString(fn.Name()):
			u.suspectFilled(arg)
		case isInterface(param) && hasMethod(param, "Write"):
			u.suspectCopy(arg, typeOf(arg))
			u.suspectStream(arg)
		case isInterface(param) && hasMethod(param, "Read"), writesThrough(param, typeOf(arg)):
			u.suspectStream(arg)
		}
	}
}

// writesThrough reports whether one of the methods of the interface iface writes its
// receiver if that is a t, as drawing from a source of random numbers does.
func writesThrough(iface, t types.Type) bool {
	if !isInterface(iface) {
		return false
	}
	for m := range iface.Underlying().(*types.Interface).Methods() {
		method := source.Dispatch{On: t, Name: m.Name(), Pkg: m.Pkg()}.Method(t)
		if method != nil && source.IsStandard(method) && writesReceiver(method) {
			return true
		}
	}
	return false
}

func hasMethod(t types.Type, name string) bool {
	return types.NewMethodSet(t).Lookup(nil, name) != nil
}

// suspectCopy is for a shallow copy of a part of the receiver, and for a
// [bytes.Buffer] that was given one of its slices.
func (u *unseen) suspectCopy(pointer value, t types.Type) {
	named := source.Named(t)
	if named == nil || !isPointer(t) || !holdsRefs(u.code.p, named) {
		return
	}
	for _, p := range pointer.targets() {
		if p.Step == Beyond && source.FullName(named.Obj()) == "bytes.Buffer" {
			u.writes.suspect(p, false)
		}
		for _, r := range u.mem.peek(p).refs {
			if r.copied && !p.given() {
				u.writes.suspect(r.place, true)
			}
		}
	}
}

// suspectFilled is for a decoder, which reuses the maps, slices and pointers that it finds.
func (u *unseen) suspectFilled(pointer value) {
	for _, p := range pointer.targets() {
		if !p.given() && isPointer(typeOf(pointer)) {
			for _, h := range u.mem.holdsOf(p, u.mem.peek(p), elemOf(typeOf(pointer)), false) {
				u.writes.suspect(h.object, false)
			}
		}
	}
}

// suspectStream is for a part of the receiver that is handed on to be read from, written to or drawn from.
func (u *unseen) suspectStream(pointer value) {
	for _, p := range pointer.targets() {
		if p.Step != Beyond && isPointer(typeOf(pointer)) {
			u.writes.suspect(p, false)
		}
	}
}
