package runtime

import (
	"cmp"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A program is a [Schema] without its type.
type program struct {
	replica.Program

	format   int
	upgrade  bool
	methods  []Method
	previous *migration // may be nil
	makeMaps func(state typed.State)
	// owns reports whether u is an update of this state.
	owns func(u replica.Update) bool
}

func (s *Schema[S]) codec() *typed.Codec[S] {
	return &typed.Codec[S]{Encode: s.Encode, Decode: s.Decode, Clone: s.Clone}
}

// newProgram makes generated code ready for the runtime's parts. initial gives the
// state's local fields.
func newProgram[S any](s *Schema[S], initial *S) (*program, error) {
	desc, err := parseDescription(s.Description, s.TypeArgs)
	if err != nil {
		return nil, err
	}
	p := &program{format: cmp.Or(s.Format, 2), upgrade: s.Upgrade, methods: s.Methods}
	p.Program = replica.Program{
		Schema: journal.NewSchema(desc), Mutators: make(map[string]*replica.Mutator, len(s.Mutators)),
		Zero: s.codec().Wrap(*new(S)), Rebuild: typed.Func(s.Rebuild), Unlock: typed.Func(s.Unlock),
		Apply: func(u replica.Update, state typed.State, at replica.Stamp) error {
			return u.(Update[S]).ApplyTo(typed.Unwrap[S](state), Stamp(at))
		},
	}
	p.makeMaps = func(state typed.State) {
		if s.MakeMaps != nil {
			s.MakeMaps(typed.Unwrap[S](state))
		}
	}
	p.owns = func(u replica.Update) bool {
		_, ok := u.(Update[S])
		return ok
	}
	if s.SetLocal != nil {
		locals := wire.Locals(initial) // Keeping initial would keep all that it holds.
		p.SetLocal = func(state typed.State) { s.SetLocal(typed.Unwrap[S](state), locals) }
	}
	if s.Previous != nil {
		p.previous = s.Previous.into(s.codec())
	}
	for i := range s.Mutators {
		p.Mutators[s.Mutators[i].ID] = adaptMutator(&s.Mutators[i])
	}
	return p, nil
}

func parseDescription(description string, typeArgs []wire.TypeArg) (*schema.State, error) {
	args := make([]*schema.Type, len(typeArgs))
	for i, arg := range typeArgs {
		var err error
		if args[i], err = arg.Shape(); err != nil {
			return nil, err
		}
	}
	desc, err := schema.Parse(description, args...)
	if err != nil {
		return nil, fmt.Errorf("the generated code is damaged; run go generate: %w", err)
	}
	return desc, nil
}

func adaptMutator[S any](m *Mutator[S]) *replica.Mutator {
	adapted := &replica.Mutator{
		ID: m.ID, Plain: m.Plain, FailsClean: m.FailsClean,
		Decode: func(d *wire.Decoder) replica.Update { return m.Decode(d) },
	}
	return adapted
}

// complete gives a state its local and derived fields.
func (p *program) complete(state typed.State) {
	if p.SetLocal != nil {
		p.SetLocal(state)
	}
	if p.Rebuild != nil {
		p.Rebuild(state)
	}
}

// encodeOrigin encodes the first snapshot of this version of a state.
func (p *program) encodeOrigin(head *journal.Snapshot, state typed.State) ([]byte, error) {
	p.makeMaps(state)
	head.Catalog = journal.Catalog{p.Schema}
	return p.StoreChecked(head, state)
}
