package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/digest"
)

// Compare compares two whole states.
func Compare[S any](p *Program[S], a, b *S) digest.Likeness {
	likeness, _ := digest.New(p.Schema.State.Type, p.Encode).Liken(a, b)
	return likeness
}

// Replay returns the state that an image leads to at a revision, or at its end if
// that comes first. It runs unreported calls without waiting, and tells nobody.
func Replay[S any](p *Program[S], img *journal.Image, revision uint64, config Config) (*S, uint64, error) {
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
		wanted := slices.DeleteFunc(r.copies.ran, func(c call[S]) bool { return c.at.Revision > revision })
		return r.View.state, revision, wanted.rerun(p, &r.copies.decoder, r.View.state)
	}
	return r.View.state, r.View.revision, nil
}
