package replica

import (
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// copies are a replica's two copies of the state, and what it takes to compare them.
type copies struct {
	program *Program
	patcher *wire.Patcher
	trust   trust

	view *View
	// committed is the view's copy, but while a new one is being loaded.
	committed *instance
	// working is nil until a call needs it. Its revision is not used.
	working *instance

	findings []Finding
}

// work returns the working copy, and makes it if there is none.
func (c *copies) work() (*instance, error) {
	if c.working == nil {
		c.view.copying.RLock()
		defer c.view.copying.RUnlock()
		state, err := c.program.Copy(c.committed.state)
		if err != nil {
			return nil, err
		}
		c.working = &instance{state: state}
	}
	return c.working, nil
}

// loading reports whether the committed copy is a new one, which readers do not see yet.
func (c *copies) loading() bool { return c.committed != c.view.copy }

// lock keeps readers out of the committed copy until unlock, if they can see it.
func (c *copies) lock() {
	if !c.loading() {
		c.view.lock()
	}
}

func (c *copies) unlock() {
	if !c.loading() {
		c.view.unlock()
	}
}

// agree compares the two copies, which must have no call under way.
func (c *copies) agree() bool {
	c.view.hold()
	defer c.view.release()
	c.view.exposed.Store(false)
	return typed.Equal(c.working.state, c.committed.state)
}

// judge follows a comparison of the two copies. If they have differed, it
// gives up the working copy. It reports false if that may have changed a recent result,
// and that calls are therefore to be run again, now with whole footprints.
func (c *copies) judge(now time.Time, same bool) (sound bool) {
	if !c.trust.small {
		c.measure()
	}
	blamed := c.trust.clearSuspects(now, same)
	if !same {
		c.working = nil
	}
	if len(blamed) > 0 {
		c.findings = append(c.findings, Finding{
			Message: "a call has written outside its footprint, so the generated code does not match its mutator; " +
				"run go generate again. Until then each of its calls compares the whole state",
			Updates: blamed, Revision: c.committed.revision,
		})
	}
	return len(blamed) == 0
}

// grew follows a batch that the committed copy has taken in.
func (c *copies) grew(b *journal.Batch) {
	bytes := 0
	for i := range b.Calls {
		bytes += len(b.Calls[i].Patch)
	}
	if c.trust.grow(bytes) || b.Legacy && c.trust.small {
		c.measure()
	}
}

func (c *copies) measure() {
	c.view.hold()
	defer c.view.release()
	if size := c.committed.state.Size(smallState); size <= smallState || c.trust.small {
		c.trust.setSize(size)
	}
}
