package patch

import (
	"bytes"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// Diff appends to b the patch from one stored state to another, as written under a schema
// in which the state's type is t. Fields that t lacks are left out.
func Diff(b []byte, t *schema.Type, old, now []byte) ([]byte, error) {
	from, err := Parse(t, old)
	if err != nil {
		return b, err
	}
	to, err := Parse(t, now)
	if err != nil {
		return b, err
	}
	d := differ{out: b}
	d.diff(t, &from.root, &to.root)
	return d.out, nil
}

type differ struct {
	out    []byte
	path   [][]byte
	shared int
}

func (d *differ) begin(kind Kind) {
	d.out = Head{kind, d.shared, len(d.path) - d.shared}.Append(d.out)
	for _, step := range d.path[d.shared:] {
		d.out = append(d.out, step...)
	}
	d.shared = len(d.path)
}

// follow writes the changes one step down. Either value is nil if its key is absent.
func (d *differ) follow(step []byte, t *schema.Type, old, now *node) {
	if old != nil && now != nil && bytes.Equal(old.raw, now.raw) {
		return
	}
	d.path = append(d.path, step)
	switch {
	case now == nil:
		d.begin(Delete)
	case len(d.path)%stack.Levels == 0:
		stack.Fresh(func() { d.diff(t, old, now) })
	default:
		d.diff(t, old, now)
	}
	d.path = d.path[:len(d.path)-1]
	d.shared = min(d.shared, len(d.path))
}

func (d *differ) diff(t *schema.Type, old, now *node) {
	if old == nil || !d.descend(Target(t), old, now) {
		d.begin(Set)
		d.out = append(d.out, now.raw...)
	}
}

// descend writes the changes between the parts of two values, if both have parts.
func (d *differ) descend(t *schema.Type, old, now *node) bool {
	if t.Kind != schema.Struct && t.Elem == nil && !t.Kind.HasCases() || t.Kind == schema.Array && t.IsBytes() {
		return false
	}
	depth := len(d.path)
	a, b := old.open(t, depth), now.open(t, depth)
	switch {
	case a == nil || b == nil:
		return false
	case t.Kind == schema.Struct:
		for _, f := range t.Fields {
			s := Step{t, cbor.AppendString(nil, f.Name)}
			d.follow(s.Data, f.Type, old.part(s, depth), now.part(s, depth))
		}
	case t.Kind == schema.Map:
		d.entries(t, a, b)
	case t.Kind == schema.Slice:
		d.list(t, a, b)
	case len(a.items) != len(b.items):
		return false
	case t.Kind == schema.Array:
		for i := range a.items {
			d.follow(cbor.AppendInt(nil, int64(i)), t.Elem, &a.items[i], &b.items[i])
		}
	default:
		if !t.Kind.HasCases() || len(a.items) != 2 {
			return false
		}
		s := Step{t, a.items[0].raw}
		if now.part(s, depth) == nil {
			return false
		}
		d.follow(s.Data, s.To(), &a.items[1], &b.items[1])
	}
	return true
}

func (d *differ) entries(t *schema.Type, old, now *parts) {
	changed := parts{entries: map[string]*entry{}}
	for id, e := range old.entries {
		if other := now.entries[id]; other == nil || !bytes.Equal(e.raw, other.raw) {
			changed.entries[id] = e
		}
	}
	for id, e := range now.entries {
		if old.entries[id] == nil {
			changed.entries[id] = e
		}
	}
	for _, e := range changed.sorted() {
		d.follow(e.key, t.Elem, old.lookup(t.Key, e.key), now.lookup(t.Key, e.key))
	}
}

func (d *differ) list(t *schema.Type, old, now *parts) {
	isBytes := t.IsBytes()
	match := func(i, j, n int) (same int) {
		for isBytes && same < n && old.bytes[i+same] == now.bytes[j+same] {
			same++
		}
		for !isBytes && same < n && bytes.Equal(old.items[i+same].raw, now.items[j+same].raw) {
			same++
		}
		return same
	}
	edits := Align(nil, len(old.items)+len(old.bytes), len(now.items)+len(now.bytes), match)
	if !isBytes {
		edits = Pair(edits, func(i, j int) {
			d.follow(cbor.AppendInt(nil, int64(i)), t.Elem, &old.items[i], &now.items[j])
		})
	}
	if len(edits) == 0 {
		return
	}
	added := parts{major: now.major}
	for from, to := range Added(edits) {
		if isBytes {
			added.bytes = append(added.bytes, now.bytes[from:to]...)
		} else {
			added.items = append(added.items, now.items[from:to]...)
		}
	}
	d.begin(Splice)
	d.out = (&node{parts: &added}).append(AppendEdits(d.out, edits), 0)
}
