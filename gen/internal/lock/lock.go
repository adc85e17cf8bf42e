// Package lock keeps syncgen.lock, which records what a package's states store,
// and refuses a change to the code that stored data could not follow.
//
// The lock turns a failed deployment into a failed build. The runtime checks the
// same shapes against the log. Only the lock knows what a state's numbers mean.
// Methods may change freely, since the log holds what their calls changed.
package lock

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// An Entry is one version of a state, as the code declares it.
type Entry struct {
	State  *schema.State
	GoName string
	Pos    token.Position
	// Members locates the top-level fields, as "field:<stored name>", and the
	// mutators, as "update:<id>".
	Members map[string]token.Position
	// Migration is the function that leads here, if there is one.
	Migration Migration
	// Meanings names those of State's numbers and strings that have a named type.
	Meanings map[*schema.Type]Meaning
}

// A Finding is a refusal or, if Notice is set, something worth knowing.
type Finding struct {
	Pos     token.Position
	Message string
	Notice  bool
}

// Update checks entries against old, the contents of the lock at path or nil,
// and returns its next contents: nil if there is nothing to record, and old if
// anything is refused. What the lock says of the hidden ids, which build
// constraints keep out of sight, is kept.
//
// A lock with merge conflicts is read as two, and the code must follow both.
func Update(path string, old []byte, entries []Entry, hidden ...string) (next []byte, findings []Finding) {
	c := checker{path: path, hidden: hidden, entries: slices.Clone(entries), former: map[enum][]Constant{}}
	slices.SortStableFunc(c.entries, func(a, b Entry) int { return byKey(a.State, b.State) })

	if c.checkUnique(); !c.refused {
		sides, err := parse(old)
		if err != nil {
			c.refuse(c.line(err.Line), "%v; restore the file from version control", err.Err)
		}
		if old != nil && err == nil && !slices.ContainsFunc(sides, func(side []locked) bool { return len(side) > 0 }) {
			c.refuse(c.line(1), "the lock lists no state, so it was damaged or emptied; restore the file from version control")
		}
		for _, side := range sides {
			c.checkStates(side)
		}
	}
	if c.refused {
		return old, c.findings
	}
	states := c.kept
	for i, e := range c.entries {
		states = append(states, locked{State: e.State, notes: c.notes(&c.entries[i])})
	}
	return contents(states), c.findings
}

func byKey(a, b *schema.State) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Version, b.Version))
}

type checker struct {
	path    string
	hidden  []string
	entries []Entry // sorted by id and version

	kept     []locked            // hidden states
	former   map[enum][]Constant // the constants that the lock has for each
	findings []Finding
	refused  bool
}

// entry returns the code's entry for a version of an id, or nil.
func (c *checker) entry(id string, version int) *Entry {
	i, ok := slices.BinarySearchFunc(c.entries, &schema.State{ID: id, Version: version},
		func(e Entry, s *schema.State) int { return byKey(e.State, s) })
	if !ok {
		return nil
	}
	return &c.entries[i]
}

func (c *checker) line(n int) token.Position {
	return token.Position{Filename: c.path, Line: n, Column: 1}
}

// refuse reports something that only matters if there is stored data.
func (c *checker) refuse(pos token.Position, format string, args ...any) {
	c.add(Finding{Pos: pos, Message: fmt.Sprintf(format, args...) + " (if nothing is stored yet, run syncgen -reset)"})
}

func (c *checker) notice(pos token.Position, format string, args ...any) {
	c.add(Finding{Pos: pos, Message: fmt.Sprintf(format, args...), Notice: true})
}

func (c *checker) add(f Finding) {
	c.refused = c.refused || !f.Notice
	if !slices.Contains(c.findings, f) { // both sides of a conflict may lead to it
		c.findings = append(c.findings, f)
	}
}
