package replica

import (
	"github.com/syncgen/syncgen/runtime/internal/digest"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// copies is a committed copy, and a working copy on which calls are run and undone.
type copies struct {
	program *Program
	view    *View
	trust   *trust
	// digests is nil for the rehearsal, which is never checked.
	digests *digest.Digester
	// stale is told of mutators whose rollback has left a trace.
	stale     func(ids []string)
	stopwatch Stopwatch

	working typed.State // made at the first call
	tangled bool
	ran     calls

	// floor is where in ran the current transaction began. To undo a call after
	// others that stay, a copy without it is needed. The checkpoints are such copies,
	// one up to floor and one beyond, so that no call is run again for each failure.
	floor       int
	checkpoints [2]checkpoint
	reruns      int // of calls that stay, since a checkpoint was last made

	cloner  wire.Cloner
	decoder wire.Decoder
}

// A checkpoint is the committed copy plus the first calls of ran.
type checkpoint struct {
	state typed.State
	calls int
}

// rerunBytes is how many bytes of a state can be copied in the time of a call.
const rerunBytes = 512

// prepare makes sure that there is a working copy.
func (c *copies) prepare() (err error) {
	if c.working == nil {
		var working typed.State
		if working, c.tangled, err = c.program.mirror(c.view.state); err == nil {
			c.working = working
		}
	}
	return err
}

// run runs a call on the working copy. If it fails, the caller must undo it.
func (c *copies) run(next call, body Body) Result {
	if capture := next.mutator.Capture; capture != nil {
		next.captured = capture(next.update, c.working)
	}
	c.ran = append(c.ran, next)
	return next.run(c.program, next.update, c.working, body)
}

// forget drops all but the first keep calls, and leaves the working copy alone.
func (c *copies) forget(keep int) {
	clear(c.ran[keep:])
	c.ran, c.floor = c.ran[:keep], min(c.floor, keep)
	for i, p := range c.checkpoints {
		if p.calls > keep {
			c.checkpoints[i] = checkpoint{}
		}
	}
	if keep == 0 {
		c.reruns = 0
	}
}

// drop gives up the working copy.
func (c *copies) drop() {
	c.forget(0)
	c.working = nil
}

// undo takes back all but the first keep calls. After an error it has taken back all.
func (c *copies) undo(keep int, why cause) error {
	if keep >= len(c.ran) {
		return nil
	}
	clean := why == refused && c.ran[keep].mutator.FailsClean
	small := c.small()
	compare, caught := c.review(c.ran[keep:], why)
	if clean && !compare && !caught && (!small || c.digests == nil) {
		c.forget(keep)
		return nil
	}

	source, at, err := c.source(keep, small || compare || caught)
	if err == nil {
		// Footprints are applied to a small state only to see whether they are right.
		restored := !caught && (compare || !small) && !c.tangled && (clean || c.restore(c.ran[at:], source))
		if restored && compare {
			restored = c.compare(source)
		} else if !restored {
			c.acquit()
		}
		if restored {
			err = c.program.rebuild(c.working)
		} else if c.working = nil; keep > 0 {
			c.working, c.tangled, err = c.program.mirror(source)
		}
	}
	if c.forget(keep); err == nil {
		c.reruns += keep - at
		err = c.ran[at:].rerun(c.program, &c.decoder, c.working)
	}
	if err != nil {
		c.drop()
	}
	return err
}

func (c *copies) small() bool {
	return c.trust.small(c.view.revision, func() int { return encodedSize(c.view.state) })
}

// review reports whether a rollback of some calls is to be compared, and whether
// one of their mutators is no longer trusted.
func (c *copies) review(undone calls, why cause) (compare, caught bool) {
	if c.digests == nil {
		return false, false
	}
	for i := range undone {
		if i == 0 || undone[i].mutator != undone[i-1].mutator {
			first, untrusted := c.trust.review(undone[i].mutator.ID, why)
			compare, caught = compare || first, caught || untrusted
		}
	}
	return !caught && (compare || c.trust.affordable()), caught
}

// acquit notes that the working copy is about to be replaced, with any trace in it.
func (c *copies) acquit() {
	if c.digests != nil {
		clear(c.trust.suspects)
	}
}

// source returns a copy that has had the first calls of ran, and how many: keep if
// exact is set or that is cheap, and else fewer.
func (c *copies) source(keep int, exact bool) (state typed.State, at int, err error) {
	state = c.view.state
	for i, want := range [...]int{min(c.floor, keep), keep} {
		p := &c.checkpoints[i]
		if want == at {
			continue
		}
		if p.state == nil || p.calls > want {
			if !exact && (c.reruns+want-at)*rerunBytes < c.trust.size {
				continue
			}
			if p.state, _, err = c.program.mirror(state); err != nil {
				return nil, 0, err
			}
			p.calls, c.reruns = at, 0
		}
		from := p.calls
		state, at, p.calls = p.state, want, want
		if err := c.ran[from:want].rerun(c.program, &c.decoder, state); err != nil {
			return nil, 0, err
		}
	}
	return state, at, nil
}

// restore copies the footprints of some calls from source to the working copy, and
// reports whether it could.
func (c *copies) restore(undone calls, source typed.State) bool {
	ok := undone.Restore(&c.cloner, c.working, source) && c.cloner.Err() == nil
	c.cloner = wire.Cloner{}
	return ok
}

// compare reports whether the working copy is known to equal source.
func (c *copies) compare(source typed.State) bool {
	likeness, size := c.digests.Liken(c.working, source)
	if size == 0 { // It cannot be encoded, which is for a snapshot to report.
		c.acquit()
		return false
	}
	if blamed := c.trust.compared(size, likeness == digest.Equal); likeness != digest.Equal {
		c.stale(blamed)
	}
	return likeness == digest.Equal
}

// sample compares the idle copies, if there is reason to and credit for it.
func (c *copies) sample() {
	if len(c.trust.suspects) > 0 && c.working != nil && len(c.ran) == 0 && c.trust.affordable() && !c.compare(c.view.state) {
		c.drop()
	}
}

// measure calls fn with the states before and after the calls that have run. A digest
// copies their fields, and so must not meet a reader that is taking a mutex in one.
func (c *copies) measure(fn func(before, after typed.State)) {
	if c.program.Unlock != nil {
		c.view.single.Lock()
		defer c.view.single.Unlock()
	}
	fn(c.view.state, c.working)
}

// commit brings the committed copy to a revision by the calls that have run, which
// must have been measured. It reports whether they did the same there. If not, the
// working copy has taken its place. The caller must then forget the calls.
func (c *copies) commit(revision uint64) (repeated bool) {
	v := c.view
	v.lock()
	err := c.timedRerun(v.state)
	if repeated = err == nil && c.digests.Repeats(v.state, &c.ran); !repeated {
		v.state, c.working = c.working, v.state
	}
	v.revision = revision
	v.unlock()

	c.trust.ran(len(c.ran))
	if !repeated && (err != nil || !c.repair(c.ran)) {
		c.working = nil
	}
	return repeated
}

func (c *copies) timedRerun(state typed.State) error {
	if c.stopwatch != nil {
		c.stopwatch.Start()
		defer c.stopwatch.Stop()
	}
	return c.ran.rerun(c.program, &c.decoder, state)
}

// repair makes a large working copy agree with the committed one in the footprints of
// some calls. It reports false if it is better to make a new one.
func (c *copies) repair(suspect calls) bool {
	return !c.small() && !c.tangled && c.restore(suspect, c.view.state) && c.program.rebuild(c.working) == nil
}
