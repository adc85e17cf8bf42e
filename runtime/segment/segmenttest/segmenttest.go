// Package segmenttest checks a backend against the contract in package segment.
//
//	func TestConformance(t *testing.T) {
//		segmenttest.Run(t, func(t *testing.T) func() segment.Store {
//			dir := t.TempDir()
//			return func() segment.Store {
//				store, err := file.Open(dir)
//				if err != nil {
//					t.Fatal(err)
//				}
//				return store
//			}
//		})
//	}
//
// The suite allows all that the contract allows: reads that lag, positions with
// gaps, and a Wait that returns early. It expects a healthy backend, and so
// cannot show that one is durable or honest about failures. It tests the
// optional interfaces that a backend has, and skips the others.
package segmenttest

import (
	"context"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Run runs the conformance suite as subtests of t, one after another.
//
// Each subtest calls newBackend once for a fresh, empty backend, and connect
// for each store that it needs on that backend, as separate processes would.
// Both are called on the subtest's goroutine. connect may return the same store
// every time. The suite closes the stores, some more than once.
func Run(t *testing.T, newBackend func(t *testing.T) (connect func() segment.Store)) {
	t.Helper()
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			connect := newBackend(t)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			test.run(&backend{T: t, ctx: ctx, newStore: connect})
		})
	}
}

var tests = []struct {
	name string
	run  func(*backend)
}{
	{"Append/Empty", emptySegment},
	{"Append/Conditional", conditionalAppend},
	{"Append/Contended", contendedAppend},
	{"Append/Unconditional", unconditionalAppend},
	{"Append/Sizes", recordSizes},
	{"Append/OwnsNoBuffer", ownsNoBuffer},

	{"Read/FromAnywhere", readFromAnywhere},
	{"Read/BetweenRecords", readBetweenRecords},
	{"Read/Pages", readPages},
	{"Read/Reentrant", readReentrant},
	{"Read/WhileTruncated", readWhileTruncated},
	{"Read/RacingTruncation", readRacingTruncation},
	{"Read/Crowded", readCrowded},

	{"Truncate/Prefix", truncatePrefix},
	{"Truncate/Zero", truncateZero},
	{"Truncate/Everything", truncateEverything},
	{"Truncate/PastTheTail", truncatePastTheTail},

	{"Wait/Behind", waitBehind},
	{"Wait/Wakes", waitWakes},
	{"Wait/Idle", waitIdle},
	{"Wait/Ends", waitEnds},

	{"Exchange/Follows", exchangeFollows},
	{"Exchange/Contended", exchangeContended},
	{"Exchange/Truncated", exchangeTruncated},
	{"Exchange/Sizes", exchangeSizes},
	{"PollTail/Many", pollMany},

	{"Store/Names", awkwardNames},
	{"Store/RacingOpens", racingOpens},
	{"Store/Find", findNeverCreates},
	{"Store/Delete", deleteFences},
	{"Store/DeleteWhileReading", deleteWhileReading},
	{"Store/DeleteWhileWriting", deleteWhileWriting},
	{"Store/CloseHandle", closeHandle},
	{"Store/Close", closeStore},
	{"Store/Cancelled", cancelled},
}
