package runtime

import (
	"context"
	"reflect"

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
