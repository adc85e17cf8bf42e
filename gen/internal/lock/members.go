package lock

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

// checkMembers judges the changes within one version of a state.
func (c *checker) checkMembers(old *schema.State, e *Entry) {
	d := diff{Entry: e, old: old, changes: append(schema.Compare(old, e.State), schema.Undrops(old, e.State)...)}
	// A struct may be in the state and in many updates, but is fixed once.
	type site struct {
		kind   schema.ChangeKind
		holder *schema.Type
		name   string
	}
	seen := make(map[site]bool)
	for _, change := range d.changes {
		at := site{change.Kind, change.Struct, droppedName(change)}
		if change.Struct != nil && seen[at] {
			continue
		}
		seen[at] = true

		pos := e.locate(change)
		switch id := change.Update; change.Kind {
		case schema.Retyped, schema.Narrowed:
			c.refuse(pos, "%s: %s, which stored data cannot follow; %s", e.GoName, change, d.fixType(change))
		case schema.Removed:
			pos, fix := d.fixRemoval(change)
			c.refuse(pos, "%s: %s; %s", e.GoName, change, fix)
		case schema.Undropped:
			c.refuse(pos, "%s: %s was dropped, and stored data may still hold it; keep `//syncgen:dropped %s` on %s "+
				"and store anything new under another name, with a cbor tag or id=; "+
				"once no log or savepoint holds it, delete its line from %s",
				e.GoName, change.Path, droppedName(change), d.holder(change), c.path)
		case schema.Rewritten:
			c.notice(pos, "%s: %s, and calls already in a log will be replayed with the new one; if it behaves differently, "+
				"keep the old body as a method marked `//syncgen:update id=%s retired` and give the new one `//syncgen:update id=%s`",
				e.GoName, change, id, d.freshID(id))
		case schema.Dropped:
			if change.Case {
				c.notice(pos, "%s: %s, and stored values of it will read as nil", e.GoName, change)
			} else if change.IsUpdate() {
				c.notice(pos, "%s: %s, and calls of it that are still in a log will be skipped; "+
					"compact with a binary that has it before you deploy", e.GoName, change)
			}
		case schema.Added:
			if t := change.Struct; id == "" && t != e.State.Type && !change.Case && holdsMap(t.Field(change.Name)) {
				c.add(Finding{Pos: pos, Notice: true, Warning: true, Message: fmt.Sprintf(
					"%s: %s, and old snapshots give it empty maps, but a value that a mutator builds has nil maps; "+
						"make the map wherever %s is built, or check for nil before writing to it", e.GoName, change, cmp.Or(t.Name, "its struct"))})
			}
		case schema.Widened:
		}
	}
}

// holdsMap reports whether the zero value of t has a nil map in it.
func holdsMap(t *schema.Type) bool {
	switch t.Kind {
	case schema.Array:
		return holdsMap(t.Elem)
	case schema.Struct:
		return slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return holdsMap(f.Type) })
	}
	return t.Kind == schema.Map
}

// position returns where a member is declared, or else where the state is.
func (e *Entry) position(member string) token.Position {
	if pos, ok := e.Members[member]; ok {
		return pos
	}
	return e.Pos
}

// locate returns the position of the update or top-level field that a change is in.
func (e *Entry) locate(change schema.Change) token.Position {
	if change.Update != "" {
		return e.position("update:" + change.Update)
	}
	// A stored name may itself hold a dot, so try the longest first.
	for path := change.Path; ; {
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
	old     *schema.State
	changes []schema.Change
}

func (d diff) fixType(change schema.Change) string {
	if id := change.Update; id != "" {
		return fmt.Sprintf("keep the old method and its types, marked `//syncgen:update id=%s retired`, "+
			"and give the new one `//syncgen:update id=%s`", id, d.freshID(id))
	}
	id, version := d.State.ID, d.State.Version
	return fmt.Sprintf("keep the old type as Old, marked `%s`, mark this one `%s`, and add `//syncgen:migrate` on a func(Old) (%s, error)",
		stateDirective(id, version), stateDirective(id, version+1), d.GoName)
}

// fixRemoval also returns the best place to fix it.
func (d diff) fixRemoval(change schema.Change) (token.Position, string) {
	if change.Struct == nil && !change.IsUpdate() {
		return d.locate(change), fmt.Sprintf("keep it as `_ %s`, or %s", change.From, d.fixType(change))
	}
	pos, renamed := d.locate(change), "if it was renamed"
	if successor, ok := d.successor(change); ok {
		pos, renamed = d.locate(successor), "if it is now "+successor.Path
	}
	drop := fmt.Sprintf("to give it up, add `//syncgen:dropped %s` to %s", droppedName(change), d.holder(change))
	if change.IsUpdate() {
		return pos, fmt.Sprintf("%s, mark the method `//syncgen:update id=%s`; to stop offering it, keep the method "+
			"and mark it `//syncgen:update id=%[2]s retired`; %s", renamed, change.Update, drop)
	}
	if change.Case {
		return pos, fmt.Sprintf("%s, list the cases with `//syncgen:oneof %s=NEWTYPE …`; %s", renamed, droppedName(change), drop)
	}
	return pos, fmt.Sprintf("%s, add the tag `cbor:%q`; %s", renamed, change.Name, drop)
}

// successor returns the addition that is most likely a removed member renamed.
func (d diff) successor(removed schema.Change) (best schema.Change, ok bool) {
	for _, added := range d.changes {
		if added.Kind != schema.Added || added.Struct != removed.Struct || added.IsUpdate() != removed.IsUpdate() {
			continue
		}
		if !removed.IsUpdate() {
			if added.To == removed.From {
				return added, true
			}
			continue
		}
		was, now := d.old.Update(removed.Update), d.State.Update(added.Update)
		if was.Fingerprint == now.Fingerprint {
			return added, true
		}
		if !ok && slices.EqualFunc(was.Params, now.Params, func(a, b *schema.Type) bool { return a.String() == b.String() }) {
			best, ok = added, true
		}
	}
	return best, ok
}

// holder names the struct on which a dropped directive for the change belongs.
func (d diff) holder(change schema.Change) string {
	switch t := change.Struct; {
	case t == nil || t == d.State.Type:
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
	if change.IsUpdate() {
		return change.Update
	}
	if change.Case {
		return strings.TrimPrefix(change.Name, "*")
	}
	return change.Name
}

// freshID returns an unused update id to follow id: Add2 after Add, then Add3.
func (d diff) freshID(id string) string {
	stem := strings.TrimRight(id, "0123456789")
	for n := 2; ; n++ {
		if next := stem + strconv.Itoa(n); d.State.Update(next) == nil && !d.State.Drops(next) {
			return next
		}
	}
}
