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
// type of state. Its methods take addressable structs, and are documented on the
// runtime's wrapper of it.
type Patcher struct {
	root *plan
	own  *schema.Type
	// rebuilds counts the times that derived fields were rebuilt, or left to be. The
	// memory that was saved of them before that is no longer in use.
	rebuilds int
	// derivedTimes says that a derived field can hold a copy of a stored time.
	derivedTimes bool

	resolver resolver
	saver    saver
	unsaved  Saved // has only places, and the keys in them
	differ   differ
	tree     tour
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

// NewPatcher is for syncgen's own use. The state's type must be one that can be stored.
func NewPatcher(state reflect.Type, own *schema.Type) *Patcher {
	root := statePlan(state)
	if root.err != nil {
		panic(root.err)
	}
	p := &Patcher{root: root, own: own, derivedTimes: root.derivesTimes()}
	p.differ.root, p.differ.watching = root, true
	p.differ.settler = tour{want: holdsUnsettled, at: (*tour).settle}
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

const unlimited = math.MaxInt

// Save copies a footprint into s, unless it has over limit values.
func (p *Patcher) Save(s *Saved, f *Footprint, state reflect.Value, limit int) bool {
	if limit <= 0 {
		limit = unlimited
	}
	s.Reset()
	sv, r := &p.saver, &p.resolver
	sv.Saved, sv.room, sv.derivedRoom = s, limit, limit
	r.places, r.pool, r.saver, r.several = s.places, &s.pool, sv, false
	s.checkTree, s.rebuilds = r.add(f), p.rebuilds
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

// Undo puts back what s has saved.
func (p *Patcher) Undo(s *Saved) (exact bool) {
	for i := len(s.blocks) - 1; i >= 0; i-- {
		s.blocks[i].putBack()
	}
	if s.inexact {
		p.rebuilds++
	}
	return s.rebuilds == p.rebuilds || p.root.holds&holdsDerived == 0
}

// Diff appends the patch from what s has saved to state.
func (p *Patcher) Diff(b []byte, s *Saved, state reflect.Value) ([]byte, error) {
	if s.err != nil {
		return b, s.err
	}
	return p.diff(b, s.places, state, s.checkTree)
}

// DiffFrom appends the patch between two states that differ only within the footprints.
func (p *Patcher) DiffFrom(b []byte, footprints []*Footprint, before, after reflect.Value) ([]byte, error) {
	places, checkTree := p.resolve(footprints, before)
	defer p.unsaved.Reset()
	if len(footprints) > 1 && p.differ.hidden.isIn(places) {
		return b, errCannotShare
	}
	return p.diff(b, places, after, checkTree)
}

// If one call removed a value and the next added another in its place, a patch for both
// would leave the hidden fields of the first in the second.
var errCannotShare = errors.New("calls cannot share a patch where there are values in fields that this binary lacks")

// Restore makes the footprints in dst what they are in src.
func (p *Patcher) Restore(footprints []*Footprint, dst, src reflect.Value) error {
	p.rebuilds++
	places, checkTree := p.resolve(footprints, src)
	defer p.unsaved.Reset()
	r := restorer{comparer: comparer{watching: true}, tangled: checkTree && p.checkTree(places, dst) != nil}
	if len(places) > 0 {
		r.place(places, 0, p.root, dst)
	}
	return r.cloner.err
}

// resolve returns the places of footprints in a state, which are valid until p.unsaved is reset.
func (p *Patcher) resolve(footprints []*Footprint, state reflect.Value) (_ []place, checkTree bool) {
	r := &p.resolver
	r.places, r.pool, r.saver, r.several = p.unsaved.places, &p.unsaved.pool, nil, len(footprints) > 1
	for _, f := range footprints {
		checkTree = r.add(f) || checkTree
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
	(&tour{want: holdsDerived, at: (*tour).rebuild}).visit(p.root, state)
	return nil
}

// checkTree looks for memory that two of the places in state share, and keeps later
// appends from making them share any.
func (p *Patcher) checkTree(places []place, state reflect.Value) error {
	if p.root.flat || len(places) == 0 {
		return nil
	}
	t := &p.tree
	*t = tour{descent: descent{seen: emptied(t.seen)}, spares: emptied(t.spares), at: (*tour).noteSpare}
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

// Decode decodes a patch whole into dst.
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

// NoteState forgets the hidden values seen so far, and notes those in a stored state.
func (p *Patcher) NoteState(writer *schema.Type, state []byte) {
	p.differ.hidden = hidden{}
	p.scanner(state).scan(view{p.root, p.own, writer})
}

// NotePatch notes the hidden values that a patch writes.
func (p *Patcher) NotePatch(writer *schema.Type, data []byte) {
	p.scanner(data).scanPatch(view{p.root, p.own, writer})
}

func (p *Patcher) scanner(data []byte) *scanner {
	return &scanner{Reader: cbor.NewReader(data), onHidden: p.differ.hidden.note}
}

// EndTransaction says whether the patches since its last call would lose or misplace a hidden value.
func (p *Patcher) EndTransaction() error { return p.differ.hidden.endTransaction() }
