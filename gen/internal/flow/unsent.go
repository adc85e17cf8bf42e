package flow

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An unsentCheck answers where code reads a field that an argument loses on its way
// through storage: a local one, or a derived one that cannot be rebuilt without it.
type unsentCheck struct {
	noopClient
	code  *cursor
	mem   *memory
	reads []Unsent
}

func (uc *unsentCheck) read(places []*Place) {
	if len(uc.code.p.Local) == 0 {
		return
	}
	for _, p := range places {
		if p.Step == Beyond || p.Root == uc.mem.state {
			continue
		}
		for _, r := range uc.mem.peek(p).refs {
			if field := uc.lost(r); field != nil {
				uc.reads = addOnce(uc.reads, Unsent{uc.code.site(), field}, func(u Unsent) Site { return u.Site })
			}
		}
	}
}

// lost returns the field that r is a copy of, if an argument loses it.
func (uc *unsentCheck) lost(r ref) *Place {
	if !r.copied || r.place.Root.Step != Param {
		return nil
	}
	role, field := r.place.Role()
	if role == source.Local || role == source.Derived && uc.holdsLocal(r.place.Root.Type) {
		return field
	}
	return nil
}

func (uc *unsentCheck) holdsLocal(t types.Type) bool {
	for part := range uc.code.p.StoredParts(t) {
		if fields, ok := part.Underlying().(*types.Struct); ok {
			for field := range fields.Fields() {
				if uc.code.p.Role(field) == source.Local {
					return true
				}
			}
		}
	}
	return false
}

func (uc *unsentCheck) conclude(_ *ending, trace *Trace) { trace.Unsent = uc.reads }
