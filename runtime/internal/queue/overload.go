package queue

import (
	"context"
	"slices"
	"time"
)

// Under overload, first come first served gives every caller its turn just as it is
// about to leave, and one that leaves before its record is sent voids that record.
// One that leaves after that cannot be told whether its call has happened. Three rules keep
// the work useful. Once callers are giving up, those with the most time left go first. A
// record is closed while all who are in it still have time. And a caller who has waited
// until it is too late for that is left to time out, with nothing sent.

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
	// latency is about the longest that recent records took, from being sent until their
	// results were known.
	latency time.Duration

	start, until time.Time
	admitted     int
	share        time.Duration
}

const maxLimit = 10 * time.Second

// Begin starts on a record. It is closed after half of the time that its callers can spare,
// or a quarter if its calls are to run again at their place, behind the records of others.
func (w *Window) Begin(now time.Time, ordered bool) {
	w.start, w.until, w.admitted, w.share = now, time.Time{}, 0, 2
	if ordered {
		w.share = 4
	}
	if w.limit > 0 {
		w.until = now.Add(w.limit)
	}
}

// Admit reports whether a request may join the record. If not, and it is still open, it
// has to wait for the next. The first request that is worth sending always may.
func Admit[W any](w *Window, r *Request[W]) bool {
	deadline, has := r.ctx.Deadline()
	if !has && !r.deadline.IsZero() && r.deadline.After(w.start) {
		deadline, has = r.deadline, true
	}
	now := w.start
	if w.admitted > 0 && (has || !w.until.IsZero()) {
		now = time.Now()
	}
	if w.admitted > 0 && !w.until.IsZero() && !now.Before(w.until) {
		return false
	}
	left := deadline.Sub(now)
	spare := left - 2*w.latency
	switch {
	case !has:
	case spare <= 0 && r.expiring(now, left):
		r.shed = true
		return false
	case spare <= 0 && left <= w.latency && w.admitted > 0:
		return false
	default:
		until := now.Add(max(spare, left/w.share) / w.share)
		if w.until.IsZero() || until.Before(w.until) {
			w.until = until
		}
	}
	w.admitted++
	return true
}

// Late reports whether a record that has been held up has a caller who would no longer be
// admitted to it, and so would probably leave while it is in flight.
func Late[W any](w *Window, requests []*Request[W], now time.Time) bool {
	return slices.ContainsFunc(requests, func(r *Request[W]) bool {
		deadline, _ := r.ctx.Deadline()
		left := deadline.Sub(now)
		return left <= w.latency && r.expiring(now, left)
	})
}

// expiring reports whether a request has a deadline, and has spent most of its time in
// the queue. One that has not is sent however slow the store has been, or nobody would
// find out that it is fast again.
func (r *Request[W]) expiring(now time.Time, left time.Duration) bool {
	_, has := r.ctx.Deadline()
	since := r.since.Load()
	return has && since != 0 && now.Sub(time.Unix(0, since)) > left
}

// Voided notes that a caller has left before the record could be sent.
func (w *Window) Voided(now time.Time) { w.limit = max(now.Sub(w.start)/2, 1) }

// Lost notes that the record has not counted, so long after it was sent. Until one has, that is
// all that there is to go by. It is too much, and is taken only from a batch, where overload is likely.
func (w *Window) Lost(latency time.Duration) {
	if w.latency == 0 && w.admitted > 1 {
		w.latency = latency
	}
}

// Committed notes that the record has its results, so long after it was sent.
func (w *Window) Committed(latency time.Duration) {
	w.latency = max(latency, w.latency/2)
	w.limit += w.limit/4 + min(w.limit, 50*time.Microsecond)
	if w.limit > maxLimit {
		w.limit = 0
	}
}
