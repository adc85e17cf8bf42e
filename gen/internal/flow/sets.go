package flow

import (
	"cmp"
	"maps"
	"slices"
)

func union[T comparable](set, more []T) []T {
	for _, x := range more {
		if !slices.Contains(set, x) {
			set = append(set, x)
		}
	}
	return set
}

// addOnce appends x unless list has something with the same key.
func addOnce[T any, K comparable](list []T, x T, key func(T) K) []T {
	if slices.ContainsFunc(list, func(y T) bool { return key(y) == key(x) }) {
		return list
	}
	return append(list, x)
}

// sortedPlaces returns the keys of set, oldest first, so that a trace is the same
// on every run.
func sortedPlaces[V any](set map[*Place]V) []*Place {
	return slices.SortedFunc(maps.Keys(set), func(a, b *Place) int { return cmp.Compare(a.id, b.id) })
}
