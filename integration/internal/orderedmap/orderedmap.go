// Package orderedmap is a map whose mutators are replayable, so that writers who meet
// on it make ordered calls. The fault tests use it beside the example's generic map.
package orderedmap

import "errors"

//go:generate go tool syncgen

// ErrDiffers refuses a replacement.
var ErrDiffers = errors.New("the key has another value")

// Map is a map of strings, in which an absent key has the empty value.
//
//syncgen:state
type Map struct{ Entries map[string]string }

// Put sets a value, and returns the old one.
//
//syncgen:update
func (m *Map) Put(key, value string) string {
	old := m.Entries[key]
	m.Entries[key] = value
	return old
}

// Replace sets a value if the key has the current one. It writes first, so that a
// call which fails at its place in the log has to be undone.
//
//syncgen:update
func (m *Map) Replace(key, value, current string) error {
	if old := m.Put(key, value); old == "" || old != current {
		return ErrDiffers
	}
	return nil
}

// Get returns a value.
//
//syncgen:read
func (m *Map) Get(key string) string { return m.Entries[key] }

// All returns all the entries.
//
//syncgen:read
func (m *Map) All() map[string]string { return m.Entries }
