package replica

import (
	"fmt"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Verdict says what this binary may do with a log, given who else wrote to it.
type Verdict struct {
	// Unusable says why it cannot even read the state.
	Unusable error
	// Lossy says what a snapshot by this binary would lose.
	Lossy error
	// MustRecord says that it has to add its schema to the log before it writes.
	MustRecord bool
	// Supersedes are the schemas that it knows, or has dropped, in full.
	Supersedes []journal.SchemaID
}

// judge compares a binary's schema with a log's.
func judge(catalog journal.Catalog, own journal.Schema) Verdict {
	if err := judgeVersion(catalog.Latest(), own.State); err != nil {
		return Verdict{Unusable: err}
	}

	var (
		v                       Verdict
		retyped, narrowed, lost []string
		added                   []string
		familiar, protected     bool
	)
	for _, stored := range catalog {
		// Patches do not depend on methods, so only the state's own fields and cases matter.
		d := diff(slices.DeleteFunc(schema.Compare(stored.State, own.State), func(c schema.Change) bool { return c.Update != "" }))
		grown := d.inState(schema.Added, schema.Widened)
		// An older binary stays within a shape that the log has seen. Otherwise
		// what it lacks was renamed or narrowed behind the lock's back.
		familiar = familiar || d.within(stored.State, own.State)
		if stored.Superseded {
			continue
		}
		protected = protected || len(grown) == 0
		retyped = append(retyped, d.all(schema.Retyped)...)
		narrowed = append(narrowed, d.all(schema.Narrowed)...)
		lost = append(lost, d.inState(schema.Removed, schema.Narrowed)...)
		added = append(added, grown...)
		if len(d.all(schema.Removed, schema.Narrowed)) == 0 {
			v.Supersedes = append(v.Supersedes, stored.ID)
		}
	}
	// Unless a current schema has all our fields, others would compact them away.
	v.MustRecord = !protected || catalog.Trimmed().Find(own.ID) == nil

	const migrate = "raise the state's version and add a //syncgen:migrate function"
	switch {
	case len(retyped) > 0:
		v.Unusable = fmt.Errorf("%w: %s; restore the type, or %s", ErrIncompatible, list(retyped), migrate)
	case len(narrowed) > 0 && !familiar:
		v.Unusable = fmt.Errorf("%w: %s; restore the type, or %s", ErrIncompatible, list(narrowed), migrate)
	case len(lost) > 0 && !familiar:
		v.Unusable = fmt.Errorf("%w: %s, while %s; keep a renamed field's stored name in a cbor tag, "+
			"or give a field up with //syncgen:dropped", ErrIncompatible, list(lost), list(added))
	case len(lost) > 0:
		v.Lossy = fmt.Errorf("%w: a snapshot by this binary would lose data: %s; leave compaction to a newer binary, "+
			"or give the fields up with //syncgen:dropped", journal.ErrNewer, list(lost))
	}
	return v
}

func judgeVersion(stored, own *schema.State) error {
	switch {
	case stored.ID != own.ID:
		return fmt.Errorf("%w: it is stored as %s, not %s; use another name or, if the type was renamed, "+
			"declare //syncgen:state id=%[2]s", ErrIncompatible, stored.ID, own.ID)
	case stored.Version > own.Version:
		return fmt.Errorf("%w: it is at version %d and this binary at %d; upgrade the binary",
			journal.ErrNewer, stored.Version, own.Version)
	case stored.Version < own.Version:
		return fmt.Errorf("%w: it is at version %d and this binary at %d; open it once with runtime.Migrate()",
			ErrIncompatible, stored.Version, own.Version)
	}
	return nil
}

// Sealed returns the error for a log that is sealed for a migration to a version.
func Sealed(version int) error {
	return fmt.Errorf("%w: it is sealed for a migration to version %d; a process of that version finishes the migration when it opens the state",
		journal.ErrNewer, version)
}

type diff []schema.Change

// all describes the changes of the given kinds.
func (d diff) all(kinds ...schema.ChangeKind) []string {
	var found []string
	for _, c := range d {
		if slices.Contains(kinds, c.Kind) {
			found = append(found, c.String())
		}
	}
	return found
}

// inState is like all, but leaves out the changes to updates and to interfaces' cases.
func (d diff) inState(kinds ...schema.ChangeKind) []string {
	return slices.DeleteFunc(slices.Clone(d), func(c schema.Change) bool { return c.Update != "" || c.Case }).all(kinds...)
}

// within reports whether own has only what stored has, or once had and dropped.
func (d diff) within(stored, own *schema.State) bool {
	revived := schema.Undrops(stored, own)
	d = slices.DeleteFunc(slices.Clone(d), func(c schema.Change) bool {
		return slices.ContainsFunc(revived, func(r schema.Change) bool { return r.Path == c.Path })
	})
	return len(d.inState(schema.Added, schema.Widened))+len(d.all(schema.Narrowed, schema.Retyped)) == 0
}

func list(changes []string) string {
	slices.Sort(changes)
	return strings.Join(slices.Compact(changes), ", ")
}
