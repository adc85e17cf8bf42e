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

// An auditor compares the committed copy with what other processes' snapshots lead to. If
// they differ the snapshot wins: it is what every later opener will see.
type auditor struct {
	// next is the newest snapshot, if that has yet to be audited.
	next *journal.Snapshot
	busy bool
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

// audit follows a read that has caught up, so that one that passes many snapshots audits
// only the last.
func (a *auditor) audit(r *reader) {
	s, e := a.next, r.engine
	if s == nil || r.replica.Condition > replica.Behind || r.replica.Revision() < s.Revision {
		return
	}
	a.next = nil
	if s.Size > maxInlineAudit && (a.busy || r.now.Before(a.restUntil)) {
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
			a.yield(r, s)
		}
		return
	}
	a.restUntil = r.now.Add(time.Duration(s.Size) * auditGap)
	a.busy = e.health.start(func() {
		same := agrees(e.health.life)
		_ = e.housekeep(func() commit.Outcome { // It fails only if the handle has stopped.
			a.busy = false
			if !same {
				a.yield(r, s)
				_ = r.catchUp() // If this fails, the next round reloads.
			}
			return commit.Outcome{}
		})
	})
}

// yield gives up the copies for a snapshot that differs.
func (*auditor) yield(r *reader, s *journal.Snapshot) {
	r.replica.Invalidate()
	if !r.engine.Program.LosesFieldsTo(s.Schema.State) {
		r.divergences++
		r.engine.opts.Logger.Error("syncgen: the local copy has diverged from a snapshot and is replaced by it; "+
			"something other than a mutator may have changed the state, such as a function given to View", "revision", s.Revision)
	}
}
