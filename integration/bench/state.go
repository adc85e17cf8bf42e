// Package bench measures syncgen beside its peers, in one run and on the same
// servers. "make bench" prints the table in docs/performance.md.
package bench

import "errors"

//go:generate go tool syncgen

// ErrTaken refuses a claim.
var ErrTaken = errors.New("taken")

// Table is a map of strings.
//
//syncgen:state
type Table struct {
	Rows map[string]string
}

// Put sets a value and returns the old one.
//
//syncgen:update
func (t *Table) Put(key, value string) string {
	old := t.Rows[key]
	t.Rows[key] = value
	return old
}

// Claim sets a value unless there is one. It writes first, so that each refusal
// takes a rollback.
//
//syncgen:update
func (t *Table) Claim(key, value string) error {
	if t.Put(key, value) != "" {
		return ErrTaken
	}
	return nil
}

// Get returns a value.
//
//syncgen:read
func (t *Table) Get(key string) string { return t.Rows[key] }
