package simulation

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// expect fails the test on an error that nothing in the scenario explains.
func (w *world) expect(what string, err error) {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case err == nil, refusal(err), is(context.DeadlineExceeded), is(errCrashed), is(segment.ErrRejected):
	case is(runtime.ErrNewerSchema) && (w.upgrade == compatible || w.upgrade == migrating):
	case is(runtime.ErrDiverged) && w.gambles():
		w.counts.note(divergenceSaid, true)
		w.counts.note(bodyRefused, w.upgrade == changed)
	case w.vetoes && strings.Contains(err.Error(), "an operator has marked"):
	case is(runtime.ErrCorrupt) && w.server.wentBack():
		w.counts.note(lossNoticed, true)
	case strings.Contains(err.Error(), "needs a log of format 2") && w.format == upgraded:
	default:
		w.t.Errorf("%s: %v", what, err)
	}
}

func refusal(err error) bool {
	return errors.Is(err, vault.ErrFunds) || errors.Is(err, vault.ErrUnlucky)
}

// An alarm takes a handle's log. It fails the test on a report of a fault that the
// program does not have, which a later snapshot would otherwise hide.
type alarm struct {
	w    *world
	name string
}

func (alarm) Enabled(context.Context, slog.Level) bool { return true }
func (a alarm) WithAttrs([]slog.Attr) slog.Handler     { return a }
func (a alarm) WithGroup(string) slog.Handler          { return a }

func (a alarm) Handle(_ context.Context, r slog.Record) error {
	w, text := a.w, r.Message
	for attr := range r.Attrs {
		text += " " + attr.String()
	}
	w.tracef("%s logs %s", a.name, text)
	switch {
	case strings.Contains(text, "left a trace"):
		if w.counts.note(traceFound, true); w.flaw == sound {
			w.t.Errorf("%s: %s", a.name, text)
		}
	case strings.Contains(text, "diverged"):
		if w.counts.note(divergenceSaid, true); !w.gambles() && !w.server.wentBack() {
			w.t.Errorf("%s: %s", a.name, text)
		}
	}
	return nil
}
