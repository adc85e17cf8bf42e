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
	orderedExchanged
	orderedAppended
	orderedMixed
	orderedDuplicate
	orderedVoid
	orderedFailed
	vetoed
	pauseSurvived
	lossNoticed
	formatUpgraded
	migrated
	untypedLoad
	fedChange
	pastState
	historyGone
	rewritten
	keyRepeated
	keyRetried
	traceFound
	divergenceSaid
	bodyRefused

	// The feats from here on are too rare to demand of a short run.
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
	conditionalRecord: "conditional records of format 2",
	orderedExchanged:  "ordered records by Exchange",
	orderedAppended:   "ordered records by Append",
	orderedMixed:      "ordered records among several schemas",
	orderedDuplicate:  "duplicates of ordered records",
	orderedVoid:       "other void records",
	orderedFailed:     "records with calls that failed at their place",
	vetoed:            "records with a call that an operator marked as failed",
	pauseSurvived:     "results after a pause of ten seconds",
	lossNoticed:       "errors for a lost tail",
	formatUpgraded:    "upgrades of the format",
	migrated:          "migrations",
	untypedLoad:       "loads without types",
	fedChange:         "changes from feeds",
	pastState:         "past states",
	historyGone:       "errors for compacted history",
	rewritten:         "rewrites",
	keyRepeated:       "repeats under a key",
	keyRetried:        "retries of a write in doubt on another handle",
	traceFound:        "wrong footprints that were caught",
	divergenceSaid:    "reports of divergence",
	bodyRefused:       "errors for a changed body",
	copiesParted:      "states shown that lost to another version",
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

func (t tally) missed() (names []string) {
	for f, n := range t[:copiesParted] {
		if n == 0 {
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
