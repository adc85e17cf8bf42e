package replica

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/syncgen/syncgen/runtime/wire"
)

// These bound what one huge batch leaves behind: the bytes of each buffer, and the room for calls.
const (
	maxKept      = 256 << 10
	maxKeptCalls = 1024
)

// A trial is a stack of calls that have run on one copy, and can be undone.
//
// Each call's footprint is copied before it runs, which gives both its patch and its
// rollback. But the first calls may be unsaved: the committed copy stands in for theirs.
type trial struct {
	*copies
	on *instance
	at time.Time // for the stamps

	undos   []*wire.Undo // one for each call; those beyond its length are for reuse
	unsaved int
	// rebuilt is how many of the calls came before the last rebuilding of derived fields.
	// Undoing those cannot put such fields right.
	rebuilt int
	// patches holds those that have been made, one after another.
	patches []byte
	// runs counts the calls since begin, those that have failed too.
	runs int
}

// begin starts on a copy. The trial must have no calls.
func (t *trial) begin(on *instance, nanos int64) {
	if cap(t.patches) > maxKept {
		t.patches = nil
	}
	t.on, t.at, t.patches, t.runs = on, time.Unix(0, nanos).UTC(), t.patches[:0], 0
}

// ready rebuilds a copy's derived fields if they are stale.
func (t *trial) ready(c *instance) error {
	if c.stale {
		t.rebuilt = len(t.undos)
	}
	return c.ready(t.program)
}

// prepare returns the footprint of a call that is to run next, or the whole state if distrust
// is set. It is valid until the next prepare, unless the call is run.
func (t *trial) prepare(c *Call, revision uint64, distrust bool) (*wire.Undo, error) {
	if err := t.ready(t.on); err != nil {
		return nil, err
	}
	n := len(t.undos)
	if n == cap(t.undos) {
		t.undos = append(t.undos, nil)[:n]
	}
	slot := &t.undos[:n+1][n]
	if *slot == nil {
		*slot = new(wire.Undo)
	}
	undo := *slot
	undo.Reset()
	if m := c.Mutator; m.Footprint == nil || distrust || t.trust.of(m).blamed {
		undo.Footprint.Add()
	} else {
		m.Footprint(&undo.Footprint, c.Update, t.on.state, t.at, revision)
	}
	return undo, nil
}

// run runs the call that has been prepared. If it fails, the caller must take it back.
func (t *trial) run(c *Call, revision uint64) (err error) {
	t.undos, t.runs = t.undos[:len(t.undos)+1], t.runs+1
	defer func() {
		v := recover()
		if v == nil {
			return
		}
		err = &PanicError{v, debug.Stack()}
		if t.program.Unlock != nil {
			t.program.Unlock(t.on.state)
		}
	}()
	if err := c.Body.Run(c.Ctx, c.Update, t.on.state, t.at, revision); err != nil {
		return &Refusal{err}
	}
	return nil
}

// last returns the footprint of the last call that has run.
func (t *trial) last() *wire.Undo { return t.undos[len(t.undos)-1] }

// keep adds to t.patches that of the last call, which has been saved and has succeeded. If it
// cannot, it takes the call back.
func (t *trial) keep(c *Call) error {
	patches, err := t.patcher.Diff(t.patches, t.last(), t.on.state.Struct())
	if err != nil {
		t.undo(len(t.undos) - 1)
		return fmt.Errorf("cannot store what %s wrote: %w", c.Mutator.ID, err)
	}
	t.patches = patches
	return nil
}

// undo takes back all but the first keep calls. The unsaved calls stay or go together.
func (t *trial) undo(keep int) {
	if keep >= len(t.undos) {
		return
	}
	for i := len(t.undos) - 1; i >= max(keep, t.unsaved); i-- {
		exact := t.patcher.Undo(t.undos[i])
		t.on.stale = t.program.Rebuild != nil && (t.on.stale || !exact || i < t.rebuilt)
	}
	if keep < t.unsaved {
		t.view.hold()
		err := t.patcher.Restore(t.undos[:t.unsaved], t.on.state.Struct(), t.committed.state.Struct())
		t.view.release()
		t.on.stale = t.program.Rebuild != nil
		if err != nil {
			t.working = nil
		}
	}
	t.forget(keep)
}

// rewind takes back all the calls, so that the copies can be compared. If a call has strayed into
// an earlier one's footprint, undoing that one erases the evidence. So rewind makes each patch
// again just before its undo, and reports whether they all come out the same.
func (t *trial) rewind() (same bool) {
	rest := t.patches
	var again []byte
	var err error
	for same = true; same && t.runs > 1 && len(t.undos) > 0; {
		first := len(t.undos) - 1
		if first >= t.unsaved {
			again, err = t.patcher.Diff(again[:0], t.undos[first], t.on.state.Struct())
		} else {
			first = 0
			again, err = t.diffUnsaved(again[:0])
		}
		rest, same = bytes.CutSuffix(rest, again)
		same = same && err == nil && (first > 0 || len(rest) == 0)
		t.undo(first)
	}
	t.undo(0)
	_ = t.patcher.EndTransaction() // These patches have been judged before.
	return same
}

// diffUnsaved appends the patch that the unsaved calls share. There must be no others.
func (t *trial) diffUnsaved(b []byte) ([]byte, error) {
	t.view.hold()
	defer t.view.release()
	return t.patcher.DiffFrom(b, t.undos, t.committed.state.Struct(), t.on.state.Struct())
}

// check takes back all the calls, and compares the working copy with the committed one. See
// [copies.judge] for its result.
func (t *trial) check(now time.Time) (sound bool) {
	same := t.rewind()
	return t.working == nil || t.judge(now, same && t.agree())
}

// forget drops all but the first keep calls, and leaves the copy as it is.
func (t *trial) forget(keep int) {
	for _, undo := range t.undos[keep:] {
		undo.Reset()
	}
	t.undos, t.unsaved, t.rebuilt = t.undos[:keep], min(t.unsaved, keep), min(t.rebuilt, keep)
}

// A patchList holds patches that have been decoded, and are yet to be applied.
type patchList struct {
	decoded []wire.Patch // those beyond its length are for reuse
}

func (l *patchList) add(p *wire.Patcher, patch []byte) error {
	n := len(l.decoded)
	if n == cap(l.decoded) {
		l.decoded = append(l.decoded, wire.Patch{})[:n]
	}
	if err := p.Decode(&l.decoded[:n+1][n], patch); err != nil {
		l.decoded[:n+1][n] = wire.Patch{}
		return err
	}
	l.decoded = l.decoded[:n+1]
	return nil
}

// apply applies all but the first skip patches to a copy, and empties the list. It
// reports whether they all fitted.
func (l *patchList) apply(p *Program, c *instance, skip int) (fit bool) {
	fit = true
	for i := skip; i < len(l.decoded); i++ {
		fit = l.decoded[i].Apply(c.state.Struct()) && fit
	}
	if skip < len(l.decoded) {
		c.stale = p.Rebuild != nil
		if p.SetLocal != nil { // A patch may have replaced a pointer that leads to one.
			p.SetLocal(c.state)
		}
	}
	l.decoded = l.decoded[:skip]
	l.drop()
	return fit
}

// drop empties the list.
func (l *patchList) drop() {
	clear(l.decoded)
	l.decoded = l.decoded[:0]
}
