package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/digest"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// Compare compares two whole states.
func Compare(p *Program, a, b typed.State) digest.Likeness {
	likeness, _ := digest.New(p.Schema.State.Type, p.Zero).Liken(a, b)
	return likeness
}

// Replay returns the state that an image leads to at a revision, or at its end if
// that comes first. It runs unreported calls without waiting, and tells nobody.
func Replay(p *Program, img *journal.Image, revision uint64, config Config) (typed.State, uint64, error) {
	config.Logger = slog.New(slog.DiscardHandler)
	r := New(p, &img.Cursor, config)
	if s := img.Snapshot.Schema.State; s.Version != p.Schema.State.Version {
		return nil, 0, fmt.Errorf("%w: it was at version %d then, and this binary is at %d", ErrIncompatible, s.Version, p.Schema.State.Version)
	}
	if err := r.restart(img.Snapshot, nil, time.Time{}); err != nil || r.stall != nil {
		return nil, 0, errors.Join(err, r.stall)
	}
	for _, b := range img.Batches {
		if r.View.revision >= revision {
			break
		}
		outcome := *b
		outcome.Revision = r.View.revision
		if err := r.replayer.replay(&outcome, time.Time{}); err != nil {
			return nil, 0, err
		}
		if outcome.End() <= revision {
			r.copies.commit(outcome.End())
			r.copies.forget(0)
			continue
		}
		// The whole batch has been checked, but only its first calls are wanted.
		wanted := slices.DeleteFunc(r.copies.ran, func(c call) bool { return c.at.Revision > revision })
		return r.View.state, revision, wanted.rerun(p, &r.copies.decoder, r.View.state)
	}
	return r.View.state, r.View.revision, nil
}

// Swallows reports whether a snapshot covers the ordered record that is expected, so
// that its results can be had only from an earlier one.
func (r *Replica) Swallows(s *journal.Snapshot) bool {
	e := &r.replayer.expected
	return len(e.bodies) > 0 && !e.done && s.Writers.Outcome(e.writer, e.seq, 0) == journal.Landed
}

// Expects reports whether a batch is the one that is expected.
func (r *Replica) Expects(b *journal.Batch) bool { return r.replayer.expected.matches(b) }

// Revisit gets the results of the expected record from an image of the past that holds
// it. The replica's own copies stay as they are.
func (r *Replica) Revisit(img *journal.Image, now time.Time) error {
	config := r.config
	config.Logger, config.Publish, config.Retract, config.Stopwatch = slog.New(slog.DiscardHandler), nil, nil, nil
	past := New(r.copies.program, &img.Cursor, config)
	past.replayer.expected = r.replayer.expected
	err := past.restart(img.Snapshot, img.Batches, now)
	r.replayer.expected = past.replayer.expected
	return err
}
