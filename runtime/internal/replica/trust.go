package replica

import "time"

const (
	// smallState is the encoded size up to which a state is compared whole before
	// each acknowledgement.
	smallState = 16 << 10
	// checkGap is the time between two such comparisons for each byte of a larger
	// state. It holds them to about a hundredth of a core.
	checkGap = time.Microsecond
	// maxSaved is how many values of a large state are copied for one call. Above
	// that, calls share a patch and are not ordered.
	maxSaved = 1024
)

// A standing is what a replica has learned about one mutator.
type standing struct {
	// succeeded and failed say that a call of it has. The first of each is compared with the
	// whole state, and suspect says that it has run since the last such comparison.
	succeeded, failed, suspect bool
	// blamed says that it may have written outside its footprint, which is now the
	// whole state.
	blamed bool
	// diverged says that another process has got another patch from one of its calls.
	diverged bool
	// large says that its last call had a footprint of over maxSaved values.
	large bool
}

// trust decides how far to rely on the generated footprints.
type trust struct {
	standings []standing // by [Mutator.Index]
	suspects  []*Mutator
	// unchecked says that such a first call is yet to be compared.
	unchecked bool
	checkedAt time.Time

	// size is at least that of the state's encoding. small is not simply whether that is
	// within smallState, since every patch raises size until it is measured again.
	size  int
	small bool
}

func (t *trust) of(m *Mutator) *standing { return &t.standings[m.Index] }

// saveLimit returns how many values may be copied for a call, or 0 for any number.
func (t *trust) saveLimit() int {
	if t.small {
		return 0
	}
	return maxSaved
}

// setSize takes in the size of the state's encoding.
func (t *trust) setSize(size int) { t.size, t.small = size, size <= smallState }

// grow takes in the size of a patch, and reports whether a small state has to be
// measured again.
func (t *trust) grow(bytes int) (measure bool) {
	t.size += bytes
	return t.small && t.size > smallState
}

// ran makes a suspect of a mutator that has run on the working copy. failed is only for a failure
// that may be taken on trust to have written nothing, since the first such has to be checked.
func (t *trust) ran(m *Mutator, succeeded, failed bool) {
	s := t.of(m)
	if !s.suspect {
		s.suspect, t.suspects = true, append(t.suspects, m)
	}
	t.unchecked = t.unchecked || succeeded && !s.succeeded || failed && !s.failed
	s.succeeded, s.failed = s.succeeded || succeeded, s.failed || failed
}

// due reports whether it is time to compare the two copies whole.
func (t *trust) due(now time.Time) bool {
	return len(t.suspects) > 0 && (t.small || t.unchecked || now.Sub(t.checkedAt) >= time.Duration(t.size)*checkGap)
}

// clearSuspects takes in the result of a comparison. If the copies have differed, it
// returns the mutators that it blames for the first time.
func (t *trust) clearSuspects(now time.Time, same bool) (blamed []string) {
	for _, m := range t.suspects {
		s := t.of(m)
		if !same && !s.blamed {
			s.blamed = true
			blamed = append(blamed, m.ID)
		}
		s.suspect = false
	}
	t.suspects, t.unchecked, t.checkedAt = t.suspects[:0], false, now
	return blamed
}
