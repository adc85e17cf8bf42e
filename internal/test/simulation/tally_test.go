package simulation

import (
	"fmt"
	"strings"
	"sync"
)

// A feat is something that the schedules are meant to exercise.
type feat int

const (
	committed feat = iota
	refused
	failed
	unknownLanded
	unknownLost
	turnAsked
	conditionalRecord
	sharedPatch
	spilledUpdates
	orderedExchanged
	orderedAppended
	orderedMixed
	orderedLarge
	orderedKeyed
	orderedDuplicate
	orderedVoid
	orderedFailed
	rolledBack
	timeWentBack
	pauseSurvived
	lossNoticed
	upgradedFrom1
	upgradedFrom2
	migrated
	untypedLoad
	followed
	fedChange
	fedWhole
	pastState
	historyGone
	rewritten
	keyRepeated
	keyRetried
	traceFound
	otherCodeRefused

	// The feats from here on are too rare to demand of a short run.
	spilledReceipt
	fieldSpared
	vetoed
	oldRecordVoid
	oldBinaryStarted
	reinterpreted
	reportedByOther
	divergenceSaid
	copiesParted
	resultsGone
	feats
)

var featNames = [feats]string{
	committed:         "writes that committed",
	refused:           "writes that were refused",
	failed:            "calls that failed",
	unknownLanded:     "writes in doubt that landed",
	unknownLost:       "writes in doubt that did not",
	turnAsked:         "requests for turns",
	conditionalRecord: "conditional records",
	sharedPatch:       "patches that several transactions share",
	spilledUpdates:    "conditional records in parts",
	spilledReceipt:    "receipts in parts",
	orderedExchanged:  "ordered records by Exchange",
	orderedAppended:   "ordered records by Append",
	orderedMixed:      "ordered records among several schemas",
	orderedLarge:      "ordered records on a large state",
	orderedKeyed:      "ordered calls with a key",
	orderedDuplicate:  "duplicates of ordered records",
	orderedVoid:       "other void records",
	orderedFailed:     "calls that failed at their place",
	vetoed:            "calls that an operator marked as failed",
	rolledBack:        "rollbacks",
	fieldSpared:       "calls refused for the sake of a newer field",
	timeWentBack:      "stamps earlier than the one before",
	pauseSurvived:     "results after a pause of ten seconds",
	lossNoticed:       "errors for a lost tail",
	upgradedFrom1:     "upgrades from format 1",
	upgradedFrom2:     "upgrades from format 2",
	oldRecordVoid:     "records of an old format after the upgrade",
	migrated:          "migrations",
	untypedLoad:       "loads without types",
	followed:          "states that read-only followers showed",
	fedChange:         "changes from feeds",
	fedWhole:          "changes that came as the whole state",
	pastState:         "past states",
	historyGone:       "errors for compacted history",
	rewritten:         "rewrites",
	keyRepeated:       "repeats under a key",
	keyRetried:        "retries of a write in doubt on another handle",
	traceFound:        "wrong footprints that were caught",
	otherCodeRefused:  "errors for calls of other code",
	oldBinaryStarted:  "starts of an old binary to report its calls",
	reinterpreted:     "openings with Reinterpret",
	reportedByOther:   "reports by a binary with another schema",
	divergenceSaid:    "reports of divergence",
	copiesParted:      "states shown that lost to another outcome",
	resultsGone:       "results lost in a long pause",
}

// A tally shows what the schedules have exercised.
type tally [feats]int

func (t *tally) add(w *world) {
	c := &w.counts
	for _, op := range w.history.operations {
		first := w.history.byID(op.id)
		c.note(committed, op.happened())
		c.note(refused, refusal(op.err))
		c.note(failed, op.err != nil && !op.happened() && !op.unknown() && !refusal(op.err))
		c.note(unknownLanded, op.unknown() && first.landed)
		c.note(unknownLost, op.unknown() && !first.landed && w.history.complete)
		c.note(rewritten, op.kind == rewrite && op.landed)
		c.note(keyRepeated, op != first && op.happened() && first.happened())
		c.note(keyRetried, op.life != first.life && op.happened() && first.unknown())
	}
	for f, n := range c.tally {
		t[f] += n
	}
}

// missed returns the feats that so many schedules should have shown, and have not.
func (t tally) missed(schedules uint64) (names []string) {
	for f, n := range t {
		if n == 0 && (schedules >= 20_000 || schedules >= 200 && feat(f) < spilledReceipt) {
			names = append(names, featNames[f])
		}
	}
	return names
}

func (t tally) String() string {
	var b strings.Builder
	for f, n := range t {
		fmt.Fprintf(&b, "%9d %s\n", n, featNames[f])
	}
	return b.String()
}

// counts is the tally of a schedule that is running.
type counts struct {
	mu    sync.Mutex
	tally tally
}

func (c *counts) note(f feat, happened bool) {
	if happened {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tally[f]++
	}
}

func (c *counts) get(f feat) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tally[f]
}
