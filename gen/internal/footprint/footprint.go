// Package footprint works out which parts of a state a mutator can write, so
// that undoing a call costs what it touched and not the size of the state.
//
// The runtime undoes a batch by restoring the places of each update from the
// committed copy, in any order. So a footprint may be too large, never too
// small. It also covers a call that ends in a panic.
package footprint

import (
	"fmt"
	"go/constant"
	"go/types"
	"strings"
)

// A Footprint is all that one mutator can write.
type Footprint struct {
	// Everything says that the whole state must be restored. Places is then empty.
	Everything bool
	// Places do not repeat, and none lies within a Whole one. A mutator that
	// writes nothing has none.
	Places []Place
	// FailsClean says that no write can come before a returned error. It says
	// nothing about panics.
	FailsClean bool
}

// A Place is a field of the state, or a part of one.
type Place struct {
	// Path leads from the receiver to the field, through struct values only. It
	// is not empty, it spells out embedded fields, and the mutator's package can
	// name all of it.
	Path []*types.Var
	Kind Kind
	// Key is set if Kind is Entry.
	Key Key
}

// A Kind says how much of a field is written.
type Kind int

const (
	// Whole is the field and all that it refers to. Restore it by a deep copy.
	Whole Kind = iota
	// Entry is one entry of a map, and all that the entry refers to. Restore it
	// by a deep copy or a deletion; if either map is nil, restore the field.
	Entry
	// Tail is the end of a slice that is only appended to. Restore it by cutting
	// the slice to the committed length; if the committed slice is nil or longer
	// (another update of the batch shortened this one), restore the field.
	Tail
)

// A Key says how to find the key of an [Entry] before the mutator runs. The
// value that it describes is assignable to the map's key type.
type Key struct {
	From Origin
	// Param is an index into the mutator's parameters, for FromParam and
	// FromParamKeys. A leading runtime.Stamp is counted, but is never the one meant.
	Param int
	// Path leads from the parameter (FromParam) or the receiver (FromState) to
	// the key, under the same rules as [Place.Path]. For a parameter it may be empty.
	Path []*types.Var
	// Offset is added to an integer key, for FromState: it is 1 for
	// "s.Next++; s.Jobs[s.Next] = job". It is between 0 and 127.
	Offset int
	// Const is a boolean, string or integer, for FromConst.
	Const constant.Value

	param string // the parameter's name
}

// An Origin says where a key comes from.
type Origin int

const (
	// FromParam is an argument, or a field of one.
	FromParam Origin = iota
	// FromParamKeys is every key of an argument that is a map. The mutator
	// neither changes nor keeps that map.
	FromParamKeys
	// FromConst is a constant.
	FromConst
	// FromState is a field of the state as it is just before the mutator runs, so
	// it has to be captured then.
	FromState
)

// String describes f on one line: "Jobs[state.Next+1], Next, Log[len:]".
func (f Footprint) String() string {
	var places []string
	for _, p := range f.Places {
		places = append(places, p.String())
	}
	text := strings.Join(places, ", ")
	switch {
	case f.Everything:
		text = "everything"
	case text == "":
		text = "nothing"
	}
	if !f.FailsClean {
		text += "; may write before an error"
	}
	return text
}

func (p Place) String() string {
	field := strings.TrimPrefix(selectors(p.Path), ".")
	switch p.Kind {
	case Entry:
		return field + "[" + p.Key.String() + "]"
	case Tail:
		return field + "[len:]"
	default:
		return field
	}
}

func (k Key) String() string {
	switch {
	case k.From == FromConst:
		return k.Const.ExactString()
	case k.From == FromParamKeys:
		return "keys of " + k.param
	case k.From == FromParam:
		return k.param + selectors(k.Path)
	case k.Offset != 0:
		return fmt.Sprintf("state%s+%d", selectors(k.Path), k.Offset)
	default:
		return "state" + selectors(k.Path)
	}
}

func selectors(path []*types.Var) string {
	var b strings.Builder
	for _, field := range path {
		b.WriteString("." + field.Name())
	}
	return b.String()
}
