package runtime

import (
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/wire"
)

// newProgram makes generated code ready for the runtime's parts, which do not know
// this package's types. initial gives the state's local fields.
func newProgram[S any](s *Schema[S], initial *S) (*replica.Program[S], error) {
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

	p := &replica.Program[S]{
		Schema: journal.NewSchema(desc), Mutators: make(map[string]*replica.Mutator[S], len(s.Mutators)),
		Encode: s.Encode, Decode: s.Decode, Clone: s.Clone, Rebuild: s.Rebuild, Unlock: s.Unlock,
		Apply: func(u replica.Update, state *S, at replica.Stamp) error {
			return u.(Update[S]).ApplyTo(state, Stamp(at))
		},
	}
	if s.SetLocal != nil {
		locals := wire.Locals(initial) // Keeping initial would keep all that it holds.
		p.SetLocal = func(state *S) { s.SetLocal(state, locals) }
	}
	for i := range s.Mutators {
		p.Mutators[s.Mutators[i].ID] = adaptMutator(&s.Mutators[i])
	}
	return p, nil
}

func adaptMutator[S any](m *Mutator[S]) *replica.Mutator[S] {
	adapted := &replica.Mutator[S]{
		ID: m.ID, Plain: m.Plain, FailsClean: m.FailsClean,
		Decode: func(d *wire.Decoder) replica.Update { return m.Decode(d) },
	}
	if m.Restore != nil {
		adapted.Restore = func(c *wire.Cloner, u replica.Update, dst, src *S) { m.Restore(c, u.(Update[S]), dst, src) }
	}
	if m.Capture != nil {
		adapted.Capture = func(u replica.Update, state *S) func(*wire.Cloner, *S, *S) { return m.Capture(u.(Update[S]), state) }
	}
	if m.Settle != nil {
		adapted.Settle = func(u replica.Update, state *S) func() error { return m.Settle(u.(Update[S]), state) }
	}
	return adapted
}

// encodeOrigin encodes the first snapshot of this version of a state.
func encodeOrigin[S any](s *Schema[S], p *replica.Program[S], head *journal.Snapshot, state S) ([]byte, error) {
	if err := checkFormat(p, head.Format); err != nil {
		return nil, err
	}
	if s.MakeMaps != nil {
		s.MakeMaps(&state)
	}
	head.Catalog = journal.Catalog{p.Schema}
	return p.StoreChecked(head, &state)
}

// checkFormat returns an error unless a log of that format can describe the state.
func checkFormat[S any](p *replica.Program[S], format int) error {
	if p.Schema.State.Format() > format {
		return needsFormat2("storing an interface")
	}
	return nil
}
