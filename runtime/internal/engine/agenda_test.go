package engine

import (
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
)

func TestAgenda(t *testing.T) {
	const never = time.Duration(-1)
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	reporting := situation{hasReceipt: true, hasOutcomes: true, unreported: 7}
	with := func(s situation, change func(*situation)) situation {
		change(&s)
		return s
	}
	for name, test := range map[string]struct {
		situation
		// The handle has made a commit at the start, and was at the tail this long after it.
		confirmedAfter, rest time.Duration
		want                 time.Duration
	}{
		"idle":                     {want: journal.PollEvery},
		"manual":                   {situation: situation{manual: true}, want: never},
		"manual, and failing":      {situation: situation{manual: true}, rest: time.Second, want: never},
		"manual, but watched":      {situation: situation{manual: true, following: true}, want: journal.PollEvery},
		"contended":                {situation: situation{contended: true}, want: lookEvery},
		"contended, and following": {situation: situation{contended: true, following: true}, want: journal.PollEvery},
		"contended long ago": {
			situation: situation{contended: true}, confirmedAfter: commit.OrderingPeriod, want: commit.OrderingPeriod + journal.PollEvery,
		},
		"own calls":            {situation: with(reporting, func(s *situation) { s.owesReceipt = true }), want: receiptDelay},
		"own calls, reported":  {situation: situation{hasReceipt: true, owesReceipt: true, metOtherCode: true}, want: receiptDelay},
		"others' calls":        {situation: reporting, want: standInDelay},
		"others' calls, later": {situation: reporting, rest: time.Second, want: time.Second},
		"other code is asking": {situation: with(reporting, func(s *situation) { s.metOtherCode = true })},
	} {
		s, a := test.situation, agenda{restUntil: start.Add(test.rest)}
		s.now, s.confirmed, s.commits = start, start.Add(test.confirmedAfter), 1
		a.observe(&s)
		got := never
		if next := a.next(&s); !next.IsZero() {
			got = next.Sub(start)
		}
		if got != test.want {
			t.Errorf("%s: the next thing is due after %v, want %v", name, got, test.want)
		}
	}
}

func TestBusyWriterDoesNotPutOffItsReceiptForEver(t *testing.T) {
	var a agenda
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	s := situation{now: start, hasReceipt: true, hasOutcomes: true, owesReceipt: true, unreported: 7}
	for ; s.now.Sub(start) < time.Second; s.now = s.now.Add(receiptDelay / 2) {
		s.commits++
		a.observe(&s)
	}
	if got := a.receiptDue(&s).Sub(start); got != standInDelay {
		t.Errorf("the receipt is due after %v, want %v", got, standInDelay)
	}
}
