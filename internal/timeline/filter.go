package timeline

import (
	"iter"

	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// A filter tells which operations concern the part at a path. It is for one typing.
type filter struct {
	path render.Path
	// stored has the stored forms of the path's steps, and nil for those that make no sense.
	stored map[filterStep][]byte
}

type filterStep struct {
	index int
	from  *schema.Type
}

// A relation says where an operation lies, seen from a filter's path.
type relation uint8

const (
	apart relation = iota
	within
	above
)

func (f *filter) relation(t render.Type, op patch.Op) relation {
	taken := 0
	for _, step := range op.Path {
		if taken == len(f.path) {
			break
		}
		from := t.Indirect()
		if !from.Shape.Kind.HasCases() {
			if want := f.step(taken, from); want == nil || !step.Is(want) {
				return apart
			}
			taken++
		}
		t = from.After(step.Data)
		if t.Shape == nil {
			return apart
		}
	}
	if taken < len(f.path) {
		return above
	}
	return within
}

func (f *filter) step(index int, from render.Type) []byte {
	key := filterStep{index, from.Shape}
	data, known := f.stored[key]
	if !known {
		if parsed, err := from.ParseStep(f.path[index]); err == nil {
			data = parsed
		}
		f.stored[key] = data
	}
	return data
}

// reachesAbove reports whether a patch may replace the part, or move it in its list.
func (f *filter) reachesAbove(t render.Type, ops iter.Seq2[patch.Op, error]) bool {
	if len(f.path) == 0 {
		return false
	}
	for op, err := range ops {
		if err == nil && f.relation(t, op) == above {
			return true
		}
	}
	return false
}
