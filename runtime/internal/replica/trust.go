package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/typed"
)

const (
	// smallState is the encoded size up to which no footprint is ever relied on.
	smallState = 1 << 20
	// A state that has changed is measured again after so many rollbacks, or so long.
	measureEvery = 64
	measureAfter = time.Second

	// Comparing two copies costs a byte of credit for each byte of the state. Credit
	// grows with time and with calls, so comparing takes about a hundredth of either.
	minCreditCap   = 4 << 20
	creditTime     = 4 * time.Microsecond
	creditEachCall = 4
)

// encodedSize returns the size of a state, or smallState+1 if it is over that.
func encodedSize(state typed.State) int {
	return min(state.Size(smallState), smallState+1)
}

// A cause is why calls are undone.
type cause uint8

const (
	refused   cause = iota // the one call returned an error
	failed                 // the one call panicked, or made a value that cannot be stored
	withdrawn              // they succeeded, but lost a race or are not wanted
)

// trust decides how far to rely on the generated footprints. Mutators are known by id.
type trust struct {
	now time.Time

	size       int // of the encoded state, or a lower bound if it is large
	measuredAt time.Time
	measuredOn uint64 // a revision
	rollbacks  int    // since then

	spent    int // of the credit
	creditAt time.Time

	tried    map[trial]bool  // rollbacks that have been compared
	suspects map[string]bool // rolled back since the last comparison
	caught   map[string]bool // trusted no more
}

type trial struct {
	id string
	cause
}

func newTrust() *trust {
	return &trust{tried: map[trial]bool{}, suspects: map[string]bool{}, caught: map[string]bool{}}
}

// setSize notes the exact size of the state at a revision.
func (t *trust) setSize(size int, revision uint64) {
	t.size, t.measuredOn, t.measuredAt, t.rollbacks = size, revision, time.Time{}, 0
}

// small reports whether the state at a revision is small, and may measure it.
func (t *trust) small(revision uint64, measure func() int) bool {
	if t.rollbacks++; revision != t.measuredOn && (t.rollbacks >= measureEvery || t.now.Sub(t.measuredAt) >= measureAfter) {
		if size := measure(); size <= smallState || t.size <= smallState {
			t.size = size
		}
		t.measuredOn, t.measuredAt, t.rollbacks = revision, t.now, 0
	}
	return t.size <= smallState
}

// ran earns the credit for some calls.
func (t *trust) ran(calls int) { t.spent = max(t.spent-calls*creditEachCall, 0) }

// affordable reports whether there is credit for a comparison.
func (t *trust) affordable() bool {
	earned := max(t.now.Sub(t.creditAt), 0) / creditTime
	t.spent, t.creditAt = t.spent-int(min(earned, time.Duration(t.spent))), t.now
	return t.spent+t.size <= max(minCreditCap, t.size)
}

// review notes a rollback of a mutator, and reports whether it is the first of its
// kind, and whether the mutator has been caught before.
func (t *trust) review(id string, why cause) (first, caught bool) {
	if first = !t.tried[trial{id, why}]; first {
		t.tried[trial{id, why}] = true
	}
	t.suspects[id] = true
	return first, t.caught[id]
}

// compared notes a comparison of states of some size. If they differed, it returns
// the mutators that may be to blame, and trusts them no more.
func (t *trust) compared(size int, same bool) (blamed []string) {
	t.size, t.creditAt = size, t.now
	t.spent = min(t.spent+size, max(minCreditCap, size))
	if !same {
		maps.Copy(t.caught, t.suspects)
		blamed = slices.Sorted(maps.Keys(t.suspects))
	}
	clear(t.suspects)
	return blamed
}
