package replica

import "sync"

// A View holds the committed copy. Any goroutine may call its exported methods.
// Only the replica's owner changes it, and so reads it without a lock.
type View[S any] struct {
	program *Program[S]

	// A change takes copying and then reading. So while it waits for a long copy to
	// end, it does not yet keep readers out.
	copying, reading sync.RWMutex
	// single lets one function at a time see a state that has mutexes of its own.
	single sync.Mutex

	state    *S
	revision uint64
}

// Read calls fn on the state.
func (v *View[S]) Read(fn func(state *S)) {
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

// Revision returns the state's revision.
func (v *View[S]) Revision() uint64 {
	v.reading.RLock()
	defer v.reading.RUnlock()
	return v.revision
}

// Copy returns what [Program.Copy] does for the state, and its revision. Commits
// wait for it, and reads do not.
func (v *View[S]) Copy() (*S, uint64, error) {
	v.copying.RLock()
	defer v.copying.RUnlock()
	state, err := v.program.Copy(v.state)
	return state, v.revision, err
}

// Small reports whether the state is quick to copy, and takes no longer itself.
func (v *View[S]) Small() bool {
	v.copying.RLock()
	defer v.copying.RUnlock()
	return v.program.size(v.state) <= smallState
}

func (v *View[S]) lock() {
	v.copying.Lock()
	v.reading.Lock()
}

func (v *View[S]) unlock() {
	v.reading.Unlock()
	v.copying.Unlock()
}

func (v *View[S]) set(state *S, revision uint64) {
	v.lock()
	defer v.unlock()
	v.state, v.revision = state, revision
}
