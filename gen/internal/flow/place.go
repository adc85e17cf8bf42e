package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
)

// A Place is a piece of memory: a root, or a step from another place. Places
// are interned, so that == compares them.
type Place struct {
	Step   Step
	Parent *Place // nil for a root
	Root   *Place

	Field string     // for Field
	Key   Term       // for Element
	Index int        // for Param
	Var   *types.Var // for Global
	// Type is nil if unknown. That of a slice's array or a map's table is the slice or map type.
	Type types.Type

	field *types.Var // for Field, if known

	id, depth int
	name      string
	mem       *memory
	children  map[step]*Place
	erased    *Place // the same path without its keys
	plural    bool   // the path has an Element, so two such places may be one
	varying   bool   // the path has a key that is not the same all through the run

	// These are set for roots only.
	born     int    // when the newest instance was made
	exposed  bool   // a pointer or closure refers to it
	many     bool   // older instances may be alive, so no write replaces its value
	nested   bool   // a recursive function makes it
	relinked bool   // a recursive function has written to it
	owner    *Place // the package variable whose initialiser made it
	fn       *callable
	origin   origin

	instances *instances
}

// A Step says how a place is reached.
type Step int

// The roots come first, and of those the ones that exist before the function runs.
const (
	// Receiver is the value that the traced method is called on.
	Receiver Step = iota
	// Param is the argument that the traced function is given.
	Param
	// Global is a package variable.
	Global
	// Local is a local variable, or a temporary.
	Local
	// Made is what an allocation or a function literal makes.
	Made
	// Field is a field of the struct at the parent.
	Field
	// Element is an element of the array, or an entry of the table, at the parent.
	Element
	// Pointee is the variable, array or table which the pointer, slice or map at
	// the parent referred to on entry.
	Pointee
	// Beyond is the parent, and anything that can be reached from it.
	Beyond
)

// These bounds keep the number of places and values finite. What lies deeper is
// summed up by a Beyond.
const (
	maxDepth   = 16 // of a path
	maxNesting = 5  // of the parts of a stored value
)

// A step is the last part of a path.
type step struct {
	kind  Step
	field string
	key   Term
}

func (p *Place) last() step { return step{p.Step, p.Field, p.Key} }

func fieldStep(name string) step { return step{kind: Field, field: name} }

func elementStep(key Term) step {
	if key.Kind != Const && key.Kind != Entry && key.Kind != LoopKey && key.Kind != computed {
		key = unknown.term
	}
	return step{kind: Element, key: key}
}

var (
	anyElement = elementStep(unknown.term)
	// keysStep leads to the keys of a table, which can hold pointers too.
	keysStep = fieldStep("[keys]")
)

func (m *memory) newRoot(kind Step, name string) *Place {
	p := &Place{Step: kind, id: m.tick(), name: name, mem: m}
	p.Root, p.erased = p, p
	return p
}

// An origin names the code that makes a root, alike in every walk.
type origin struct {
	pos token.Pos
	tag string
	via token.Pos // the call whose summary first brought it along
}

// A rootKey names the local or made thing that one node has in one frame.
type rootKey struct {
	frame *frame
	node  ast.Node
	tag   string
}

func (p *Place) child(s step) *Place {
	switch {
	case p.Step == Beyond:
		return p
	case p.depth >= maxDepth, s.kind == Pointee && (p.recurs() || p.mem.detail >= collapsed && p.links()):
		s = step{kind: Beyond}
	}
	if c := p.children[s]; c != nil {
		return c
	}
	c := &Place{
		Step: s.kind, Parent: p, Root: p.Root, Field: s.field, Key: s.key,
		id: p.mem.tick(), depth: p.depth + 1, mem: p.mem,
		plural:  p.plural || s.kind == Element,
		varying: p.varying || s.kind == Element && !s.key.fixed(),
	}
	c.inferType()
	if p.children == nil {
		p.children = map[step]*Place{}
	}
	p.children[s] = c
	if s.kind == Element {
		s = anyElement
	}
	c.erased = p.erased.child(s)
	return c
}

func children(places []*Place, s step) []*Place {
	out := make([]*Place, len(places))
	for i, p := range places {
		out[i] = p.child(s)
	}
	return out
}

// recurs reports whether p's last field is earlier in its path too, as happens
// in a list or a tree.
func (p *Place) recurs() bool {
	last := ""
	for ; p != nil; p = p.Parent {
		if last == "" {
			last = p.Field
		} else if p.Field == last {
			return true
		}
	}
	return false
}

// given reports whether p exists before the function runs.
func (p *Place) given() bool { return p.Root.Step <= Global }

// inline reports whether p is a part of its parent's value.
func (p *Place) inline() bool { return p.Step == Field || p.Step == Element }

// cell returns the whole variable, array or table that p is a part of.
func (p *Place) cell() *Place {
	for p.inline() {
		p = p.Parent
	}
	return p
}

// bound returns p, or for a Beyond the place at which that starts.
func (p *Place) bound() *Place {
	if p.Step == Beyond {
		return p.Parent
	}
	return p
}

func (p *Place) ancestor(depth int) *Place {
	for p.depth > depth {
		p = p.Parent
	}
	return p
}

// Within reports whether p's path starts with q's.
func (p *Place) Within(q *Place) bool { return p.ancestor(q.depth) == q }

// mayBeWithin is like Within, for keys that can be equal unless differ says no.
func (p *Place) mayBeWithin(q *Place, differ func(a, b Term) bool) bool {
	if !p.erased.Within(q.erased) {
		return false
	}
	for p = p.ancestor(q.depth); p != q; p, q = p.Parent, q.Parent {
		if p.Step == Element && differ(p.Key, q.Key) {
			return false
		}
	}
	return true
}

// overlaps reports whether p and q can have a byte in common.
func (p *Place) overlaps(q *Place) bool { return p.contains(q) || q.contains(p) }

func (p *Place) contains(q *Place) bool {
	return q.bound().mayBeWithin(p.bound(), distinctConstants) &&
		(p.Step == Beyond || q.bound().cell().depth <= p.depth)
}

// String spells p much as Go would.
func (p *Place) String() string {
	switch p.Step {
	case Field:
		return p.Parent.String() + "." + p.Field
	case Element:
		return p.Parent.String() + "[" + p.Key.String() + "]"
	case Pointee, Beyond:
		return p.Parent.String()
	case Receiver:
		return cmp.Or(p.name, "state")
	default:
		return cmp.Or(p.name, "(new value)")
	}
}

// Alike reports whether p and q are the same path, but for their keys.
func (p *Place) Alike(q *Place) bool { return p.erased == q.erased }

// MayBeWithin is like [Place.Within], whatever the keys.
func (p *Place) MayBeWithin(q *Place) bool { return p.erased.Within(q.erased) }

// Path returns the places from p's root to p.
func (p *Place) Path() []*Place {
	path := make([]*Place, p.depth+1)
	for ; p != nil; p = p.Parent {
		path[p.depth] = p
	}
	return path
}

// IsKey reports whether p is in the keys of a table.
func (p *Place) IsKey() bool { return p != nil && (p.last() == keysStep || p.Parent.IsKey()) }
