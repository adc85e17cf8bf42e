package render

import (
	"bytes"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/internal/patch"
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
	switch {
	case from.Shape.Kind != to.Shape.Kind:
		return false
	case !bytes.Equal(old.Data[:len(old.Data)-len(from.Data)], now.Data[:len(now.Data)-len(to.Data)]):
		return false // they are different cases
	case from.Shape.Kind != schema.Map: // A map may be large, and cannot have a part that its type lacks.
		a, fromOK := from.Parts()
		b, toOK := to.Parts()
		if !fromOK || !toOK {
			return false
		}
		if from.isList() {
			d.elements(a, b)
			return true
		}
	}
	a, fromOK := from.cursor()
	b, toOK := to.cursor()
	if fromOK && toOK {
		d.members(&a, &b)
	}
	return fromOK && toOK
}

// Align returns the edits that turn one list into another, as a patch would have them.
func Align(old, now []Part) []patch.Edit {
	return patch.Align(nil, len(old), len(now), func(i, j, n int) (same int) {
		for same < n && bytes.Equal(old[i+same].Data, now[j+same].Data) {
			same++
		}
		return same
	})
}

// elements names an element by its old index, unless it has been added.
func (d *differ) elements(old, now []Part) {
	shift := 0
	for _, e := range Align(old, now) {
		for i := e.At; i < e.At+max(e.Cut, e.Add) && !d.stopped; i++ {
			switch {
			case i >= e.At+e.Cut:
				d.compare(indexStep(i+shift), nil, &now[i+shift].Value)
			case i >= e.At+e.Add:
				d.compare(indexStep(i), &old[i].Value, nil)
			default:
				d.compare(indexStep(i), &old[i].Value, &now[i+shift].Value)
			}
		}
		shift += e.Add - e.Cut
	}
}

// members goes through two structs or maps in step, since both are sorted by key.
func (d *differ) members(old, now *cursor) {
	old.next()
	now.next()
	for !d.stopped && (old.data != nil || now.data != nil) {
		switch order := bytes.Compare(old.key, now.key); {
		case now.data == nil || old.data != nil && order < 0:
			removed := old.part()
			d.compare(removed.Step(0), &removed.Value, nil)
			old.next()
		case old.data == nil || order > 0:
			added := now.part()
			d.compare(added.Step(0), nil, &added.Value)
			now.next()
		default:
			if !bytes.Equal(old.data, now.data) {
				from, to := old.part(), now.part()
				d.compare(from.Step(0), &from.Value, &to.Value)
			}
			old.next()
			now.next()
		}
	}
}
