package patch

import (
	"bytes"
	"slices"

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
	d.diff(t, from, to)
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
func (d *differ) follow(s Step, old, now *Value) {
	if old != nil && now != nil && bytes.Equal(old.raw, now.raw) {
		return
	}
	d.path = append(d.path, s.Data)
	switch {
	case now == nil:
		d.begin(Delete)
	case len(d.path)%stack.Levels == 0:
		stack.Fresh(func() { d.diff(s.To(), old, now) })
	default:
		d.diff(s.To(), old, now)
	}
	d.path = d.path[:len(d.path)-1]
	d.shared = min(d.shared, len(d.path))
}

func (d *differ) diff(t *schema.Type, old, now *Value) {
	if !d.descend(Target(t), old, now) {
		d.begin(Set)
		d.out = append(d.out, now.raw...)
	}
}

// descend writes the changes between the parts of two values, if both have parts.
func (d *differ) descend(t *schema.Type, old, now *Value) bool {
	if t.Kind != schema.Struct && t.Elem == nil && !t.Kind.HasCases() || t.Kind == schema.Array && t.IsBytes() {
		return false
	}
	a, b := old.open(t), now.open(t)
	follow := func(s Step) { d.follow(s, old.Part(s), now.Part(s)) }
	switch {
	case a == nil || b == nil:
		return false
	case t.Kind == schema.Struct:
		for _, f := range t.Fields {
			follow(Step{t, cbor.AppendString(nil, f.Name)})
		}
	case t.Kind == schema.Map:
		for _, key := range keysOfBoth(t, old, now) {
			follow(Step{t, key})
		}
	case t.Kind == schema.Slice:
		d.list(t, old, now)
	case len(a.items) != len(b.items):
		return false
	case t.Kind == schema.Array:
		for i := range a.items {
			follow(indexStep(t, i))
		}
	default:
		s, ok := old.Case(t)
		if !ok || now.Part(s) == nil {
			return false
		}
		follow(s)
	}
	return true
}

func indexStep(t *schema.Type, i int) Step { return Step{t, cbor.AppendInt(nil, int64(i))} }

// keysOfBoth returns in order the keys that either of two maps has.
func keysOfBoth(t *schema.Type, old, now *Value) (keys [][]byte) {
	for key := range old.Keys(t) {
		keys = append(keys, bytes.Clone(key))
	}
	for key := range now.Keys(t) {
		if old.Part(Step{t, key}) == nil {
			keys = append(keys, bytes.Clone(key))
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	return keys
}

func (d *differ) list(t *schema.Type, from, to *Value) {
	old, now, isBytes := from.parts, to.parts, t.IsBytes()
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
			d.follow(indexStep(t, i), from.Part(indexStep(t, i)), to.Part(indexStep(t, j)))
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
	d.out = (&Value{parts: &added}).Append(AppendEdits(d.out, edits))
}
