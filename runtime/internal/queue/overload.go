package queue

import (
	"context"
	"slices"
	"time"
)

// Under overload, first come first served gives every caller its turn just as it is
// about to leave, and one that leaves before its record is sent voids that record.
// Two rules keep the work useful. Once callers are giving up, those with the most time
// left go first. And a record is closed while all who are in it still have time.

// overloadMemory is how long a queue counts as overloaded after a caller has given up.
const overloadMemory = time.Second

// load is what a queue knows of the callers that have given up.
type load struct {
	gaveUpAt time.Time
	// patience is how long the last one waited that had no deadline.
	patience time.Duration
}

func (l *load) gaveUp(ctx context.Context, since, now time.Time) {
	l.gaveUpAt = now
	if _, has := ctx.Deadline(); !has {
		l.patience = now.Sub(since)
	}
}

// triage puts the batch in the order in which it is to be served.
func triage[W any](l *load, batch []*Request[W], now time.Time) {
	if now.Sub(l.gaveUpAt) > max(overloadMemory, l.patience) {
		*l = load{}
		return
	}
	never := now.AddDate(100, 0, 0)
	for _, r := range batch {
		// One without a deadline is taken to be as patient as the last, until it has
		// waited for much longer.
		since := now
		if nanos := r.since.Load(); nanos != 0 {
			since = time.Unix(0, nanos)
		}
		deadline, has := r.ctx.Deadline()
		switch {
		case has:
			r.deadline = deadline
		case r.ctx.Done() != nil && !r.housekeeping && now.Sub(since) < 2*l.patience:
			r.deadline = since.Add(l.patience)
		default:
			r.deadline = never
		}
	}
	slices.SortStableFunc(batch, func(a, b *Request[W]) int { return b.deadline.Compare(a.deadline) })
}

// A Window decides how long a driver goes on adding calls to a record. The zero value
// is ready to use.
type Window struct {
	// limit, if not 0, bounds that time. It is set by a record that was voided.
	limit time.Duration
	// latency is how long the last record took to commit.
	latency time.Duration

	start, until time.Time
	admitted     int
}

const maxLimit = 10 * time.Second

// Begin starts on a record.
func (w *Window) Begin(now time.Time) {
	if w.start, w.until, w.admitted = now, (time.Time{}), 0; w.limit > 0 {
		w.until = now.Add(w.limit)
	}
}

// Admit reports whether a request may join the record. The first always may, and
// leaves half of its spare time to those after it.
func Admit[W any](w *Window, r *Request[W]) bool {
	deadline, has := r.ctx.Deadline()
	if !has && !r.deadline.IsZero() && r.deadline.After(w.start) {
		deadline, has = r.deadline, true
	}
	now := w.start
	if w.admitted > 0 && (has || !w.until.IsZero()) {
		now = time.Now()
	}
	spare := deadline.Sub(now) - w.latency
	if w.admitted > 0 && (has && spare <= 0 || !w.until.IsZero() && !now.Before(w.until)) {
		return false
	}
	if until := now.Add(spare / 2); has && spare > 0 && (w.until.IsZero() || until.Before(w.until)) {
		w.until = until
	}
	w.admitted++
	return true
}

// Voided notes that a caller has left before the record could be sent.
func (w *Window) Voided(now time.Time) { w.limit = max(now.Sub(w.start)/2, 1) }

// Committed notes that the record has landed, after so long a wait for the store.
func (w *Window) Committed(latency time.Duration) {
	if w.limit, w.latency = w.limit+w.limit/4+min(w.limit, 50*time.Microsecond), latency; w.limit > maxLimit {
		w.limit = 0
	}
}
