package runtime

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A codec is a [Schema] made ready for use. It is immutable.
type codec[S any] struct {
	*Schema[S]
	desc     *schema.State
	stored   journal.Schema // desc, as the log holds it
	mutators map[string]*Mutator[S]
	// foreign says that the state holds values that marshal themselves, so
	// what encodes might not decode.
	foreign bool
}

func newCodec[S any](s *Schema[S]) (*codec[S], error) {
	args := make([]*schema.Type, len(s.TypeArgs))
	for i, arg := range s.TypeArgs {
		var err error
		if args[i], err = arg.Shape(); err != nil {
			return nil, err
		}
	}
	desc, err := schema.Parse(s.Description, args...)
	if err != nil {
		return nil, fmt.Errorf("the generated code is damaged; run go generate: %w", err)
	}
	c := &codec[S]{
		Schema: s, desc: desc, stored: journal.NewSchema(desc),
		mutators: make(map[string]*Mutator[S], len(s.Mutators)),
		foreign:  marshalsItself(desc.Type, map[*schema.Type]bool{}),
	}
	for i := range s.Mutators {
		c.mutators[s.Mutators[i].ID] = &s.Mutators[i]
	}
	return c, nil
}

func marshalsItself(t *schema.Type, seen map[*schema.Type]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	for _, f := range t.Fields {
		if marshalsItself(f.Type, seen) {
			return true
		}
	}
	return t.Kind == schema.CBOR || t.Kind == schema.Binary || t.Kind == schema.Text ||
		marshalsItself(t.Key, seen) || marshalsItself(t.Elem, seen)
}

// clone returns a deep copy of state. With [wire.ErrShared] the copy is whole.
func (c *codec[S]) clone(state *S) (*S, error) {
	dst := new(S)
	return dst, wire.CloneState(dst, state, c.Clone)
}

// snapshot encodes a snapshot that is sure to decode again.
func (c *codec[S]) snapshot(header journal.Header, state *S, sizeHint int) ([]byte, error) {
	head := journal.Snapshot{Header: header, Schema: c.stored, Time: time.Now().UnixNano()}
	b := head.Append(make([]byte, 0, sizeHint))
	encoded, err := wire.EncodeState(b, state, c.Encode)
	if err == nil && c.foreign {
		_, err = c.decode(encoded[len(b):])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the state: %w", err)
	}
	return encoded, nil
}

// origin encodes the first snapshot of this version of a state.
func (c *codec[S]) origin(header journal.Header, state S) ([]byte, error) {
	if c.MakeMaps != nil {
		c.MakeMaps(&state)
	}
	header.Catalog, header.Sealed = journal.Catalog{c.stored}, 0
	return c.snapshot(header, &state, 0)
}

func (c *codec[S]) decode(data []byte) (*S, error) {
	var d wire.Decoder
	d.Reset(data)
	state := new(S)
	c.Decode(&d, state)
	return state, d.Result()
}

// decodeArgs makes an update of a call's arguments.
func (m *Mutator[S]) decodeArgs(d *wire.Decoder, args []byte) (Update[S], error) {
	d.Reset(args)
	u := m.Decode(d)
	return u, d.Result()
}

// unreadable explains a failure to decode what another binary has stored.
func unreadable(what string, err error) error {
	if errors.Is(err, cbor.ErrRange) {
		return fmt.Errorf("%w: %s holds a number too wide for this binary; upgrade it: %w", ErrNewerSchema, what, err)
	}
	return fmt.Errorf("%w: cannot decode %s: %w", ErrIncompatible, what, err)
}
