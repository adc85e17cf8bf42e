package timeline

import (
	"iter"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// heldChanges is about how many changes an entry holds. The rest are worked out as they are read.
const heldChanges = 1000

// A transition takes a state past a piece of a batch, and tells what that changes within a
// filter's path. It skips the operations that lie apart from that path. It costs the size of
// the changes, not that of the state or of the part.
type transition struct {
	state  *State
	piece  *journal.Batch
	filter *filter
	// taken counts the operations that have been dealt with, and done says that those are all.
	taken int
	done  bool
	err   error
}

// newTransition gives the state the piece's revision and time at once.
func newTransition(s *State, piece *journal.Batch, f *filter) *transition {
	s.Revision, s.Time = piece.End(), piece.When()
	return &transition{state: s, piece: piece, filter: f}
}

// begin returns the first changes, and an iterator if there may be more. The state is past
// the piece only after finish.
func (t *transition) begin() (changes []render.Difference, more iter.Seq[render.Difference]) {
	s := t.state
	if t.filter.reachesAbove(s.root, patch.Ops(s.writer(t.piece), patchOf(t.piece))) {
		_, old := s.find(t.filter.path)
		if t.finish() != nil {
			return nil, nil
		}
		if path, now := s.find(t.filter.path); !render.Same(old, now) {
			changes = []render.Difference{{Path: path, Old: old, New: now}}
		}
		return changes, nil
	}
	for writer, op := range t.ops {
		changes = s.applyOp(changes, writer, op)
		if len(changes) >= heldChanges {
			return changes, t.rest
		}
	}
	return changes, nil
}

// rest yields the changes that begin has left.
func (t *transition) rest(yield func(render.Difference) bool) {
	var changes []render.Difference
	for writer, op := range t.ops {
		changes = t.state.applyOp(changes[:0], writer, op)
		for _, d := range changes {
			if !yield(d) {
				return
			}
		}
	}
}

// finish applies what is left, without working out its changes.
func (t *transition) finish() error {
	for writer, op := range t.ops {
		t.state.stored.ApplyOp(writer, op)
	}
	return t.err
}

// ops yields the operations that concern the path and have not been yielded yet, with their writer's type.
func (t *transition) ops(yield func(*schema.Type, patch.Op) bool) {
	if t.done {
		return
	}
	writer, n := t.state.writer(t.piece), 0
	for op, err := range patch.Ops(writer, patchOf(t.piece)) {
		if err != nil {
			t.err = errPatch(t.piece, err)
			break
		}
		n++
		if n <= t.taken || t.filter.relation(t.state.root, op) == apart {
			continue
		}
		t.taken = n
		if !yield(writer, op) {
			return
		}
	}
	t.done = true
}

// find returns the usual spelling of a path, and the value there or nil.
func (s *State) find(path render.Path) (render.Path, *render.Value) {
	p, err := s.locate(path)
	if err != nil {
		return path, nil
	}
	return p.path, s.valueAt(p)
}

// applyOp applies one operation, and appends what it has changed.
func (s *State) applyOp(changes []render.Difference, writer *schema.Type, op patch.Op) []render.Difference {
	steps := op.Path
	if n := len(steps); n > 0 && (steps[n-1].From.IsBytes() || steps[n-1].From.Kind.HasCases() && op.Kind == patch.Set) {
		steps = steps[:n-1] // Bytes are shown whole, and a case's value with its name.
	}
	p, shown := s.placeOf(steps)
	switch {
	case !shown:
	case op.Kind == patch.Splice && !op.Type.IsBytes():
		changes = append(changes, s.spliced(p, op)...)
	default:
		d := render.Difference{Path: p.path, Old: s.valueAt(p)}
		s.stored.ApplyOp(writer, op)
		p.stored = s.stored
		for _, step := range steps {
			p.stored = p.stored.Part(step)
		}
		d.New = s.valueAt(p)
		if render.Same(d.Old, d.New) {
			return changes
		}
		return append(changes, d)
	}
	s.stored.ApplyOp(writer, op)
	return changes
}

// spliced returns the elements that a splice is about to remove, under their old indexes,
// and those that it adds, under their new ones.
func (s *State) spliced(list place, op patch.Op) (changes []render.Difference) {
	t := list.typ.Indirect()
	element := func(i int) place {
		step := patch.Step{From: op.Type, Data: cbor.AppendInt(nil, int64(i))}
		return place{path: list.path.With(t.StepText(step.Data)), typ: t.Elem(), stored: list.stored.Part(step)}
	}
	items := cbor.NewReader(op.Value)
	items.Array()
	shift := 0
	for _, e := range op.Edits {
		for i := e.At; i < e.At+e.Cut; i++ {
			p := element(i)
			old := s.valueAt(p)
			if old == nil {
				return nil // The splice does not fit, and is skipped.
			}
			changes = append(changes, render.Difference{Path: p.path, Old: old})
		}
		for i := range e.Add {
			p := element(e.At + shift + i)
			changes = append(changes, render.Difference{Path: p.path, New: s.value(p.typ, items.Raw())})
		}
		shift += e.Add - e.Cut
	}
	return changes
}
