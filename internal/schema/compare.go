package schema

import (
	"slices"
	"strconv"
	"strings"
)

// Compare returns how code differs from stored, apart from id and version: the
// state's changes first, then each update's. A struct that is used in several
// places is reported once for the state and once for each update that takes it.
//
// A map's key cannot lose a field, even a dropped one, since entries would
// merge: that is [Retyped].
func Compare(stored, code *State) []Change {
	return slices.DeleteFunc(compare(stored, code), func(c Change) bool { return c.Kind == Undropped })
}

// Undrops returns the names that stored has given up and that code either uses
// anew or no longer lists. That is how an older binary looks, so it is no
// concern of the runtime's; in newer code it could bring old data back.
func Undrops(stored, code *State) []Change {
	return slices.DeleteFunc(compare(stored, code), func(c Change) bool { return c.Kind != Undropped })
}

func compare(stored, code *State) []Change {
	var c comparison
	c.walk("", []*place{{stored: stored.Type, code: code.Type}})
	for _, old := range stored.Updates {
		switch u := code.Update(old.ID); {
		case u != nil:
			c.updates(old, *u)
		case code.Drops(old.ID):
			c.reportUpdate(Dropped, old.ID, "", "")
		default:
			c.reportUpdate(Removed, old.ID, "", "")
		}
	}
	for _, u := range code.Updates {
		if stored.Update(u.ID) != nil {
			continue
		}
		c.reportUpdate(Added, u.ID, "", "")
		if stored.Drops(u.ID) && code.Drops(u.ID) {
			c.reportUpdate(Undropped, u.ID, "", "")
		}
	}
	return c.changes
}

type comparison struct {
	changes []Change
	update  string
	queue   []*place
}

// A place is a value as both sides see it. One side may lack it.
type place struct {
	stored, code *Type
	inKey        bool

	parent *place
	step   string // from the parent
	member bool   // the step is to the field or case called name
	name   string
}

func (c *comparison) updates(stored, code Update) {
	params := make([]*place, max(len(stored.Params), len(code.Params)))
	for i := range params {
		params[i] = &place{stored: paramAt(stored, i), code: paramAt(code, i), step: paramPath(code.ID, i)}
	}
	c.walk(code.ID, params)
	if stored.Fingerprint != code.Fingerprint {
		c.reportUpdate(Rewritten, code.ID, stored.Fingerprint, code.Fingerprint)
	}
}

func paramAt(u Update, i int) *Type {
	if i < len(u.Params) {
		return u.Params[i]
	}
	return nil
}

func paramPath(id string, i int) string { return id + "(#" + strconv.Itoa(i+1) + ")" }

// walk compares everything below roots, breadth first. It enters each pair of
// types once, which ends recursion and keeps shared types from multiplying.
func (c *comparison) walk(update string, roots []*place) {
	entered := make(map[place]bool)
	for c.update, c.queue = update, roots; len(c.queue) > 0; {
		p := c.queue[0]
		c.queue = c.queue[1:]
		if kind := p.difference(); kind != 0 {
			c.report(kind, p)
		} else if pair := (place{stored: p.stored, code: p.code, inKey: p.inKey}); !entered[pair] {
			entered[pair] = true
			c.enter(p)
		}
	}
}

// enter queues the places just below p, whose two sides are of one kind.
func (c *comparison) enter(p *place) {
	below := func(step string, stored, code *Type) *place {
		return &place{stored: stored, code: code, inKey: p.inKey, parent: p, step: step}
	}
	switch p.code.Kind {
	case Binary:
		if described(p.stored, p.code) {
			c.messages(p)
		}
	case Pointer:
		c.queue = append(c.queue, below("", p.stored.Elem, p.code.Elem))
	case Map:
		key := below("[key]", p.stored.Key, p.code.Key)
		key.inKey = true
		c.queue = append(c.queue, key, below("[]", p.stored.Elem, p.code.Elem))
	case Array, Slice:
		c.queue = append(c.queue, below("[]", p.stored.Elem, p.code.Elem))
	case Struct, OneOf, Any:
		member := func(name string, stored, code *Type) *place {
			m := below(p.code.Kind.step(name), stored, code)
			m.member, m.name = true, name
			return m
		}
		for _, f := range p.stored.Fields {
			c.queue = append(c.queue, member(f.Name, f.Type, p.code.Field(f.Name)))
		}
		for _, f := range p.code.Fields {
			if p.stored.Field(f.Name) == nil {
				c.queue = append(c.queue, member(f.Name, nil, f.Type))
			}
		}
		for _, name := range p.stored.Dropped {
			if t := p.code.Field(name); p.stored.Field(name) == nil && (t != nil || !p.code.Drops(name)) {
				c.report(Undropped, member(name, nil, t))
			}
		}
	}
}

// step returns the part of a path that leads to a field or case.
func (k Kind) step(name string) string {
	if k.HasCases() {
		return ".(" + name + ")"
	}
	return "." + name
}

// dropsMember reports whether t has given up a field or case.
func (t *Type) dropsMember(name string) bool {
	return t.Drops(name) || t.Kind.HasCases() && t.DropsCase(name)
}

// difference says how the two sides of p differ on the surface, or returns 0.
func (p *place) difference() ChangeKind {
	stored, code := p.stored, p.code
	switch {
	case stored == nil:
		return Added
	case code == nil && p.inKey:
		return Retyped
	case code == nil && p.member && p.parent.code.dropsMember(p.name):
		return Dropped
	case code == nil:
		return Removed
	case widens(stored, code):
		return Widened
	case widens(code, stored):
		return Narrowed
	case stored.Kind != code.Kind, stored.Kind.sized() && stored.Size != code.Size,
		stored.IsBytes() != code.IsBytes(), stored.Kind.marshals() && !described(stored, code) && otherName(stored, code):
		return Retyped
	}
	return 0
}

// widens reports whether to is a larger number that reads every value of from.
func widens(from, to *Type) bool {
	alike := from.Kind == to.Kind || from.Kind == Uint && to.Kind == Int
	return from.Kind.number() && alike && from.Size < to.Size
}

// described reports whether both types are protobuf messages with descriptions.
func described(a, b *Type) bool { return len(a.Proto) > 0 && len(b.Proto) > 0 }

// standard holds the names of the standard packages whose types marshal themselves.
var standard = []string{"big", "netip", "rand", "regexp", "slog", "url", "x509"}

// otherName reports whether two types are known by different names. A type that marshals
// itself has no other shape to compare. It may move between packages, unless it is standard.
func otherName(a, b *Type) bool {
	identity := func(name string) string {
		name, _, _ = strings.Cut(name, "[")
		if pkg, base, ok := strings.Cut(name, "."); ok && !slices.Contains(standard, pkg) {
			return base
		}
		return name
	}
	return a.Name != "" && b.Name != "" && identity(a.Name) != identity(b.Name)
}

func (c *comparison) report(kind ChangeKind, p *place) {
	change := Change{Kind: kind, Update: c.update}
	if p.stored != nil {
		change.From = p.stored.String()
	}
	if p.code != nil {
		change.To = p.code.String()
	} else if kind == Retyped {
		change.To = "nothing, in a map's key"
	}
	var steps []string
	for ; p != nil; p = p.parent {
		steps = append(steps, p.step)
		if p.member && change.Struct == nil {
			change.Name, change.Struct = p.name, p.parent.code
			change.Case = change.Struct.Kind.HasCases() && kind != Retyped && kind != Narrowed && kind != Widened
		}
	}
	slices.Reverse(steps)
	if change.Path = strings.Join(steps, ""); c.update == "" {
		change.Path = change.Path[1:]
	}
	c.changes = append(c.changes, change)
}

func (c *comparison) reportUpdate(kind ChangeKind, id, from, to string) {
	c.changes = append(c.changes, Change{Kind: kind, Update: id, Path: id, From: from, To: to})
}
