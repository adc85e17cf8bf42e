package replica

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/syncgen/syncgen/internal/journal"
)

// A Ledger holds the outcomes that a replica has found by running ordered batches,
// until their reports come. They are consecutive, and in log order.
type Ledger []entry

type entry struct {
	logged *journal.Batch // which the cursor completes
	found  *journal.Batch
}

// differences returns the indexes of the calls to which the log gives another outcome.
func (e entry) differences() (indexes []int) {
	for i := range e.logged.Calls {
		logged, found := &e.logged.Calls[i], &e.found.Calls[i]
		if logged.Failed != found.Failed || !e.logged.Legacy && !bytes.Equal(logged.Patch, found.Patch) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// contradicted returns the result of a call to which the log gives another outcome than
// it had in its caller's process.
func contradicted(logged *journal.Call) error {
	switch {
	case logged.Vetoed:
		return errVetoed
	case logged.Failed:
		return fmt.Errorf("%w: %s succeeds here, but another process has reported that it failed, so it has not happened", ErrDiverged, logged.ID)
	}
	return ErrResultsLost
}

// hasVetoed reports whether a call that has succeeded here has since been vetoed.
func (l Ledger) hasVetoed() bool {
	return slices.ContainsFunc(l, func(e entry) bool {
		return slices.ContainsFunc(e.differences(), func(i int) bool { return e.logged.Calls[i].Vetoed })
	})
}

// Batches yields the batches, with those outcomes. Range over it.
func (l Ledger) Batches(yield func(found *journal.Batch) bool) {
	for _, e := range l {
		if !yield(e.found) {
			return
		}
	}
}

// Report returns the outcomes, as far as they fit in room bytes.
func (l Ledger) Report(room int) (report journal.Report) {
	for _, e := range l {
		longer := report
		longer.Add(e.found)
		if longer.Size() > room {
			break
		}
		report = longer
	}
	return report
}
