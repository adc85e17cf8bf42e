// Package verify is for generated code. It tells whether the source that a binary
// was built from is the source that syncgen analysed.
package verify

import (
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/internal/declhash"
)

// A Source pairs a package's files, as they were compiled, with the hashes of the
// declarations in them that syncgen relied on.
type Source struct {
	Files fs.FS
	// Common holds the declarations that every method relies on, such as stored types.
	Common []uint32
	// Mutators and Reads hold the others, by the id of the mutator or the name of the
	// read that reaches them.
	Mutators, Reads map[string][]uint32
	// Unformatted gives the hash that a declaration had before gofmt, where that differs.
	Unformatted map[uint32]uint32
	// MapFillers gives, for a map field, the methods that count on its starting empty.
	MapFillers map[string][]string

	once          sync.Once
	decls         []declhash.Decl
	present       map[uint32]bool
	changedReads  []string
	noReadChanged atomic.Bool
}

// Verified reports whether all the code that a mutator reaches is as syncgen saw it.
// A nil Source trusts the generated code.
func (s *Source) Verified(mutator string) bool {
	if s == nil {
		return true
	}
	s.once.Do(s.read)
	return s.has(s.Mutators[mutator])
}

// ReadChanged reports whether some code that a read reaches is not as syncgen saw it.
func (s *Source) ReadChanged(name string) bool {
	return !s.noReadChanged.Load() && s.readChanged(name) // This much is inlined into every local read.
}

func (s *Source) readChanged(name string) bool {
	s.once.Do(s.read)
	return slices.Contains(s.changedReads, name)
}

// has reports whether the files have these declarations, and the common ones.
func (s *Source) has(hashes []uint32) bool {
	return !slices.ContainsFunc(s.Common, s.lacks) && !slices.ContainsFunc(hashes, s.lacks)
}

func (s *Source) lacks(hash uint32) bool {
	before, differs := s.Unformatted[hash]
	return !s.present[hash] && (!differs || !s.present[before])
}

// read ignores errors, since a file that cannot be read leaves its declarations missing.
func (s *Source) read() {
	entries, _ := fs.ReadDir(s.Files, ".")
	for _, entry := range entries {
		src, _ := fs.ReadFile(s.Files, entry.Name())
		s.decls = append(s.decls, declhash.Of(src)...)
	}
	s.present = map[uint32]bool{}
	for _, decl := range s.decls {
		s.present[decl.Hash] = true
	}
	for name, hashes := range s.Reads {
		if !s.has(hashes) {
			s.changedReads = append(s.changedReads, name)
		}
	}
	s.noReadChanged.Store(len(s.changedReads) == 0)
}
