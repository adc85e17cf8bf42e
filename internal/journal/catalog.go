package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// keptSchemas is how many of a catalog's last schemas a snapshot keeps even if they are superseded.
const keptSchemas = 9

// A SchemaID is a digest of a schema's encoding.
type SchemaID uint64

// A Schema describes a binary that has written to the log.
type Schema struct {
	ID    SchemaID
	State *schema.State
	// Superseded says that a later schema knows, or has dropped, every field of this one.
	Superseded bool

	encoded []byte
	// codes has one for each of State.Updates, or is empty in a legacy schema.
	codes []Code
}

// NewSchema prepares a description for the log. codes has one for each of the state's updates.
func NewSchema(state *schema.State, codes []Code) Schema {
	return newSchema(state, state.Append(nil), codes)
}

func newSchema(state *schema.State, encoded []byte, codes []Code) Schema {
	hashed := slices.Clip(encoded)
	for _, code := range codes {
		hashed = binary.BigEndian.AppendUint64(hashed, code.Body)
		if code.hasMeanings() {
			hashed = code.appendMeanings(hashed)
		}
	}
	sum := sha256.Sum256(hashed)
	return Schema{ID: SchemaID(binary.BigEndian.Uint64(sum[:])), State: state, encoded: encoded, codes: codes}
}

// Code returns that of a mutator, or the zero Code.
func (s *Schema) Code(updateID string) Code {
	i := slices.IndexFunc(s.State.Updates, func(u schema.Update) bool { return u.ID == updateID })
	if i < 0 || len(s.codes) == 0 {
		return Code{}
	}
	return s.codes[i]
}

// Agrees reports whether a mutator's arguments, and its results, stand for the same in s as
// in the schema of their writer. A legacy schema does not say, and is taken to agree.
func (s *Schema) Agrees(writer *Schema, updateID string) (args, results bool) {
	ours, theirs, legacy := s.Code(updateID), writer.Code(updateID), len(writer.codes) == 0
	return legacy || ours.Args.agrees(theirs.Args), legacy || ours.Results.agrees(theirs.Results)
}

// append appends two items: the description and the codes.
func (s *Schema) append(b []byte) []byte {
	b = cbor.AppendArray(append(b, s.encoded...), len(s.codes))
	for _, code := range s.codes {
		b = code.append(b)
	}
	return b
}

func readSchema(in *cbor.Reader) Schema {
	s, codes := readOldSchema(in), readList(in, func() Code { return readCode(in) })
	if in.Err() == nil && len(codes) > 0 && len(codes) != len(s.State.Updates) {
		in.Fail(errors.New("a schema's codes do not match its updates"))
	}
	return newSchema(s.State, s.encoded, codes)
}

// readOldSchema reads a description that has no codes.
func readOldSchema(in *cbor.Reader) Schema {
	// The copy lets go of the snapshot or record that the schema came in.
	encoded := slices.Clone(in.Raw())
	state, err := schema.Decode(encoded)
	if err != nil {
		in.Fail(err)
	}
	return newSchema(state, encoded, nil)
}

// A Catalog lists the schemas of a state's writers, oldest first. All have one
// id and version. A Catalog is never empty, and never changed in place.
type Catalog []Schema

// Latest returns the description that was recorded last.
func (c Catalog) Latest() *schema.State { return c[len(c)-1].State }

// Find returns the schema with that id, or nil.
func (c Catalog) Find(id SchemaID) *Schema {
	for i := range c {
		if c[i].ID == id {
			return &c[i]
		}
	}
	return nil
}

// Type returns the type of the state in the schema with that id, or nil.
func (c Catalog) Type(id SchemaID) *schema.Type {
	if s := c.Find(id); s != nil {
		return s.State.Type
	}
	return nil
}

// With returns the catalog as a schema record leaves it.
func (c Catalog) With(added Schema, supersedes []SchemaID) Catalog {
	var next Catalog
	for _, s := range c {
		if s.ID != added.ID {
			s.Superseded = s.Superseded || slices.Contains(supersedes, s.ID)
			next = append(next, s)
		}
	}
	return append(next, added)
}

// Trimmed returns the catalog for a snapshot, and only its schemas may write. A schema that
// it leaves out stays out until it is recorded again, whatever else is recorded. So no record
// after a snapshot needs one that the snapshot has dropped.
func (c Catalog) Trimmed() Catalog {
	var kept Catalog
	for i, s := range c {
		if !s.Superseded || i >= len(c)-keptSchemas {
			kept = append(kept, s)
		}
	}
	return kept
}

// appendEntry appends a schema as its place in the catalog. One that the catalog has
// forgotten, which takes a savepoint, is spelled out.
func (c Catalog) appendEntry(b []byte, s *Schema) []byte {
	if i := slices.IndexFunc(c, func(entry Schema) bool { return entry.ID == s.ID }); i >= 0 {
		return cbor.AppendUint(b, uint64(i))
	}
	return s.append(cbor.AppendArray(b, 2))
}

// readEntry reads what appendEntry wrote. After a wrong index the result has no State.
func (c Catalog) readEntry(in *cbor.Reader, spelled func(*cbor.Reader) Schema) Schema {
	if !nextIs(in, cbor.Uint) {
		return spelled(in)
	}
	if i := in.Uint(); i < uint64(len(c)) {
		return c[i]
	}
	return Schema{}
}
