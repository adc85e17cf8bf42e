package lock

import (
	"cmp"
	"fmt"
	"go/token"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

// checkMembers judges the changes to what one version of a state stores.
func (c *checker) checkMembers(old *schema.State, e *Entry) {
	was, now := &schema.State{Type: old.Type}, &schema.State{Type: e.State.Type}
	d := diff{Entry: e, changes: append(schema.Compare(was, now), schema.Undrops(was, now)...)}
	// A case and the pointer to it come and go together, and are fixed once.
	type site struct {
		kind   schema.ChangeKind
		holder *schema.Type
		name   string
	}
	seen := make(map[site]bool)
	for _, change := range d.changes {
		at := site{change.Kind, change.Struct, droppedName(change)}
		if seen[at] {
			continue
		}
		seen[at] = true

		switch pos := e.locate(change.Path); change.Kind {
		case schema.Retyped, schema.Narrowed:
			c.refuse(pos, "%s: %s, which stored data cannot follow; %s", e.GoName, change, d.fixType())
		case schema.Removed:
			pos, fix := d.fixRemoval(change)
			c.refuse(pos, "%s: %s; %s", e.GoName, change, fix)
		case schema.Undropped:
			c.refuse(pos, "%s: %s was dropped, and stored data may still hold it; keep `//syncgen:dropped %s` on %s "+
				"and store anything new under another name, with a cbor tag; "+
				"once no log or savepoint holds it, delete its line from %s",
				e.GoName, change.Path, droppedName(change), d.holder(change), c.path)
		case schema.Dropped:
			if change.Case {
				c.notice(pos, "%s: %s, and a state that holds a value of it will not open; replace those values before you deploy", e.GoName, change)
			}
		}
	}
}

// position returns where a member is declared, or else where the state is.
func (e *Entry) position(member string) token.Position {
	if pos, ok := e.Members[member]; ok {
		return pos
	}
	return e.Pos
}

// locate returns the position of the top-level field that a path starts with.
func (e *Entry) locate(path string) token.Position {
	// A stored name may itself hold a dot, so try the longest first.
	for {
		if pos, ok := e.Members["field:"+path]; ok {
			return pos
		}
		i := strings.LastIndexAny(path, ".[")
		if i < 0 {
			return e.Pos
		}
		path = path[:i]
	}
}

// A diff words the fixes for the changes to one entry.
type diff struct {
	*Entry
	changes []schema.Change
}

func (d diff) fixType() string {
	id, version := d.State.ID, d.State.Version
	return fmt.Sprintf("keep the old type as Old, marked `%s`, mark this one `%s`, and add `//syncgen:migrate` on a func(Old) (%s, error)",
		stateDirective(id, version), stateDirective(id, version+1), d.GoName)
}

// fixRemoval also returns the best place to fix it.
func (d diff) fixRemoval(change schema.Change) (token.Position, string) {
	pos, renamed := d.locate(change.Path), "if it was renamed"
	if successor, ok := d.successor(change); ok {
		pos, renamed = d.locate(successor.Path), "if it is now "+successor.Path
	}
	drop := fmt.Sprintf("to give it up, add `//syncgen:dropped %s` to %s", droppedName(change), d.holder(change))
	if change.Case {
		return pos, fmt.Sprintf("%s, list the cases with `//syncgen:oneof %s=NEWTYPE …`; %s", renamed, droppedName(change), drop)
	}
	return pos, fmt.Sprintf("%s, add the tag `cbor:%q`; %s", renamed, change.Name, drop)
}

// successor returns the addition that is most likely a removed member renamed.
func (d diff) successor(removed schema.Change) (schema.Change, bool) {
	for _, added := range d.changes {
		if added.Kind == schema.Added && added.Struct == removed.Struct && added.To == removed.From {
			return added, true
		}
	}
	return schema.Change{}, false
}

// holder names the struct on which a dropped directive for the change belongs.
func (d diff) holder(change schema.Change) string {
	switch t := change.Struct; {
	case t == d.State.Type:
		return d.GoName
	case change.Case:
		return cmp.Or(t.Name, "the interface") + ", or to the field if that has the oneof"
	case t.Name == "":
		return "its struct, which must be a named type for that"
	default:
		return t.Name
	}
}

func droppedName(change schema.Change) string {
	if change.Case {
		return strings.TrimPrefix(change.Name, "*")
	}
	return change.Name
}
