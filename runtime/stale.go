package runtime

import (
	"context"
	"log/slog"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/runtime/wire"
)

// staleMutators returns, by id, the mutators whose source has changed since it was
// generated, and whose arguments hold something that they could now write.
func (s *Schema[S]) staleMutators() map[string]*Mutator[S] {
	stale := map[string]*Mutator[S]{}
	for i, m := range s.Mutators {
		if !m.Plain && !s.Source.Verified(m.ID) {
			stale[m.ID] = &s.Mutators[i]
		}
	}
	return stale
}

// lendIfStale returns a function that passes on to u what the call wrote through the
// arguments that the wrapper takes to be only read. It returns nil unless the mutator is
// stale, and a stale one runs only in its caller's process.
func (c *call[S, U, R]) lendIfStale(stale map[string]*Mutator[S], u U) (writeBack func(*wire.WriteLog)) {
	m := stale[u.UpdateID()]
	if m == nil {
		return nil
	}
	run, last := c.run, new(wire.Loan[wire.CallsOf[S], U])
	c.run = func(u U, ctx context.Context, state *S, at Stamp) (R, error) {
		loan := wire.Lend[wire.CallsOf[S]](withoutFields(u, m.Lent))
		results, err := run(u, ctx, state, at)
		*last = loan.Detach()
		return results, err
	}
	args := withoutFields(u, m.Lent)
	return func(log *wire.WriteLog) { last.WriteBack(args, log) }
}

func withoutFields[U any](u U, indices []int) U {
	for _, i := range indices {
		reflect.ValueOf(&u).Elem().Field(i).SetZero()
	}
	return u
}

// LendIn is for generated code. It replaces a read's argument with a copy, and returns a
// function that passes on what the read wrote there, in a way that tx can undo.
func LendIn[Home, S, T any](tx *Tx[S], arg *T) (writeBack func()) {
	original := *arg
	loan := wire.Lend[Home](wire.CopyAny[Home](original))
	*arg = loan.Value
	return func() { loan.Detach().WriteBack(original, tx.writes) }
}

// changedMethods returns the Go names of the offered mutators and reads whose source has
// changed since it was generated.
func (s *Schema[S]) changedMethods() (mutators, reads []string) {
	if s.Source == nil {
		return nil, nil
	}
	for _, m := range s.Methods {
		switch {
		case m.Update != "" && !s.Source.Verified(m.Update):
			mutators = append(mutators, m.Name)
		case m.Update == "" && s.Source.ReadChanged(m.Name):
			reads = append(reads, m.Name)
		}
	}
	return mutators, reads
}

// logChangedReads does for reads what the engine does for mutators.
func (s *Schema[S]) logChangedReads(logger *slog.Logger, state string) {
	if _, reads := s.changedMethods(); len(reads) > 0 {
		logger.Error("syncgen: the source has changed since the code was generated; run go generate. "+
			"Until then each call of these reads copies the whole state", "state", state, "reads", reads)
	}
}

// makeMaps returns s.MakeMaps, less the maps that a changed method may tell from nil.
func (s *Schema[S]) makeMaps() func(state *S) {
	mutators, reads := s.changedMethods()
	changed := slices.Concat(mutators, reads)
	if s.MakeMaps == nil || len(changed) == 0 {
		return s.MakeMaps
	}
	return wire.KeepNil(s.MakeMaps, func(field string) bool { return s.Source.MayNeedNil(field, changed) })
}
