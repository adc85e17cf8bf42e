package runtime

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

func (s *core) Rewrite(ctx context.Context, fn func(state typed.State) error) error {
	// fn's own error goes to the caller as it is, so it does not pass through the queue.
	var refusal error
	err := s.write(ctx, "Rewrite", work{task: func(r *request) session.Result {
		return s.driver.rewrite(r, func(state typed.State) (keep bool) {
			if refusal = fn(state); refusal == nil {
				s.program.makeMaps(state)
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
func (d *driver) rewrite(r *request, change func(typed.State) (keep bool)) session.Result {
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
		Landmarks: d.compactor.Landmarks(start), Rewrite: true, Actor: w.label.who(),
	}
	if w.label != nil && w.label.key != "" {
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

	alone := []*request{r}
	done := d.CommitOrigin(encoded, attempt, commit.Proposal{Start: start, Rewrite: true}, &callers{batch: alone, writers: alone})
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

func (d *driver) prepareToRewrite(w *work) (ready bool, _ session.Result) {
	err := d.refusesWrites(w.label)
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
func (d *driver) changeCopy(r *request, change func(typed.State) (keep bool)) (state typed.State, err error) {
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
