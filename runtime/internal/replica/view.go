package replica

import (
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// An instance is one copy of the state.
type instance struct {
	state    typed.State
	revision uint64
	// stale says that its derived fields are to be rebuilt before the user's code sees it.
	stale bool
}

// ready rebuilds the derived fields if they are stale.
func (c *instance) ready(p *Program) error {
	if !c.stale {
		return nil
	}
	err := p.rebuild(c.state)
	c.stale = err != nil
	return err
}

// A View holds the committed copy. Any goroutine may call its exported methods.
type View struct {
	program *Program

	// A change takes copying and then reading. So while it waits for a long copy to
	// end, it does not yet keep readers out.
	copying, reading sync.RWMutex
	// single lets one function at a time see a state that has mutexes of its own.
	single sync.Mutex
	// exposed says that a reader has had one of the replica's copies since they were last
	// compared. It should not have changed that, but nothing stops it.
	exposed atomic.Bool

	copy *instance
}

// Read calls fn on the state. It panics if the state's rebuild method does.
func (v *View) Read(fn func(state typed.State)) {
	defer v.expose()
	if v.tryRead(fn) {
		return
	}
	// It keeps the lock for fn, or a busy writer could make the copy stale again for ever.
	v.lock()
	defer v.unlock()
	if err := v.copy.ready(v.program); err != nil {
		panic(err)
	}
	v.program.look(v.copy.state, fn)
}

// tryRead calls fn on the state, unless its derived fields are stale.
func (v *View) tryRead(fn func(state typed.State)) bool {
	v.reading.RLock()
	defer v.reading.RUnlock()
	if v.copy.stale {
		return false
	}
	if v.program.Unlock != nil {
		v.single.Lock()
		defer v.single.Unlock()
	}
	v.program.look(v.copy.state, fn)
	return true
}

// ReadAs is [View.Read] for a function of the user's type. It saves a local read three calls.
func ReadAs[S any](v *View, fn func(state *S)) {
	if v.program.Unlock != nil || v.program.Rebuild != nil {
		v.Read(func(state typed.State) { fn(typed.Unwrap[S](state)) })
		return
	}
	defer v.expose()
	v.reading.RLock()
	defer v.reading.RUnlock()
	fn(typed.Unwrap[S](v.copy.state))
}

func (v *View) expose() {
	if !v.exposed.Load() { // A store would cost every read more.
		v.exposed.Store(true)
	}
}

// Revision returns the state's revision.
func (v *View) Revision() uint64 {
	v.reading.RLock()
	defer v.reading.RUnlock()
	return v.copy.revision
}

// Copy returns a deep copy of the state, and its revision. Commits wait for it, and
// reads do not.
func (v *View) Copy() (typed.State, uint64, error) {
	v.copying.RLock()
	defer v.copying.RUnlock()
	state, err := v.program.Copy(v.copy.state)
	return state, v.copy.revision, err
}

// Size returns the size of the state's encoding, or some number above limit.
func (v *View) Size(limit int) int {
	v.hold()
	defer v.release()
	return v.copy.state.Size(limit)
}

// hold lets the caller compare the state with another. It keeps out a reader who would
// rebuild its derived fields or take one of its mutexes.
func (v *View) hold() {
	v.copying.RLock()
	if v.program.Unlock != nil {
		v.single.Lock()
	}
}

func (v *View) release() {
	if v.program.Unlock != nil {
		v.single.Unlock()
	}
	v.copying.RUnlock()
}

func (v *View) lock() {
	v.copying.Lock()
	v.reading.Lock()
}

func (v *View) unlock() {
	v.reading.Unlock()
	v.copying.Unlock()
}
