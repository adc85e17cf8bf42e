package render

import (
	"bytes"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// A Difference is a place at which two values differ.
type Difference struct {
	Path Path
	// Old is nil for a part that was added, and New for one that was removed.
	Old, New *Value
}

// Diff yields the innermost differences between two values.
func Diff(old, now Value) iter.Seq[Difference] { return DiffAt(nil, &old, &now) }

// DiffAt is [Diff] for values that lie at a path. Either may be nil. Their types may
// differ, as they do across a migration.
func DiffAt(at Path, old, now *Value) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		d := differ{yield: yield, path: slices.Clone(at)}
		d.here(old, now)
	}
}

// maxDiffDepth bounds the cost of a long linked list, which is read again at each level.
const maxDiffDepth = 100

type differ struct {
	yield   func(Difference) bool
	path    Path
	stopped bool
}

// compare is here for what lies one step down.
func (d *differ) compare(step string, old, now *Value) {
	d.path = append(d.path, step)
	d.here(old, now)
	d.path = d.path[:len(d.path)-1]
}

func (d *differ) here(old, now *Value) {
	if d.stopped || Same(old, now) {
		return
	}
	if old == nil || now == nil || len(d.path) > maxDiffDepth || !d.descend(*old, *now) {
		d.stopped = !d.yield(Difference{slices.Clone(d.path), old, now})
	}
}

// Same reports whether two values are stored alike, or are both nil.
func Same(a, b *Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return bytes.Equal(a.Data, b.Data)
}

// descend compares the parts of two values, if both have parts.
func (d *differ) descend(old, now Value) bool {
	from, to := old.Target(), now.Target()
	a, fromOK := from.Parts()
	b, toOK := to.Parts()
	switch {
	case !fromOK || !toOK || from.Shape.Kind != to.Shape.Kind:
		return false
	case !bytes.Equal(old.Data[:len(old.Data)-len(from.Data)], now.Data[:len(now.Data)-len(to.Data)]):
		return false // they are different cases
	case from.Shape.Kind == schema.Array || from.Shape.Kind == schema.Slice:
		d.elements(a, b)
	default:
		d.members(a, b)
	}
	return true
}

// elements sets a common end aside, so that one element taken from the front or the
// middle is one difference.
func (d *differ) elements(a, b []Part) {
	same := func(x, y Part) bool { return bytes.Equal(x.Data, y.Data) }
	i := 0
	for i < min(len(a), len(b)) && same(a[i], b[i]) {
		i++
	}
	for i < min(len(a), len(b)) && same(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	at := func(parts []Part) *Value {
		if i >= len(parts) {
			return nil
		}
		return &parts[i].Value
	}
	for ; i < max(len(a), len(b)); i++ {
		d.compare(indexStep(i), at(a), at(b))
	}
}

// members merges two lists that are sorted by key.
func (d *differ) members(a, b []Part) {
	for len(a)+len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && bytes.Compare(a[0].Key.Data, b[0].Key.Data) < 0:
			d.compare(a[0].Step(0), &a[0].Value, nil)
			a = a[1:]
		case len(a) == 0 || !bytes.Equal(a[0].Key.Data, b[0].Key.Data):
			d.compare(b[0].Step(0), nil, &b[0].Value)
			b = b[1:]
		default:
			if !bytes.Equal(a[0].Data, b[0].Data) {
				d.compare(a[0].Step(0), &a[0].Value, &b[0].Value)
			}
			a, b = a[1:], b[1:]
		}
	}
}
