package runtime

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

func (s *Schema[S]) codec() *typed.Codec[S] {
	return &typed.Codec[S]{Encode: s.Encode, Decode: s.Decode, Clone: s.Clone}
}

// program returns the generated code without its type, for the runtime's parts. initial
// gives the state's local fields.
func (s *Schema[S]) program(initial *S) (*replica.Program, error) {
	desc, err := parseDescription(s.Description, s.TypeArgs)
	if err != nil {
		return nil, err
	}
	if err := wire.CheckMethods(reflect.TypeFor[S](), desc.Type); err != nil {
		return nil, err
	}
	p := &replica.Program{
		Mutators: make(map[string]*replica.Mutator, len(s.Mutators)), Zero: s.codec().Wrap(*new(S)),
		MakeMaps: typed.Func(s.makeMaps()), Rebuild: typed.Func(s.Rebuild), Unlock: typed.Func(s.Unlock),
	}
	if s.SetLocal != nil {
		locals := wire.Locals(initial) // Keeping initial would keep all that it holds.
		p.SetLocal = func(state typed.State) { s.SetLocal(typed.Unwrap[S](state), locals) }
	}
	if s.Previous != nil {
		p.Previous = s.Previous.into(s.codec())
	}

	codes := map[string]journal.Code{}
	for i, code := range s.code() {
		m := &s.Mutators[i]
		p.Mutators[m.ID] = s.mutator(i, code)
		codes[m.ID] = journal.Code{Body: code.hash, Args: journal.Meaning(m.ArgsMeaning), Results: journal.Meaning(m.ResultsMeaning)}
	}
	p.Schema = journal.NewSchema(desc, withTypes(desc, codes))
	return p, nil
}

func (s *Schema[S]) mutator(i int, code mutatorCode) *replica.Mutator {
	m := &s.Mutators[i]
	adapted := &replica.Mutator{
		ID: m.ID, Index: i, Plain: m.Plain,
		Verified: code.verified, Pure: code.hash != 0, Replayable: code.hash != 0 && !m.NeverOrdered,
		FailsClean: m.FailsClean && code.verified,
		Decode:     func(d *wire.Decoder) replica.Update { return m.Decode(d) },
		NewBody:    func() replica.Body { return m.Body.newCall(s) },
	}
	if m.Footprint != nil && code.verified {
		adapted.Footprint = func(f *wire.Footprint, u replica.Update, state typed.State, at time.Time, revision uint64) {
			m.Footprint(f, u.(Update[S]), typed.Unwrap[S](state), Stamp{Time: at, Revision: revision})
		}
	}
	return adapted
}

// withTypes returns a code for each of a state's updates, which adds to the hash of its
// mutator the stored types that it works on.
func withTypes(desc *schema.State, byID map[string]journal.Code) []journal.Code {
	fields := *desc.Type
	fields.Dropped = nil // It lists dropped methods too.
	state := (&schema.State{Type: &fields}).Append(nil)

	codes := make([]journal.Code, len(desc.Updates))
	for i, u := range desc.Updates {
		codes[i] = byID[u.ID]
		if codes[i].Body == 0 {
			continue
		}
		params := &schema.State{Type: &schema.Type{Kind: schema.Struct}, Updates: []schema.Update{{Params: u.Params, Fingerprint: u.Fingerprint}}}
		sum := sha256.Sum256(binary.BigEndian.AppendUint64(params.Append(slices.Clip(state)), codes[i].Body))
		codes[i].Body = binary.BigEndian.Uint64(sum[:]) | 1
	}
	return codes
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

// A Migration is for generated code. It leads to S from earlier versions.
type Migration[S any] interface {
	into(codec *typed.Codec[S]) *replica.Migration
}

// MigrateFrom is for generated code. It makes a [Migration] of a function.
func MigrateFrom[Old, New any](old *Schema[Old], migrate func(Old) (New, error)) Migration[New] {
	return migration[Old, New]{old, migrate}
}

type migration[Old, New any] struct {
	old *Schema[Old]
	fn  func(Old) (New, error)
}

func (m migration[Old, New]) into(codec *typed.Codec[New]) *replica.Migration {
	return &replica.Migration{
		From: func(fill func(initial reflect.Value)) (*replica.Program, error) {
			initial := new(Old)
			fill(reflect.ValueOf(initial).Elem())
			return m.old.program(initial)
		},
		Convert: func(old typed.State) (typed.State, error) {
			next, err := m.fn(*typed.Unwrap[Old](old))
			return codec.Wrap(next), err
		},
	}
}
