package wire

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// A WriteLog holds the writes that a transaction's steps have made to their callers'
// arguments, so that an attempt which does not commit leaves none behind.
type WriteLog struct{ undos []func() }

// Undo takes back the writes, and empties the log.
func (l *WriteLog) Undo() {
	for _, undo := range slices.Backward(l.undos) {
		undo()
	}
	l.undos = nil
}

// A merger makes a caller's argument equal to the copy that a method has changed.
type merger struct {
	moved   map[route]origin    // see [Loan]
	objects map[route]reference // the caller's references, as they were at first
	log     *WriteLog
	written map[slot]bool
}

// A slot is a variable, or a map's entry.
type slot struct {
	object
	key any
}

// claim reports whether this is the first write to s. Parts of an argument that share memory
// have separate copies, and one that the method has left alone must not undo the other's write.
func (m *merger) claim(s slot) bool {
	if m.written == nil {
		m.written = map[slot]bool{}
	}
	first := !m.written[s]
	m.written[s] = true
	return first
}

// merge gives dst the value of src. They may be one variable, in an object that the
// method has made, which then comes to refer to the caller's objects.
func (m *merger) merge(p *plan, at route, dst, src reflect.Value) {
	switch kind := p.structure(); {
	case isReference(src) && !p.flat:
		m.mergeReference(p.opened(), at, dst, snapshotOf(src))
	case kind == schema.Struct:
		m.mergeFields(p, at, dst, src)
	case kind == schema.Array:
		m.mergeElements(p, at, dst, src)
	case kind.HasCases() && !src.IsNil():
		held := unbox(src)
		sameCase := !dst.IsNil() && dst.Elem().Type() == held.Type()
		if sameCase {
			held = unbox(dst)
		}
		if changed := m.mergeCopy(p.held(src), at, held, unbox(src)); changed || !sameCase {
			m.set(dst, held)
		}
	case !p.storedAlike(dst, src):
		m.set(dst, src)
	}
}

// mergeCopy is merge into a copy of a map's entry or of what an interface holds. It
// reports whether that has to be stored back.
func (m *merger) mergeCopy(p *plan, at route, dst, src reflect.Value) (changed bool) {
	old, before := snapshotOf(dst), len(m.written)
	m.merge(p, at, dst, src)
	return len(m.written) != before && (!dst.Comparable() || !dst.Equal(old))
}

// mergeFields rebuilds a struct only if it has written something in it. Other goroutines may be
// reading the parts of an argument that the method has left alone.
func (m *merger) mergeFields(p *plan, at route, dst, src reflect.Value) {
	before, firstUndo := len(m.written), 0
	if m.log != nil {
		firstUndo = len(m.log.undos)
	}
	for _, f := range p.fields {
		if to, from := fieldOf(dst, f.index), fieldOf(src, f.index); !p.lacks(f, to) || !p.lacks(f, from) {
			m.merge(f.plan, at.field(f.name), to, from)
		}
	}
	for _, f := range p.omitted {
		// A local field that is zero may only have been lost in storage.
		to, from := fieldOf(dst, f.index), fieldOf(src, f.index)
		if f.role == holdsLocal && !from.IsZero() && !sameMemory(address(to), address(from), to.Type().Size()) {
			m.set(to, from)
		}
	}
	if len(m.written) == before || p.rebuild == nil {
		return
	}
	p.rebuildValue(dst)
	if m.log != nil { // Undos run backwards, so this one follows those of the fields.
		m.log.undos = slices.Insert(m.log.undos, firstUndo, func() { p.rebuildValue(dst) })
	}
}

func (m *merger) mergeReference(p *plan, at route, dst, src reflect.Value) {
	if p.structure() == schema.Slice && !src.IsNil() && !dst.IsNil() && src.Len()+dst.Len() == 0 {
		return // The caller's slice keeps its capacity.
	}
	target := m.original(at, src)
	switch kind := p.structure(); {
	case src.IsNil():
	case kind == schema.Pointer:
		m.merge(p.elem, at.index(0), target.Elem(), src.Elem())
	case kind == schema.Slice:
		m.mergeElements(p, at, target, src)
	case kind == schema.Map:
		m.mergeEntries(p, at, target, src)
	case !p.storedAlike(target, src):
		m.overwrite(p, target, src)
	}
	if objectOf(dst) != objectOf(target) || dst.Kind() == reflect.Slice && dst.Len() != target.Len() {
		m.set(dst, target)
	}
}

// original returns the caller's reference that the method's ref stands for, or ref
// itself if the method has made its object.
func (m *merger) original(at route, ref reflect.Value) reflect.Value {
	from, ok := m.moved[at]
	if !ok {
		from.at = at
	}
	switch old := m.objects[from.at].value; {
	case ref.IsNil() || !old.IsValid():
	case old.Kind() != reflect.Slice:
		if old.Type() == ref.Type() {
			return old
		}
	case from.offset > old.Len()-(reference{value: ref}).length():
	case ref.Type() == old.Type():
		return snapshotOf(old.Slice(from.offset, from.offset+ref.Len()))
	case ref.Type() == reflect.PointerTo(old.Type().Elem()):
		return snapshotOf(old.Index(from.offset).Addr())
	}
	return ref
}

func (m *merger) mergeElements(p *plan, at route, dst, src reflect.Value) {
	for i := range src.Len() {
		m.merge(p.elem, at.index(i), dst.Index(i), src.Index(i))
	}
}

func (m *merger) mergeEntries(p *plan, at route, dst, src reflect.Value) {
	for _, key := range dst.MapKeys() {
		if !src.MapIndex(key).IsValid() {
			m.setEntry(dst, key, reflect.Value{})
		}
	}
	for _, key := range src.MapKeys() {
		value, old := snapshotOf(src.MapIndex(key)), dst.MapIndex(key)
		entry := value
		if old.IsValid() {
			entry = snapshotOf(old)
		}
		if changed := m.mergeCopy(p.elem, at.key(p.key, key), entry, value); changed || !old.IsValid() {
			m.setEntry(dst, key, entry)
		}
	}
}

// overwrite replaces the contents of an object that is stored whole.
func (m *merger) overwrite(p *plan, dst, src reflect.Value) {
	switch dst.Kind() {
	case reflect.Pointer:
		m.set(dst.Elem(), src.Elem())
		if p.via != nil && p.via.open == nil {
			repoint(dst, src)
		}
	case reflect.Slice:
		for i := range src.Len() {
			m.set(dst.Index(i), src.Index(i))
		}
	default:
		for _, key := range slices.Concat(dst.MapKeys(), src.MapKeys()) {
			m.setEntry(dst, key, src.MapIndex(key))
		}
	}
}

func (m *merger) set(dst, value reflect.Value) {
	if !m.claim(slot{object: objectOf(dst.Addr())}) {
		return
	}
	if m.log != nil {
		old := snapshotOf(dst)
		m.log.undos = append(m.log.undos, func() { dst.Set(old) })
	}
	dst.Set(value)
}

// setEntry deletes the entry if value is the zero Value.
func (m *merger) setEntry(table, key, value reflect.Value) {
	if !m.claim(slot{objectOf(table), key.Interface()}) {
		return
	}
	if m.log != nil {
		old := table.MapIndex(key)
		m.log.undos = append(m.log.undos, func() { table.SetMapIndex(key, old) })
	}
	table.SetMapIndex(key, value)
}

// storedAlike reports whether two values have one encoding. A copy that has been
// through storage may differ from its original in other ways, which are not writes.
func (p *plan) storedAlike(a, b reflect.Value) bool {
	switch {
	case p.bitwise > 0:
		return sameMemory(address(a), address(b), p.bitwise)
	case p.plain:
		return a.Equal(b)
	case p.via == nil && p.shape.Kind == 0: // A read's argument need have no encoding.
		return new(likeness).same(a, b)
	}
	var x, y Encoder
	p.encode(&x, a)
	p.encode(&y, b)
	return x.err == nil && y.err == nil && bytes.Equal(x.buf, y.buf)
}

// snapshotOf returns a new variable with the value that v has now.
func snapshotOf(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}
