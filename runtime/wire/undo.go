package wire

import (
	"errors"
	"reflect"

	"github.com/syncgen/syncgen/internal/schema"
)

// An Undo is for syncgen's own use. It is a call's footprint with a copy of it, and is reused
// so that a small call allocates next to nothing.
type Undo struct {
	Footprint Footprint
	saved     saved
}

// Reset empties u, and lets go of what it refers to.
func (u *Undo) Reset() {
	u.Footprint.Reset()
	u.saved.Reset()
}

// saved is a footprint as it was before a call, twice over: as deep copies to compare with,
// and as the contents of each block of memory, to put back where it was. So pointers keep
// their identity when the call is undone.
type saved struct {
	places    []place
	blocks    []block
	pool      pool
	checkTree bool
	// inexact says that derived fields may be wrong after the blocks are put back.
	inexact bool
	// rebuilds is what the Patcher's count was.
	rebuilds int
	err      error
}

// Reset empties s, and lets go of what it refers to.
func (s *saved) Reset() {
	s.places, s.blocks = emptied(s.places), emptied(s.blocks)
	s.checkTree, s.inexact, s.err = false, false, nil
	s.pool.release()
}

// A block is some memory, with a shallow copy of what it held.
type block struct {
	kind         blockKind
	plan         *plan
	at, key, was reflect.Value
}

type blockKind uint8

const (
	variableBlock blockKind = iota
	elementsBlock           // at is a slice
	mapBlock
	entryBlock // at is a map, and was is invalid if it lacked the key
)

// putBack writes only what has changed, since a derived field may refer to memory
// that other goroutines read, such as a package's table.
func (b *block) putBack() {
	switch b.kind {
	case variableBlock:
		putBack(b.plan, b.at, b.was)
	case elementsBlock:
		for i := range b.at.Len() {
			putBack(b.plan.elem, b.at.Index(i), b.was.Index(i))
		}
	case entryBlock:
		b.at.SetMapIndex(b.key, b.was)
	case mapBlock:
		if !sameEntries(b.plan, b.at, b.was) {
			b.at.Clear()
			for key, value := range b.plan.entries(b.was) {
				b.at.SetMapIndex(key, value)
			}
		}
	}
}

func putBack(p *plan, at, was reflect.Value) {
	if !sameMemory(address(at), address(was), p.typ.Size()) {
		p.assign(at, was)
	}
}

// sameEntries reports whether two maps hold the same keys, with the same bits.
func sameEntries(p *plan, a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	other := reflect.New(p.elem.typ).Elem()
	for key, value := range p.entries(a) {
		found := b.MapIndex(key)
		if !found.IsValid() {
			return false
		}
		other.Set(found)
		if !sameMemory(address(value), address(other), p.elem.typ.Size()) {
			return false
		}
	}
	return true
}

// A saver fills a saved. The methods that a resolver calls do nothing on a nil saver.
type saver struct {
	*saved
	levels
	// room is how many more values may be saved, and derivedRoom how many in derived fields.
	room, derivedRoom int
	inDerived         bool
	// seen holds what derived fields refer to, which need not be a tree.
	seen   map[referent]bool
	cloner Cloner
}

// A referent is what a pointer, slice or map of some type refers to.
type referent struct {
	span
	typ reflect.Type
}

func (s *saver) failed() bool { return s != nil && s.room < 0 }

// spend reports whether there is room for n values of a type.
func (s *saver) spend(p *plan, n int) bool {
	const word, line = 8, 64
	if size := int(p.typ.Size()); size == 1 {
		n /= word
	} else {
		n *= 1 + size/line
	}
	if s.room >= 0 {
		s.room -= n
	}
	return s.room >= 0
}

// derived calls save, which is to save something within a derived field of plan p. If
// that is too large, it is left to be rebuilt.
func (s *saver) derived(p *plan, save func()) {
	switch {
	case p.err != nil:
		s.inexact = true
	case s.inDerived:
		save()
	default:
		room := s.room
		s.room, s.inDerived = s.derivedRoom, true
		save()
		s.inexact = s.inexact || s.room < 0
		s.room, s.derivedRoom, s.inDerived = room, s.room, false
	}
}

// whole saves v and all that it refers to, and returns a deep copy.
func (s *saver) whole(p *plan, v reflect.Value) reflect.Value {
	if s == nil || !s.spend(p, 1) {
		return v
	}
	was := s.header(p, v)
	s.reach(p, was)
	return s.deepCopy(p, was, p.flat)
}

// elements is whole for a part of a slice.
func (s *saver) elements(p *plan, part reflect.Value) reflect.Value {
	if s == nil {
		return part
	}
	was := s.referent(p, part)
	return s.deepCopy(p, was, p.elem.flat)
}

func (s *saver) deepCopy(p *plan, was reflect.Value, isDeep bool) reflect.Value {
	if isDeep || s.inDerived || s.failed() {
		return was
	}
	v := s.pool.copyOf(p, was)
	p.clone(&s.cloner, v)
	return v
}

// header saves the memory of v itself, and returns a shallow copy.
func (s *saver) header(p *plan, v reflect.Value) reflect.Value {
	if s == nil {
		return v
	}
	was := s.pool.copyOf(p, v)
	s.blocks = append(s.blocks, block{kind: variableBlock, plan: p, at: v, was: was})
	return was
}

// entry saves an entry of the map m, given a variable that holds its value.
func (s *saver) entry(m, key, value reflect.Value) {
	if s != nil {
		s.blocks = append(s.blocks, block{kind: entryBlock, at: m, key: key, was: value})
	}
}

// reach saves all that v refers to. v is in a shallow copy, where it replaces each value
// whose insides are unknown with a deep copy. It reports whether it has changed v so.
func (s *saver) reach(p *plan, v reflect.Value) (changed bool) {
	switch {
	case p.flat || s.failed():
		return false
	case s.Deep():
		return s.resume(p, v)
	case p.via != nil || p.methods != nil || p.foreign:
		return s.opaque(p, v)
	}
	s.used++
	changed = s.reachKind(p, v)
	s.used--
	return changed
}

func (s *saver) resume(p *plan, v reflect.Value) (changed bool) {
	s.fresh(func() { changed = s.reach(p, v) })
	return changed
}

func (s *saver) reachKind(p *plan, v reflect.Value) (changed bool) {
	switch p.shape.Kind {
	case schema.Struct:
		for i := range p.fields {
			if f := &p.fields[i]; !f.flat {
				changed = s.reach(f.plan, fieldOf(v, f.index)) || changed
			}
		}
		for _, f := range p.omitted {
			if f.derived != nil {
				s.derived(f.derived(), func() { s.reach(f.derived(), fieldOf(v, f.index)) })
			}
		}
	case schema.Array:
		for i := range v.Len() {
			changed = s.reach(p.elem, v.Index(i)) || changed
		}
	case schema.OneOf, schema.Any:
		if v.IsNil() {
			return false
		}
		if inner := p.held(v); inner.err != nil {
			s.inexact = true
		} else if !inner.flat {
			held := unbox(v)
			if changed = s.reach(inner, held); changed {
				v.Set(held)
			}
		}
	default:
		switch {
		case v.IsNil() || s.inDerived && s.seenBefore(v):
		case p.shape.Kind == schema.Pointer && (p.elem.foreign || p.elem.methods != nil && p.holds&holdsUnsettled != 0):
			// The target, such as a compiled pattern, may be a package variable's too.
			return s.opaque(p, v)
		default:
			s.referent(p, v)
		}
	}
	return changed
}

func (s *saver) seenBefore(v reflect.Value) bool {
	r := referent{valueSpan(v), v.Type()}
	if s.seen == nil {
		s.seen = map[referent]bool{}
	}
	seen := s.seen[r]
	s.seen[r] = true
	return seen
}

// referent saves what a pointer, slice or map refers to, and returns a shallow copy of that.
func (s *saver) referent(p *plan, v reflect.Value) (was reflect.Value) {
	if !s.spend(p.elem, referentLen(v)) {
		return v
	}
	switch p.shape.Kind {
	case schema.Pointer:
		was = s.header(p.elem, v.Elem())
		s.reach(p.elem, was)
	case schema.Slice:
		was = reflect.MakeSlice(p.typ, v.Len(), v.Len())
		reflect.Copy(was, v)
		s.blocks = append(s.blocks, block{kind: elementsBlock, plan: p, at: s.pool.copyOf(p, v), was: was})
		for i := 0; !p.elem.flat && i < was.Len(); i++ {
			s.reach(p.elem, was.Index(i))
		}
	default:
		was = reflect.MakeMapWithSize(p.typ, v.Len())
		s.blocks = append(s.blocks, block{kind: mapBlock, plan: p, at: s.pool.copyOf(p, v), was: was})
		for key, value := range p.entries(v) {
			if s.inDerived { // Only there can a key hold a pointer.
				s.reach(p.key, key)
			}
			s.reach(p.elem, value)
			was.SetMapIndex(key, value)
		}
	}
	return was
}

// opaque deals with a value whose memory cannot be walked. Derived fields may point into it.
func (s *saver) opaque(p *plan, v reflect.Value) (changed bool) {
	if p.typ.Kind() == reflect.Pointer && v.IsNil() {
		return false
	}
	s.inexact = s.inexact || s.inDerived || p.holds&holdsUnsettled != 0
	if s.inDerived {
		return false
	}
	if p.via != nil && s.room < unlimited/2 {
		var e Encoder
		e.Limit(16 * (s.room + 1))
		p.encode(&e, v)
		if errors.Is(e.err, ErrOverLimit) {
			s.room = -1
			return false
		}
	}
	p.clone(&s.cloner, v)
	return true
}
