package lock

import (
	"fmt"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// checkUnique refuses two states, or two updates of one state, with one id.
func (c *checker) checkUnique() {
	for i, e := range c.entries {
		if i > 0 && byKey(c.entries[i-1].State, e.State) == 0 {
			c.add(Finding{Pos: e.Pos, Message: fmt.Sprintf(
				"%s and %s are both version %d of state %s; give one another id= or version=",
				c.entries[i-1].GoName, e.GoName, e.State.Version, e.State.ID)})
		}
		for j, u := range e.State.Updates {
			if j > 0 && e.State.Updates[j-1].ID == u.ID {
				c.add(Finding{Pos: e.position("update:" + u.ID), Message: fmt.Sprintf(
					"%s has two updates with the id %s; give one another id=", e.GoName, u.ID)})
			}
		}
	}
}

// checkStates accounts for each state of a lock, which is sorted by id and version.
func (c *checker) checkStates(lock []locked) {
	for i, old := range lock {
		// Data may be at the newest locked version, so the code must open that.
		newest := i+1 == len(lock) || lock[i+1].ID != old.ID
		latest := c.latest(old.ID)
		e := c.entry(old.ID, old.Version)
		if e != nil {
			c.checkMembers(old.State, e)
			c.checkMeanings(old, e)
			c.checkMigration(old, e)
		}
		switch {
		case e == nil && slices.Contains(c.hidden, old.ID):
			c.keep(old)
		case latest == nil:
			if newest {
				c.checkVanished(old, lock)
			}
		case newest && latest.State.Version < old.Version:
			c.refuse(latest.Pos, "state %s went back from version %d to %d, and migrations only go forward; "+
				"restore the type marked `%s`", old.ID, old.Version, latest.State.Version, stateDirective(old.ID, old.Version))
		case newest:
			c.checkChain(old, latest)
		case e == nil:
			c.notice(latest.Pos, "version %d of state %s is no longer in this package; "+
				"migrate any data that is still at that version before you deploy", old.Version, old.ID)
		}
	}
}

// latest returns the code's highest version of an id, or nil.
func (c *checker) latest(id string) *Entry {
	for i, e := range slices.Backward(c.entries) {
		if e.State.ID == id {
			return &c.entries[i]
		}
	}
	return nil
}

func (c *checker) keep(old locked) {
	i := slices.IndexFunc(c.kept, func(s locked) bool { return byKey(s.State, old.State) == 0 })
	if i < 0 {
		c.kept = append(c.kept, old)
	} else if c.kept[i].String() != old.String() {
		c.refuse(c.line(old.line), "state %s has a merge conflict, and build constraints hide its code; "+
			"run syncgen with the -tags that select it", old.ID)
	}
}

// checkChain refuses a raised version to which no migrations lead from old.
func (c *checker) checkChain(old locked, e *Entry) {
	// The chain may go on in another package, where it cannot be followed.
	for ; e != nil && e.State.Version > old.Version; e = c.entry(old.ID, e.Migration.From) {
		if e.Migration.From >= old.Version && e.Migration.From < e.State.Version {
			continue
		}
		from, keep := "Old", fmt.Sprintf("keep the old type as Old, marked `%s`, and ", stateDirective(old.ID, old.Version))
		for _, earlier := range c.entries {
			if s := earlier.State; s.ID == old.ID && s.Version >= old.Version && s.Version < e.State.Version {
				from, keep = earlier.GoName, ""
			}
		}
		c.refuse(e.Pos, "state %s is stored at version %d, and no migration leads from there to version %d; "+
			"%sadd `//syncgen:migrate` on a func(%s) (%s, error)", old.ID, old.Version, e.State.Version, keep, from, e.GoName)
		return
	}
}

// checkVanished judges an id that the code no longer has. That is a rename if a
// similar state has appeared. Otherwise the state was moved or deleted, which
// does no harm to its data.
func (c *checker) checkVanished(old locked, lock []locked) {
	var renamed *Entry
	best := 0
	for i, e := range c.entries {
		known := slices.ContainsFunc(lock, func(l locked) bool { return l.ID == e.State.ID })
		if score := likeness(old.State, e.State); !known && score > best {
			renamed, best = &c.entries[i], score
		}
	}
	if renamed == nil {
		c.notice(c.line(old.line), "state %s is no longer in this package, and leaves the lock; if it has moved, keep its id", old.ID)
		return
	}
	c.refuse(renamed.Pos, "state %s is gone and %s is new, so stored data would not open; if it was renamed, mark it `%s`; "+
		"if the two are unrelated, delete the entry at %s:%d",
		old.ID, renamed.GoName, stateDirective(old.ID, old.Version), c.path, old.line)
}

// likeness counts what two states have in common.
func likeness(a, b *schema.State) int {
	n := 0
	for _, f := range a.Type.Fields {
		if b.Type.Field(f.Name) != nil {
			n++
		}
	}
	for _, u := range a.Updates {
		if b.Update(u.ID) != nil {
			n++
		}
	}
	if slices.Equal(fieldTypes(a.Type), fieldTypes(b.Type)) {
		n++
	}
	return n
}

func fieldTypes(t *schema.Type) []string {
	types := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		types[i] = f.Type.String()
	}
	slices.Sort(types)
	return types
}

func stateDirective(id string, version int) string {
	if version == 1 {
		return "//syncgen:state id=" + id
	}
	return fmt.Sprintf("//syncgen:state id=%s version=%d", id, version)
}
