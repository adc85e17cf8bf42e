package schema

import "fmt"

// A ChangeKind says how the code differs from what is stored.
type ChangeKind uint8

// The kinds of change.
const (
	// Retyped is a value that the code cannot read.
	Retyped ChangeKind = iota + 1
	// Narrowed is a number of which the code can read only some values.
	Narrowed
	// Widened is a number of which the code reads every value, and can write more.
	Widened
	// Added is a field, update or trailing parameter that only the code has.
	Added
	// Removed is a field, update or trailing parameter that the code lacks.
	Removed
	// Dropped is a field or update that the code has given up on purpose.
	Dropped
	// Rewritten is an update whose fingerprint differs.
	Rewritten
	// Undropped is a name that is given up in what is stored but not in the code,
	// or that the code uses anew. Only [Undrops] reports it.
	Undropped
)

// A Change is one difference between what is stored and the code.
type Change struct {
	Kind ChangeKind
	// Update is the id of the update that changed, or in whose parameters the
	// change lies. It is empty for a change in the state.
	Update string
	// Path is a shortest way to the change: "Jobs[].Owner" in the state, "Put" for
	// an update, "Put(#2).Tags" in its second parameter. "[key]" enters a map's keys.
	Path string
	// From and To are the stored type and the code's, where they exist, or the
	// two fingerprints.
	From, To string

	// Name is the stored name of the innermost field on Path, and Struct is the
	// code's struct that has or lacks it. They are unset if Path has no field.
	Name   string
	Struct *Type
	// Case says that the case Name of the interface Struct has come or gone. On
	// Path it is written as in a type assertion: "Rule.(*Not)".
	Case bool
}

// IsUpdate reports whether c concerns an update as a whole, not its parameters.
func (c Change) IsUpdate() bool { return c.Update != "" && c.Path == c.Update }

// Subject names what changed, as in "field Jobs[].Owner".
func (c Change) Subject() string {
	switch {
	case c.IsUpdate():
		return "update " + c.Path
	case c.Case:
		return "case " + c.Path
	case c.Struct == nil:
		return "parameter " + c.Path
	}
	return "field " + c.Path
}

func (c Change) String() string {
	switch c.Kind {
	case Retyped:
		return fmt.Sprintf("%s changed from %s to %s", c.Subject(), c.From, c.To)
	case Narrowed:
		return fmt.Sprintf("%s narrowed from %s to %s", c.Subject(), c.From, c.To)
	case Widened:
		return fmt.Sprintf("%s widened from %s to %s", c.Subject(), c.From, c.To)
	case Added:
		return c.Subject() + " is new"
	case Removed:
		return c.Subject() + " is stored but not in the code"
	case Dropped:
		return c.Subject() + " was dropped"
	case Rewritten:
		return "the body of " + c.Subject() + " changed"
	}
	return c.Path + " is no longer dropped"
}
