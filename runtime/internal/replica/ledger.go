package replica

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// The calls of a binary with another schema are run only once they are reported, so
// that the two never acknowledge different outcomes. Their writer is taken for dead
// when the report has been awaited this long, or the record is this old by its clock.
const (
	reportPatience = 3 * time.Second
	ancientRecord  = 2 * time.Minute
)

// A ledger holds the outcomes that a replica has found for batches that were
// unreported when it ran them, until their reports come.
type ledger struct {
	entries []entry

	awaited      *journal.Batch
	awaitedSince time.Time
}

type entry struct {
	logged *journal.Batch // which the cursor completes
	found  journal.Batch
}

func (l *ledger) add(logged, found *journal.Batch) {
	e := entry{logged, *found}
	e.found.Digest = slices.Clone(found.Digest)
	l.entries = append(l.entries, e)
}

// overdue reports whether the report on another binary's batch is not worth waiting for.
// Once one is not, neither are those on the batches that had come by then.
func (l *ledger) overdue(b *journal.Batch, now time.Time) bool {
	if l.awaited == nil || !l.awaited.Unreported {
		l.awaited, l.awaitedSince = b, now
	}
	return now.Sub(l.awaitedSince) >= reportPatience || now.Sub(b.When()) >= ancientRecord
}

// check forgets the batches that have been reported. It returns the first that the
// log gives another outcome, and how that differs. If other calls have failed, which
// changes what the revisions stand for, it tells renumbered of the revision before them.
func (l *ledger) check(compare func(ours []byte, logged *journal.Batch) (path string), renumbered func(after uint64)) (b *journal.Batch, difference string) {
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool {
		vetoed := slices.ContainsFunc(e.logged.Failed, func(i int) bool { return !slices.Contains(e.found.Failed, i) })
		switch {
		case b != nil:
		case vetoed || !e.logged.Unreported && len(e.logged.Failed) != len(e.found.Failed):
			b, difference = e.logged, fmt.Sprintf("the calls that failed are %v in the log and %v here", e.logged.Failed, e.found.Failed)
			renumbered(e.found.Revision)
		case !e.logged.Unreported:
			if path := compare(e.found.Digest, e.logged); path != "" {
				b, difference = e.logged, "the field "+path
			}
		}
		return !e.logged.Unreported
	})
	return b, difference
}

func (l *ledger) reports(own journal.SchemaID, room int) (reports []journal.Report) {
	for i := range l.entries {
		found := l.entries[i].found
		if found.Schema != own { // A digest is read by the schema of the calls.
			found.Digest = nil
		}
		if n := len(reports); n == 0 || !reports[n-1].Add(&found, room) {
			reports = append(reports, journal.Report{})
			reports[n].Add(&found, math.MaxInt) // One outcome is smaller than its record.
		}
	}
	return reports
}

func (l *ledger) outcome(number uint64) *journal.Batch {
	for i := range l.entries {
		if l.entries[i].found.Number == number {
			return new(l.entries[i].found)
		}
	}
	return nil
}

// updateIDs returns the ids of a batch's calls, each once.
func updateIDs(b *journal.Batch) (ids []string) {
	for call := range b.AllCalls {
		if !slices.Contains(ids, string(call.ID)) {
			ids = append(ids, string(call.ID))
		}
	}
	return ids
}
