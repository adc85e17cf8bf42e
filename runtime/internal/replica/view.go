package replica

import (
	"sync"

	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A View holds the committed copy. Any goroutine may call its exported methods.
// Only the replica's owner changes it, and so reads it without a lock.
type View struct {
	program *Program

	// A change takes copying and then reading. So while it waits for a long copy to
	// end, it does not yet keep readers out.
	copying, reading sync.RWMutex
	// single lets one function at a time see a state that has mutexes of its own.
	single sync.Mutex

	state    typed.State
	revision uint64
}

// Read calls fn on the state.
func (v *View) Read(fn func(state typed.State)) {
	v.reading.RLock()
	defer v.reading.RUnlock()
	if v.program.Unlock == nil {
		fn(v.state)
		return
	}
	v.single.Lock()
	defer v.single.Unlock()
	v.program.look(v.state, fn)
}

// ReadAs is [View.Read] for a function of the user's type. It saves a local read two calls.
func ReadAs[S any](v *View, fn func(state *S)) {
	if v.program.Unlock != nil {
		v.Read(func(state typed.State) { fn(typed.Unwrap[S](state)) })
		return
	}
	v.reading.RLock()
	defer v.reading.RUnlock()
	fn(typed.Unwrap[S](v.state))
}

// Revision returns the state's revision.
func (v *View) Revision() uint64 {
	v.reading.RLock()
	defer v.reading.RUnlock()
	return v.revision
}

// Copy returns what [Program.Copy] does for the state, and its revision. Commits
// wait for it, and reads do not.
func (v *View) Copy() (typed.State, uint64, error) {
	v.copying.RLock()
	defer v.copying.RUnlock()
	state, err := v.program.Copy(v.state)
	return state, v.revision, err
}

// Small reports whether the state is quick to copy, and takes no longer itself.
func (v *View) Small() bool {
	v.copying.RLock()
	defer v.copying.RUnlock()
	return encodedSize(v.state) <= smallState
}

func (v *View) lock() {
	v.copying.Lock()
	v.reading.Lock()
}

func (v *View) unlock() {
	v.reading.Unlock()
	v.copying.Unlock()
}

func (v *View) set(state typed.State, revision uint64) {
	v.lock()
	defer v.unlock()
	v.state, v.revision = state, revision
}
