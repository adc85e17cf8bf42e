package wire

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Patcher is for syncgen's own use. It makes, undoes and decodes the patches of one
// type of state, which its methods take as an addressable struct. It has the scratch space
// for that, and belongs to one goroutine.
type Patcher struct {
	root *plan
	own  *schema.Type
	// rebuilds counts the times that derived fields were rebuilt, or left to be. The
	// memory that was saved of them before that is no longer in use.
	rebuilds int
	// derivedTimes says that a derived field can hold a copy of a stored time.
	derivedTimes bool
	tiny         bool

	resolver resolver
	saver    saver
	unsaved  saved // has only places, and the keys in them
	differ   differ
	tree     visitor
	decoder  Decoder
	path     []*plan
}

var statePlans sync.Map // from the type of a state to its *plan

func statePlan(t reflect.Type) *plan {
	return cached(&statePlans, t, func() *plan { return registry.near(t).plan(t) })
}

// CheckMethods is for syncgen's own use. Patches find a type's marshalling methods by
// reflection, so it makes sure that those are still the ones that generated code calls.
func CheckMethods(state reflect.Type, generated *schema.Type) error {
	root := statePlan(state)
	if root.err != nil {
		return root.err
	}
	if was, is := schema.OtherMethods(generated, root.shape); was != nil {
		return fmt.Errorf("the marshalling methods of %s have changed, so that it would be stored as %s in place of %s; run go generate", was.Name, is.Kind, was.Kind)
	}
	return nil
}

// NewPatcher is for syncgen's own use. The state's type must be one that can be stored,
// and own is this binary's description of it.
func NewPatcher(state reflect.Type, own *schema.Type) *Patcher {
	root := statePlan(state)
	if root.err != nil {
		panic(root.err)
	}
	p := &Patcher{root: root, own: own, derivedTimes: root.derivesTimes(), tiny: root.plain && state.Size() <= tinyState}
	p.differ.root, p.differ.watching = root, true
	p.differ.settler = visitor{want: holdsUnsettled, at: (*visitor).settle}
	return p
}

// EqualStates is for syncgen's own use. It reports whether two addressable states have
// the same stored form.
func EqualStates(a, b reflect.Value) bool {
	c := comparers.Get().(*comparer)
	defer comparers.Put(c)
	return c.equalValues(statePlan(a.Type()), a, b)
}

var comparers = sync.Pool{New: func() any { return new(comparer) }}

// Tiny reports whether a state is only a few words, so that to copy and compare all of it costs
// about as much as to find a part.
func (p *Patcher) Tiny() bool { return p.tiny }

const (
	tinyState = 64
	unlimited = math.MaxInt
)

// Save copies u's footprint out of state. If that has over limit values, it gives up in
// time proportional to limit, and reports false. A limit of 0 is none.
func (p *Patcher) Save(u *Undo, state reflect.Value, limit int) bool {
	if limit <= 0 {
		limit = unlimited
	}
	s, sv, r := &u.saved, &p.saver, &p.resolver
	s.Reset()
	sv.saved, sv.room, sv.derivedRoom = s, limit, limit
	r.places, r.pool, r.saver, r.several = s.places, &s.pool, sv, false
	s.checkTree, s.rebuilds = r.add(&u.Footprint), p.rebuilds
	r.run(p.root, state)
	s.places, r.places = r.places, nil
	if len(sv.seen) > poolSize {
		sv.seen = nil
	} else if len(sv.seen) > 0 {
		clear(sv.seen)
	}
	if err := sv.cloner.err; err != nil || sv.failed() {
		sv.cloner = Cloner{}
		s.Reset()
		s.err = errors.Join(errNotSaved, err)
	}
	return s.err == nil
}

var errNotSaved = errors.New("the state from before the call was not saved")

// Undo puts the footprint back in the state that it was saved from. Undos are made in the
// reverse order of their Saves, once each, with no other write to the state between
// them. exact says that derived fields are right without a rebuild, if they were at Save.
func (p *Patcher) Undo(u *Undo) (exact bool) {
	s := &u.saved
	for i := len(s.blocks) - 1; i >= 0; i-- {
		s.blocks[i].putBack()
	}
	if s.inexact {
		p.rebuilds++
	}
	return s.rebuilds == p.rebuilds || p.root.holds&holdsDerived == 0
}

// Diff appends to b the patch from the saved copy to state. It leaves the footprint in its
// stored form, so that a copy that ran the call equals one that took the patch, and
// rebuilds the derived fields if that could affect them. After an error, such as a value
// that cannot be stored, it returns b as it was, and Undo can still follow.
func (p *Patcher) Diff(b []byte, u *Undo, state reflect.Value) ([]byte, error) {
	s := &u.saved
	if s.err != nil {
		return b, s.err
	}
	return p.diff(b, s.places, state, s.checkTree)
}

// DiffFrom is Diff for footprints that have not been saved. It compares them with another
// copy of the state, which it only reads. It fails for several calls that could move
// values with noted fields: each of those needs a patch of its own.
func (p *Patcher) DiffFrom(b []byte, undos []*Undo, before, after reflect.Value) ([]byte, error) {
	places, checkTree := p.resolve(undos, before)
	defer p.unsaved.Reset()
	if len(undos) > 1 && p.differ.hidden.isIn(places) {
		return b, errCannotShare
	}
	return p.diff(b, places, after, checkTree)
}

// If one call removed a value and the next added another in its place, a patch for both
// would leave the hidden fields of the first in the second.
var errCannotShare = errors.New("calls cannot share a patch where there are values in fields that this binary lacks")

// Restore is Undo for such footprints. It copies from src what differs, and the two
// share nothing afterwards. The derived fields of dst are then stale.
func (p *Patcher) Restore(undos []*Undo, dst, src reflect.Value) error {
	p.rebuilds++
	places, checkTree := p.resolve(undos, src)
	defer p.unsaved.Reset()
	r := restorer{comparer: comparer{watching: true}, tangled: checkTree && p.checkTree(places, dst) != nil}
	if len(places) > 0 {
		r.place(places, 0, p.root, dst)
	}
	return r.cloner.err
}

// resolve returns the places of footprints in a state, which are valid until p.unsaved is reset.
func (p *Patcher) resolve(undos []*Undo, state reflect.Value) (_ []place, checkTree bool) {
	r := &p.resolver
	r.places, r.pool, r.saver, r.several = p.unsaved.places, &p.unsaved.pool, nil, len(undos) > 1
	for _, u := range undos {
		checkTree = r.add(&u.Footprint) || checkTree
	}
	r.run(p.root, state)
	p.unsaved.places, r.places = r.places, nil
	return p.unsaved.places, checkTree
}

func (p *Patcher) diff(b []byte, places []place, state reflect.Value, checkTree bool) ([]byte, error) {
	if checkTree {
		if err := p.checkTree(places, state); err != nil {
			return b, err
		}
	}
	if len(places) == 0 {
		return b, nil
	}
	d := &p.differ
	d.out.Reset(b)
	d.shared, d.located = 0, false
	d.settler.err, d.settler.retimed, d.settler.replaced = nil, false, false
	d.place(places, 0, p.root, state)
	d.pool.release()
	patched, err := d.out.buf, d.out.err
	d.out.buf = nil
	if p.root.holds&holdsDerived != 0 && (d.settler.replaced || d.settler.retimed && p.derivedTimes) {
		p.rebuilds++
		if err == nil {
			err = p.rebuild(state)
		}
	}
	if err != nil {
		return b, err
	}
	return patched, nil
}

// rebuild renews the derived fields, which may hold or refer to what settling has replaced.
func (p *Patcher) rebuild(state reflect.Value) (err error) {
	defer explain("rebuilding", p.root.typ, &err)
	(&visitor{want: holdsDerived, at: (*visitor).rebuild}).visit(p.root, state)
	return nil
}

// checkTree looks for memory that two of the places in state share, and keeps later
// appends from making them share any.
func (p *Patcher) checkTree(places []place, state reflect.Value) error {
	if p.root.flat || len(places) == 0 {
		return nil
	}
	t := &p.tree
	*t = visitor{descent: descent{seen: emptied(t.seen)}, spares: emptied(t.spares), at: (*visitor).noteSpare}
	defer p.differ.pool.release()
	pass := func() { t.visitPlace(places, 0, p.root, state, &p.differ.pool) }
	if err := t.checkTree(state.Addr(), pass); err != nil {
		return err
	}
	if contested := t.contested(); contested != nil {
		t.seen, t.checkAt, t.at = t.seen[:0], 0, clipper(contested)
		pass()
	}
	return nil
}

// Decode decodes a patch whole into dst, which is reused and shares no memory with data. Its
// errors are those of decoding a snapshot, and leave dst empty. Unknown fields are skipped.
func (p *Patcher) Decode(dst *Patch, data []byte) error {
	dst.reset()
	dst.root = p.root
	p.decoder.Reset(data)
	p.path = dst.decode(&p.decoder, p.path)
	err := p.decoder.Result()
	p.decoder.Reset(nil)
	if err != nil {
		dst.reset()
	}
	return err
}

// NoteState forgets all earlier notes, and notes the fields that this binary lacks and
// that have a non-zero value in a stored state. writer is the state's type in the schema
// that wrote it. If that is nil, every such field counts as non-zero.
func (p *Patcher) NoteState(writer *schema.Type, state []byte) {
	p.differ.hidden = hidden{}
	p.scanner(state).scan(view{p.root, p.own, writer})
}

// NotePatch adds to the notes what a patch writes to such fields.
func (p *Patcher) NotePatch(writer *schema.Type, data []byte) {
	p.scanner(data).scanPatch(view{p.root, p.own, writer})
}

func (p *Patcher) scanner(data []byte) *scanner {
	return &scanner{Reader: cbor.NewReader(data), onHidden: p.differ.hidden.note}
}

// EndTransaction says whether the patches made since its last call, taken as one
// transaction, would lose or misplace a value in a noted field. The error names the path
// and the field, and wraps [schema.ErrNewer].
func (p *Patcher) EndTransaction() error { return p.differ.hidden.endTransaction() }
