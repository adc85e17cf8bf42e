package simulation

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// expect fails the test on an error that nothing explains, of something that began at start.
func (l *life) expect(what string, start time.Time, err error) {
	w, is := l.w, func(target error) bool { return errors.Is(err, target) }
	switch {
	case err == nil, refusal(err), is(context.DeadlineExceeded), is(errCrashed), is(segment.ErrRejected):
	case is(runtime.ErrNewerSchema) && w.runs(version2) && l.link.binary.release != version2:
	case is(runtime.ErrDiverged) && l.metOtherCode(start):
		w.counts.note(otherCodeRefused, true)
	case w.vetoes && strings.Contains(err.Error(), "an operator has marked"):
	case is(runtime.ErrCorrupt) && w.server.wentBack():
		w.counts.note(lossNoticed, true)
	default:
		w.t.Errorf("%s %s: %v", l.name, what, err)
	}
}

// metOtherCode reports whether the log has held, since start, calls whose effect the process
// had no way of knowing.
func (l *life) metOtherCode(start time.Time) bool {
	return l.w.server.ask(func(t *tap) bool {
		return len(l.w.releases) > 1 && t.overdueSince(start) || l.lacksOldCode() && t.oldSince(start)
	})
}

// lacksOldCode reports whether the process has changed the mutators of a log of an old format.
func (l *life) lacksOldCode() bool {
	r := l.link.binary.release
	return l.w.oldFormat != 0 && (r == release2 || r == release3)
}

// lacksField reports whether an error is for a field that only a later release has.
func (l *life) lacksField(err error) bool {
	return errors.Is(err, runtime.ErrNewerSchema) && l.w.runs(release3) && l.link.binary.release != release3
}

func (l *life) expectOfCall(op *operation, start time.Time) {
	w := l.w
	switch {
	case op.keyed && errors.Is(op.err, runtime.ErrRepeated):
	case op.kind == move && !op.unknown() && l.lacksField(op.err):
		w.counts.note(fieldSpared, true)
	case op.unknown() && strings.Contains(op.err.Error(), "with other results") && w.patchesMayDiffer():
	case op.unknown() && strings.Contains(op.err.Error(), "results were compacted away") && l.mayLoseResults(start):
		w.counts.note(resultsGone, true)
	default:
		l.expect(op.String(), start, op.err)
	}
}

// mayLoseResults reports whether a call was held up for longer than the log has to keep its results.
func (l *life) mayLoseResults(start time.Time) bool {
	return l.pausedSince(start) && l.link.pause > promisedPause || l.w.faultPercent > 0 && time.Since(start) > promisedPause+time.Second
}

// expectOfHistory is expect for a reader of the past, from a revision on.
func (l *life) expectOfHistory(what string, revision uint64, start time.Time, err error) {
	w, is := l.w, func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(runtime.ErrCompacted) && !w.keepsAll():
		w.counts.note(historyGone, true)
	case is(journal.ErrInside) && w.server.ask(func(t *tap) bool { return t.inside(revision) }):
	case is(runtime.ErrIncompatible) && l.link.binary.release == version2:
	case is(runtime.ErrDiverged) && l.lacksOldCode() && revision <= w.oldRevisions+1: // One more call may come late.
	case err != nil && (w.mayPart() || w.server.wentBack()) && strings.Contains(err.Error(), "there is no revision"):
	default:
		l.expect(what, start, err)
	}
}

// patchesMayDiffer reports whether two processes may get different patches from one call. One
// that has found a footprint wrong compares the whole state, and lists the changes in another order.
func (w *world) patchesMayDiffer() bool {
	return w.flaw != sound || w.reinterpreted.Load()
}

func refusal(err error) bool {
	return errors.Is(err, vault.ErrFunds) || errors.Is(err, vault.ErrUnlucky)
}

// An alarm takes a handle's log. It fails the test on a report of a fault that the
// program does not have, which a later snapshot would otherwise hide.
type alarm struct{ link *link }

func (alarm) Enabled(context.Context, slog.Level) bool { return true }
func (a alarm) WithAttrs([]slog.Attr) slog.Handler     { return a }
func (a alarm) WithGroup(string) slog.Handler          { return a }

func (a alarm) Handle(_ context.Context, r slog.Record) error {
	w, text := a.link.w, r.Message
	for attr := range r.Attrs {
		text += " " + attr.String()
	}
	w.tracef("%s logs %s", a.link.name, text)
	says := func(words string) bool { return strings.Contains(text, words) }
	switch {
	case r.Level < slog.LevelError, w.server.wentBack():
	case says("the source has changed") && a.link.binary.release == stale:
	case says("may have left the log sealed") && !w.calm():
	case says("outside its footprint") && (w.flaw == wrongFootprints || w.flaw == wrongFailsClean):
		w.counts.note(traceFound, true)
	case says("another outcome") && w.patchesMayDiffer(), says("diverged from a snapshot") && w.flaw == wrongReplayable:
		w.counts.note(divergenceSaid, true)
	default:
		w.t.Errorf("%s logs %s", a.link.name, text)
	}
	return nil
}
