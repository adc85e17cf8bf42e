package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

func (s *core) StateAt(ctx context.Context, revision uint64) (typed.State, error) {
	h := history{s, ctx}
	if err := h.reach(revision); err != nil {
		return nil, err
	}
	var img *journal.Image
	err := h.patiently(func() (err error) {
		img, err = journal.LoadAt(ctx, s.log, h.landmarks(), revision)
		return err
	})
	if err != nil {
		return nil, err
	}
	state, reached, err := replica.Replay(&s.program.Program, img, revision, s.replayConfig(ctx, true))
	if err == nil && reached != revision {
		err = journal.WentBack("it ends at revision %d", reached)
	}
	if err != nil {
		return nil, named(s.name, fmt.Errorf("the state at revision %d: %w", revision, err))
	}
	return state, nil
}

func (s *core) RevisionAt(ctx context.Context, t time.Time) (uint64, error) {
	h := history{s, ctx}
	// A busy log always ends with unreported batches, so a later pass stops where the first did.
	for through := uint64(0); ; {
		var revision uint64
		var unreported *journal.Batch
		err := h.patiently(func() (err error) {
			revision, unreported, err = journal.RevisionAt(ctx, s.log, h.landmarks(), t, through)
			return err
		})
		if err != nil || unreported == nil {
			return revision, err
		}
		if err := s.Refresh(ctx); err != nil {
			return 0, err
		}
		if b, err := h.outcome(unreported); err != nil {
			return 0, err
		} else if b != nil {
			return b.End(), nil
		}
		through = unreported.Number
	}
}

// history is one caller's access to the past, beside the driver.
type history struct {
	*core
	ctx context.Context
}

// reach brings the local copy to a revision, or says that the log has none such.
func (h history) reach(revision uint64) error {
	if revision <= h.Revision() {
		return nil
	}
	if err := h.Refresh(h.ctx); err != nil {
		return err
	}
	if now := h.Revision(); revision > now {
		return named(h.name, fmt.Errorf("there is no revision %d: the state is at %d", revision, now))
	}
	return nil
}

func (h history) landmarks() []journal.Landmark { return h.status.get().base.Kept() }

// patiently retries a read while the store fails.
func (h history) patiently(read func() error) error {
	var final error
	err := retry.Do(h.ctx, func() error {
		if final = context.Cause(h.health.Life); final != nil {
			return nil //nolint:nilerr // The log may no longer be the one that the handle has read.
		}
		if final = read(); session.FromStore(final).Again && !errors.Is(final, ErrCompacted) {
			return final
		}
		return nil
	})
	if err != nil {
		return named(h.name, err)
	}
	return named(h.name, final)
}

// outcome returns an unreported batch as the handle has found it to end. That is nil if
// the handle has yet to run it, or has since read its report.
func (h history) outcome(unreported *journal.Batch) (*journal.Batch, error) {
	var b *journal.Batch
	number := unreported.Number
	err := h.run(h.ctx, func() session.Result {
		b = h.driver.Replica.Outcome(number)
		return session.Result{}
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}
