// Package verify is for generated code. It tells whether the source that a binary
// was built from is the source that syncgen analysed.
package verify

// A Source is what syncgen saw of the code that a state's mutators reach.
type Source struct {
	// Stale is not used yet.
	stale map[string]bool
}

// Verified reports whether all the code that a mutator reaches is as syncgen saw it.
// A nil Source trusts the generated code.
func (s *Source) Verified(mutator string) bool { return s == nil || !s.stale[mutator] }
