package lock

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

// notes returns what the lock is to record about e besides its schema.
func (c *checker) notes(e *Entry) notes {
	n := newNotes()
	n.migration = e.Migration
	for _, site := range e.State.Sites() {
		if m, ok := e.Meanings[site.Type]; ok {
			m.Constants = withRemoved(m.Constants, c.former[enum{e, m.Pos}])
			n.values = append(n.values, value{path: site.Path, label: n.addType(m)})
		}
	}
	return n
}

// An enum is a named type in one state, known by the place of its declaration.
type enum struct {
	in  *Entry
	pos token.Position
}

// withRemoved adds to an enum's constants the former ones whose names and values are
// both unused. Stored data may still hold those values, so the lock remembers them.
func withRemoved(constants, former []Constant) []Constant {
	all := slices.Clone(constants)
	for _, k := range former {
		if !slices.ContainsFunc(all, func(n Constant) bool { return n.Name == k.Name || n.Value == k.Value }) {
			all = append(all, k)
		}
	}
	return all
}

// checkMeanings judges the changes that leave stored values as they are, but make
// them stand for something else.
func (c *checker) checkMeanings(old locked, e *Entry) {
	recorded := map[schema.Site]bool{}
	for _, v := range old.values {
		site, ok := e.State.Site(v.path)
		if !ok {
			continue
		}
		recorded[site.Declaration()] = true
		now, was := e.Meanings[site.Type], old.constants[v.label]
		c.checkConstants(old, e, v.label, now)
		// An enum that keeps any of its constants has only been renamed.
		if now.Name == v.typeName() || slices.ContainsFunc(was, func(k Constant) bool { return slices.Contains(now.Constants, k) }) {
			key := enum{e, now.Pos}
			c.former[key] = withRemoved(c.former[key], was)
		} else {
			accept := fmt.Sprintf("delete line %d of %s", v.line, c.path)
			if now.Name != "" {
				accept = c.replace(v.line, value{path: v.path, label: now.Name}.String())
			}
			c.retitle(e, site, v.typeName(), cmp.Or(now.Name, site.Type.String()), accept)
		}
	}
	if !old.namesTypes {
		return
	}
	for _, site := range e.State.Sites() {
		now, named := e.Meanings[site.Type]
		if was, ok := old.Site(site.Path); ok && named && !recorded[site.Declaration()] && isForeign(now.Name) {
			c.retitle(e, site, was.Type.String(), now.Name, fmt.Sprintf("add `%s` to the entry at %s:%d", value{path: site.Path, label: now.Name}, c.path, old.line))
		}
	}
}

func isForeign(name string) bool { return strings.Contains(name, ".") }

func (c *checker) replace(line int, text string) string {
	return fmt.Sprintf("change line %d of %s to `%s`", line, c.path, text)
}

// retitle reports a value whose type has another name. The user's own types may
// simply have been renamed, but one from elsewhere is another type.
func (c *checker) retitle(e *Entry, site schema.Site, from, to, accept string) {
	pos := e.locate(site.Path)
	if !isForeign(from) && !isForeign(to) {
		c.notice(pos, "%s: %s changed from %s to %s, and stored values are not converted; if their unit changed, migrate", e.GoName, site.Path, from, to)
		return
	}
	c.refuse(pos, "%s: %s changed from %s to %s, and stored values would not be converted; store it under a new name, or migrate; "+
		"if they mean the same as before, %s", e.GoName, site.Path, from, to, accept)
}

// checkConstants compares the constants that the type with a label had with now's.
func (c *checker) checkConstants(old locked, e *Entry, label string, now Meaning) {
	var moved, replaced []string
	was := old.constants[label]
	for _, k := range was {
		same := slices.IndexFunc(now.Constants, func(n Constant) bool { return n.Name == k.Name })
		heir := slices.IndexFunc(now.Constants, func(n Constant) bool { return n.Value == k.Value })
		switch {
		case slices.Contains(now.Constants, k):
		case same >= 0:
			moved = append(moved, fmt.Sprintf("%s from %s to %s", k.Name, k.Value, now.Constants[same].Value))
		case heir >= 0 && !slices.Contains(was, now.Constants[heir]):
			replaced = append(replaced, fmt.Sprintf("%s as %s", k.Name, now.Constants[heir].Name))
		}
	}
	accept := c.replace(old.lines[label], constantsLine(label, withRemoved(now.Constants, was)))
	switch {
	case moved != nil:
		c.refuse(now.Pos, "%s: the constants of %s changed (%s), so stored values would change their meaning; "+
			"keep the old values, add new constants at the end and leave _ for a removed one, or migrate; to accept the new meanings, %s",
			e.GoName, now.Name, strings.Join(moved, ", "), accept)
	case replaced != nil:
		c.refuse(now.Pos, "%s: stored values of %s would read %s; give the new constant a value of its own, and leave _ for the removed one; "+
			"if it is only a rename, %s", e.GoName, now.Name, strings.Join(replaced, ", "), accept)
	}
}

// checkMigration judges the function that leads to e from an earlier version.
func (c *checker) checkMigration(old locked, e *Entry) {
	was, now := old.migration, e.Migration
	switch source := c.entry(old.ID, was.From); {
	case source == nil || was == now: // A version that has gone draws its own notice.
	case was.From == now.From:
		c.notice(e.Pos, "the migration from %s to %s changed; data that has been migrated keeps what the old one made of it", source.GoName, e.GoName)
	case !c.leadsOn(source):
		c.refuse(e.Pos, "no migration leads from %s any more, so data at version %d would not open; restore `//syncgen:migrate` on a func(%[1]s) (%[3]s, error), "+
			"or delete %[1]s too once all data is migrated", source.GoName, was.From, e.GoName)
	}
}

func (c *checker) leadsOn(from *Entry) bool {
	return slices.ContainsFunc(c.entries, func(e Entry) bool { return e.State.ID == from.State.ID && e.Migration.From == from.State.Version })
}
