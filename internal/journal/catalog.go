package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// keptSuperseded bounds how many superseded schemas a catalog remembers.
const keptSuperseded = 8

// A SchemaID is a digest of a schema's encoding.
type SchemaID uint64

// A Schema describes a binary that has written to the log.
type Schema struct {
	ID    SchemaID
	State *schema.State
	// Superseded says that a later schema knows, or has dropped, everything in
	// this one.
	Superseded bool

	encoded []byte
}

// NewSchema prepares a description for the log.
func NewSchema(state *schema.State) Schema { return newSchema(state, state.Append(nil)) }

func newSchema(state *schema.State, encoded []byte) Schema {
	sum := sha256.Sum256(encoded)
	return Schema{ID: SchemaID(binary.BigEndian.Uint64(sum[:])), State: state, encoded: encoded}
}

func readSchema(in *cbor.Reader) Schema {
	// The copy lets go of the snapshot or record that the schema came in.
	encoded := slices.Clone(in.Raw())
	state, err := schema.Decode(encoded)
	if err != nil {
		in.Fail(err)
	}
	return newSchema(state, encoded)
}

// A Catalog lists the schemas of a state's writers, oldest first. All have one
// id and version. A Catalog is never empty, and never changed in place.
type Catalog []Schema

// Latest returns the schema that was recorded last.
func (c Catalog) Latest() *schema.State { return c[len(c)-1].State }

// Find returns the schema with that id, or nil.
func (c Catalog) Find(id SchemaID) *schema.State {
	for i := range c {
		if c[i].ID == id {
			return c[i].State
		}
	}
	return nil
}

// with returns the catalog as a schema record leaves it.
func (c Catalog) with(added Schema, supersedes []SchemaID) Catalog {
	next, superseded := Catalog{added}, 0
	for _, s := range slices.Backward(c) {
		if s.ID == added.ID {
			continue
		}
		if s.Superseded = s.Superseded || slices.Contains(supersedes, s.ID); s.Superseded {
			if superseded++; superseded > keptSuperseded {
				continue
			}
		}
		next = append(next, s)
	}
	slices.Reverse(next)
	return next
}
