// Package sharedmap is a map that several processes share. It shows a generic
// state and a compaction policy of its own. The program in cmd/sharedconfig is a
// shell over it.
package sharedmap

import (
	"context"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

//go:generate go tool syncgen

// Map is the state behind a [SharedMap]. Values are compared with ==.
//
//syncgen:state
type Map[K, V comparable] struct {
	entries map[K]V
}

// Open opens the named map, which starts empty. On top of the default policy, it
// compacts after every fifth remove and after each clear.
func Open[K, V comparable](ctx context.Context, store segment.Store, name string, opts ...runtime.Option) (*SharedMap[K, V], error) {
	policy := runtime.WithCompaction(runtime.AnyOf(runtime.Proportional(), everyFifthRemove{}, runtime.EveryOf("Clear", 1)))
	return OpenMap(ctx, store, name, Map[K, V]{}, append([]runtime.Option{policy}, opts...)...)
}

// everyFifthRemove counts both kinds of remove together.
type everyFifthRemove struct{}

func (everyFifthRemove) Due(log runtime.Log) bool {
	return log.Count("Remove")+log.Count("RemoveIfEqual") >= 5
}

// Get returns the value for key, and whether there is one.
//
//syncgen:read
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	value, ok = m.entries[key]
	return value, ok
}

// ContainsKey reports whether key has a value.
//
//syncgen:read
func (m *Map[K, V]) ContainsKey(key K) bool {
	_, ok := m.entries[key]
	return ok
}

// ContainsValue reports whether any key has that value.
//
//syncgen:read
func (m *Map[K, V]) ContainsValue(value V) bool {
	for _, v := range m.entries {
		if v == value {
			return true
		}
	}
	return false
}

// Len returns the number of entries.
//
//syncgen:read
func (m *Map[K, V]) Len() int { return len(m.entries) }

// Keys returns the keys, in no particular order.
//
//syncgen:read
func (m *Map[K, V]) Keys() []K { return slices.Collect(maps.Keys(m.entries)) }

// All returns all the entries.
//
//syncgen:read
func (m *Map[K, V]) All() map[K]V { return m.entries }

// Put sets the value for key. It returns the old one, and whether there was one.
//
//syncgen:update
func (m *Map[K, V]) Put(key K, value V) (old V, existed bool) {
	old, existed = m.entries[key]
	m.entries[key] = value
	return old, existed
}

// PutAll sets all the given entries at once.
//
//syncgen:update
func (m *Map[K, V]) PutAll(entries map[K]V) { maps.Copy(m.entries, entries) }

// PutIfAbsent sets the value for key unless it has one. It returns that one, and
// whether there was one.
//
//syncgen:update
func (m *Map[K, V]) PutIfAbsent(key K, value V) (old V, existed bool) {
	if old, existed = m.entries[key]; !existed {
		m.entries[key] = value
	}
	return old, existed
}

// Remove removes key. It returns its value, and whether there was one.
//
//syncgen:update
func (m *Map[K, V]) Remove(key K) (old V, existed bool) {
	old, existed = m.entries[key]
	delete(m.entries, key)
	return old, existed
}

// RemoveIfEqual removes key if its value is current, and reports whether it did.
//
//syncgen:update
func (m *Map[K, V]) RemoveIfEqual(key K, current V) bool {
	if old, ok := m.entries[key]; !ok || old != current {
		return false
	}
	delete(m.entries, key)
	return true
}

// Replace sets the value for key if it has one. It returns that one, and whether
// there was one.
//
//syncgen:update
func (m *Map[K, V]) Replace(key K, value V) (old V, existed bool) {
	if old, existed = m.entries[key]; existed {
		m.entries[key] = value
	}
	return old, existed
}

// ReplaceIfEqual sets the value for key if it is now current, and reports whether
// it did.
//
//syncgen:update
func (m *Map[K, V]) ReplaceIfEqual(key K, value, current V) bool {
	if old, ok := m.entries[key]; !ok || old != current {
		return false
	}
	m.entries[key] = value
	return true
}

// Clear removes all entries, and returns how many there were.
//
//syncgen:update
func (m *Map[K, V]) Clear() int {
	n := len(m.entries)
	m.entries = map[K]V{}
	return n
}
