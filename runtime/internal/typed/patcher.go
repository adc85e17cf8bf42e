package typed

import (
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// Equal reports whether two states have the same stored form. It only reads them, so it
// may run beside their readers, on any goroutine.
func Equal(a, b State) bool { return wire.EqualStates(a.Struct(), b.Struct()) }

// An Undo is a call's footprint with a copy of it. It is reused, so that a small call
// allocates next to nothing.
type Undo struct {
	Footprint wire.Footprint
	saved     wire.Saved
}

// Reset empties u, and lets go of what it refers to.
func (u *Undo) Reset() {
	u.Footprint.Reset()
	u.saved.Reset()
}

// A Patcher makes, undoes and decodes the patches of one type of state. It has the
// scratch space for that, and belongs to one goroutine.
type Patcher struct {
	patcher    *wire.Patcher
	footprints []*wire.Footprint
}

// NewPatcher returns a Patcher for states like zero, whose type this binary describes as own.
func NewPatcher(zero State, own *schema.Type) *Patcher {
	return &Patcher{patcher: wire.NewPatcher(zero.Struct().Type(), own)}
}

// Save copies the footprint out of state. If that has over limit values, it gives up in
// time proportional to limit, and reports false. A limit of 0 is none.
func (p *Patcher) Save(u *Undo, state State, limit int) bool {
	return p.patcher.Save(&u.saved, &u.Footprint, state.Struct(), limit)
}

// Diff appends to b the patch from the saved copy to state. It leaves the footprint in its
// stored form, so that a copy that ran the call equals one that took the patch, and
// rebuilds the derived fields if that could affect them. After an error, such as a value
// that cannot be stored, it returns b as it was, and Undo can still follow.
func (p *Patcher) Diff(b []byte, u *Undo, state State) ([]byte, error) {
	return p.patcher.Diff(b, &u.saved, state.Struct())
}

// Undo puts the footprint back in the state that it was saved from. Undos are made in the
// reverse order of their Saves, once each, with no other write to the state between
// them. exact says that derived fields are right without a rebuild, if they were at Save.
func (p *Patcher) Undo(u *Undo, _ State) (exact bool) { return p.patcher.Undo(&u.saved) }

// DiffFrom is Diff for footprints that were too large to save. It compares them with
// another copy of the state, which it only reads. It fails for several calls that could
// move values with noted fields: each of those needs a patch of its own.
func (p *Patcher) DiffFrom(b []byte, us []*Undo, before, after State) ([]byte, error) {
	return p.patcher.DiffFrom(b, p.footprintsOf(us), before.Struct(), after.Struct())
}

// Restore is Undo for such footprints. It copies from src what differs, and the two
// share nothing afterwards. The derived fields of dst are then stale.
func (p *Patcher) Restore(us []*Undo, dst, src State) error {
	return p.patcher.Restore(p.footprintsOf(us), dst.Struct(), src.Struct())
}

func (p *Patcher) footprintsOf(us []*Undo) []*wire.Footprint {
	p.footprints = p.footprints[:0]
	for _, u := range us {
		p.footprints = append(p.footprints, &u.Footprint)
	}
	return p.footprints
}

// A Decoded is a patch that is ready to be applied, once. It shares no memory with its bytes.
type Decoded struct{ patch wire.Patch }

// Decode decodes a patch whole into dst, which is reused. Its errors are those of
// decoding a snapshot, and leave dst empty. Unknown fields are skipped.
func (p *Patcher) Decode(dst *Decoded, patch []byte) error {
	return p.patcher.Decode(&dst.patch, patch)
}

// Apply moves the patch's values into state, and leaves d empty. It skips an operation
// whose place the state lacks, and then reports false. It leaves derived fields stale,
// and local fields and mutexes alone.
func (d *Decoded) Apply(state State) (fits bool) { return d.patch.Apply(state.Struct()) }

// NoteState forgets all earlier notes, and notes the fields that this binary lacks and
// that have a non-zero value in a stored state. writer is the state's type in the schema
// that wrote it. If that is nil, every such field counts as non-zero.
func (p *Patcher) NoteState(writer *schema.Type, state []byte) { p.patcher.NoteState(writer, state) }

// NotePatch adds to the notes what a patch writes to such fields.
func (p *Patcher) NotePatch(writer *schema.Type, patch []byte) { p.patcher.NotePatch(writer, patch) }

// EndTransaction says whether the patches made since its last call, taken as one
// transaction, would lose or misplace a value in a noted field. The error names the path
// and the field, and wraps [schema.ErrNewer].
func (p *Patcher) EndTransaction() error { return p.patcher.EndTransaction() }
