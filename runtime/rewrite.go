package runtime

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/session"
)

// Rewrite has fn change a copy of the whole state, of any size, and logs the result
// as one revision. It serves a restore, a backfill or a repair, while programs run.
//
// fn is called as a transaction's function is: perhaps more than once, and if it
// returns an error nothing changes. It is never replayed, so it need not be
// deterministic. Watchers get the whole state. Rewrite needs format 2.
func (s *Synchronizer[S]) Rewrite(ctx context.Context, fn func(state *S) error) error {
	// fn's own error goes to the caller as it is, so it does not pass through the queue.
	var refusal error
	err := s.write(ctx, "Rewrite", work[S]{task: func(r *request[S]) session.Result {
		return s.driver.rewrite(r, func(state *S) (keep bool) {
			if refusal = fn(state); refusal == nil && s.schema.MakeMaps != nil {
				s.schema.MakeMaps(state)
			}
			return refusal == nil
		})
	}})
	if err != nil {
		return err
	}
	return refusal
}

// rewrite makes one attempt at a rewrite, which is an origin that takes a revision.
func (d *driver[S]) rewrite(r *request[S], change func(*S) (keep bool)) session.Result {
	w := &r.Work
	if !w.confirmed {
		if err := d.Confirm(); err != nil {
			return session.FromStore(err)
		}
		w.confirmed = true
	}
	if ready, result := d.prepareToRewrite(w); !ready {
		return result
	}

	start, attempt := time.Now(), journal.NewID()
	head := journal.Snapshot{
		Header: d.Cursor.AfterOrigin(attempt), Time: start.UnixNano(),
		Landmarks: d.compactor.Landmarks(start), Rewrite: true, Actor: w.origin.who(),
	}
	if w.origin != nil && w.origin.key != "" {
		key, fresh, err := d.checkKey(w)
		if !fresh {
			return session.Result{Err: err}
		}
		key.Revision = head.Revision
		head.Keys.Add(key)
	}
	state, err := d.changeCopy(r, change)
	if state == nil {
		return session.Result{Again: err == nil && !r.Open(), Err: err}
	}
	encoded, err := d.Program.StoreChecked(&head, state)
	if err != nil {
		return session.Result{Err: err}
	}

	alone := []*request[S]{r}
	done := d.CommitOrigin(encoded, attempt, commit.Proposal{Start: start, Rewrite: true}, &callers[S]{batch: alone, writers: alone})
	switch done.Outcome {
	case commit.Appended, commit.Counted:
		if base := d.Cursor.Base; base.Attempt == attempt && !isNever(d.opts.policy) {
			_ = d.Log.Truncate(d.Ctx, journal.Through(base.Landmarks, base.Start)) // The next compaction makes up for a failure.
		}
		return session.Result{}
	case commit.Unknown:
		return session.Result{Err: outcomeUnknown(done.Err)}
	default:
		return session.Retry(done)
	}
}

func (d *driver[S]) prepareToRewrite(w *work[S]) (ready bool, _ session.Result) {
	err := d.refusesWrites(w.origin)
	if err == nil && d.Cursor.Format < 2 {
		err = needsFormat2("Rewrite")
	}
	if err == nil {
		err = d.compactor.Obstacle()
	}
	switch {
	case err != nil:
		return false, session.Result{Err: err}
	case d.Replica.Verdict().MustRecord:
		return false, d.recordSchema()
	}
	return d.Settle()
}

// changeCopy returns a changed copy of the committed state, or nil if there is to be none.
func (d *driver[S]) changeCopy(r *request[S], change func(*S) (keep bool)) (state *S, err error) {
	committed, _ := d.Replica.Committed()
	if state, err = d.Program.Mirror(committed); err != nil || !r.Enter() {
		return nil, err
	}
	defer r.Exit()
	var keep bool
	if err := d.protect(r, func() error { keep = change(state); return nil }); !keep {
		return nil, err
	}
	return state, nil
}
