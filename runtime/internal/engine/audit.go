package engine

import (
	"context"
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

const (
	// maxInlineAudit is the size up to which a snapshot is audited before the read that found
	// it returns. A larger one would hold up writes, so it is audited in the background.
	maxInlineAudit = 64 << 10
	// auditGap is the least time between two such audits, for each byte. It holds them to
	// about a hundredth of a core.
	auditGap = 10 * time.Microsecond
)

// An auditor decides which snapshots are audited.
type auditor struct {
	// next is the newest snapshot, if that has yet to be audited.
	next *journal.Snapshot
	busy bool // an audit is under way in the background
	// restUntil is when the next audit in the background may begin.
	restUntil time.Time
}

// saw notes a new snapshot. own is the handle's latest attempt at one.
func (a *auditor) saw(s *journal.Snapshot, own uint64) {
	a.next = s
	if s.Attempt == own {
		a.next = nil
	}
}

// take returns the snapshot, if there is one, to compare now with a copy at a revision.
func (a *auditor) take(revision uint64, now time.Time) *journal.Snapshot {
	s := a.next
	if s == nil || revision < s.Revision {
		return nil
	}
	a.next = nil
	if s.Size <= maxInlineAudit {
		return s
	}
	if a.busy || now.Before(a.restUntil) {
		return nil
	}
	a.busy, a.restUntil = true, now.Add(time.Duration(s.Size)*auditGap)
	return s
}

// audit compares the committed copy with what another process's snapshot leads to. If they
// differ the snapshot wins: it is what every later opener will see.
//
// It follows a read that has caught up, so that one that passes many snapshots audits only the last.
func audit(r *reader) {
	if r.replica.Condition > replica.Behind {
		return
	}
	s, e := r.auditor.take(r.replica.Revision(), r.now), r.engine
	if s == nil {
		return
	}
	state, revision, err := r.replica.View.Copy()
	through := r.cursor.Read
	agrees := func(ctx context.Context) bool {
		if err != nil {
			return false // No snapshot holds such a state.
		}
		img, err := journal.NewHistory(e.log, s).Image(ctx, through)
		if err != nil {
			return true // When the store cannot tell, the next snapshot will.
		}
		expected, _, err := e.Program.Replay(ctx, img, revision)
		return err == nil && typed.Equal(state, expected) || ctx.Err() != nil || errors.Is(err, replica.ErrDiverged)
	}
	if s.Size <= maxInlineAudit {
		if !agrees(r.ctx) {
			yieldTo(r, s)
		}
		return
	}
	e.health.start(func() {
		same := agrees(e.health.life)
		_ = e.housekeep(func() commit.Outcome { // It fails only if the handle has stopped.
			r.auditor.busy = false
			if !same {
				yieldTo(r, s)
				_ = r.catchUp() // If this fails, the next round reloads.
			}
			return commit.Outcome{}
		})
	})
}

// yieldTo gives up the copies for a snapshot that differs.
func yieldTo(r *reader, s *journal.Snapshot) {
	r.replica.Invalidate()
	if !r.engine.Program.LosesFieldsTo(s.Schema.State) {
		r.divergences++
		r.engine.opts.Logger.Error("syncgen: the local copy has diverged from a snapshot and is replaced by it; "+
			"something other than a mutator may have changed the state, such as a function given to View", "revision", s.Revision)
	}
}
