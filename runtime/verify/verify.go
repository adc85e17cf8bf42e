// Package verify is for generated code. It tells whether the source that a binary
// was built from is the source that syncgen analysed.
package verify

import (
	"io/fs"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/internal/declhash"
)

// A Source pairs a package's files, as they were compiled, with the hashes of the
// declarations in them that syncgen relied on.
type Source struct {
	Files fs.FS
	// Common holds the declarations that every mutator relies on, such as stored types.
	Common []uint32
	// Mutators holds the others, by the id of the mutator that reaches them.
	Mutators map[string][]uint32
	// Unformatted gives the hash that a declaration had before gofmt, where that differs.
	Unformatted map[uint32]uint32
	// Promoted names, as "T.name", the methods that mutators reach through an embedded
	// field. Declaring one on T changes what they do, though not their text.
	Promoted []string

	once       sync.Once
	present    map[uint32]bool
	overridden bool
}

// Verified reports whether all the code that a mutator reaches is as syncgen saw it.
// A nil Source trusts the generated code.
func (s *Source) Verified(mutator string) bool {
	if s == nil {
		return true
	}
	s.once.Do(s.read)
	return !s.overridden && !slices.ContainsFunc(s.Common, s.lacks) && !slices.ContainsFunc(s.Mutators[mutator], s.lacks)
}

func (s *Source) lacks(hash uint32) bool {
	before, differs := s.Unformatted[hash]
	return !s.present[hash] && (!differs || !s.present[before])
}

// read ignores errors, since a file that cannot be read leaves its declarations missing.
func (s *Source) read() {
	s.present = map[uint32]bool{}
	entries, _ := fs.ReadDir(s.Files, ".")
	for _, entry := range entries {
		src, _ := fs.ReadFile(s.Files, entry.Name())
		for _, decl := range declhash.Of(src) {
			s.present[decl.Hash] = true
			s.overridden = s.overridden || slices.Contains(s.Promoted, decl.Method)
		}
	}
}
