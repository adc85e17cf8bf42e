package engine

import (
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// A policy is ignored for this long after a failure, and at most this long after a
	// sign that another process is compacting.
	maxRest = 10 * time.Second
	// A rival that is alive needs about minRest, and restPerMiB for its state's size.
	minRest    = 250 * time.Millisecond
	restPerMiB = 200 * time.Millisecond

	// Contended writers all find their policies due at once, so each waits this long
	// for every one that ranks before it among those of the last activeBatches.
	rankDelay     = 250 * time.Millisecond
	activeBatches = 64
	// Every process reads and audits each snapshot. So under the default policy, contended
	// writers leave this long between two.
	contendedGap = time.Second

	// holdTime is how long an ordered record is kept for its writer: a pause of ten
	// seconds, and the time to read it then.
	holdTime = 12 * time.Second
	// A process that is too young to know takes a snapshot's word for a record's age,
	// with this much allowance for clocks that differ.
	ancientSnapshot = 10 * time.Minute
)

// A schedule decides when a policy is heeded.
type schedule struct {
	// attempt is that of the handle's own latest snapshot.
	attempt uint64
	// rival is the attempt of another process that is awaited, since rivalAt.
	rival    uint64
	rivalAt  time.Time
	failedAt time.Time
	// completedAt is when the handle last read a whole snapshot.
	completedAt time.Time
	dueSince    time.Time
}

// saw notes another process's part or notice. Only progress by the same attempt
// prolongs the wait, or a row of processes that begin and exit would stop all others.
func (s *schedule) saw(r *journal.Record, now time.Time) {
	begun := r.Kind == journal.KindNotice || r.Seq+1 < r.Part.Count
	if begun && r.Writer != s.attempt && (s.rival == 0 || s.rival == r.Writer) {
		s.rival, s.rivalAt = r.Writer, now
	}
}

// completed notes a whole snapshot.
func (s *schedule) completed(now time.Time) {
	*s = schedule{attempt: s.attempt, failedAt: s.failedAt, completedAt: now}
}

// atWork reports whether a rival may still be at work on a state of some size.
func (s *schedule) atWork(now time.Time, size int) bool {
	return now.Sub(s.rivalAt) < min(minRest+restPerMiB*time.Duration(size)>>20, maxRest)
}

func (s *schedule) failing(now time.Time) bool { return now.Sub(s.failedAt) < maxRest }

// due notes that the policy is due, and reports whether it has been for long enough.
func (s *schedule) due(now time.Time, rank int) bool {
	if s.dueSince.IsZero() {
		s.dueSince = now
	}
	return now.Sub(s.dueSince) >= time.Duration(rank)*rankDelay
}

// sightings remember by when the handle had read how far, at intervals of a second.
type sightings struct {
	list  []sighting
	began time.Time // the last one's interval
}

type sighting struct {
	through segment.Position
	at      time.Time
}

func (s *sightings) note(through segment.Position, now time.Time) {
	n := len(s.list)
	switch {
	case n > 0 && s.list[n-1].through == through:
	case n > 0 && now.Sub(s.began) < time.Second:
		s.list[n-1] = sighting{through, now}
	default:
		s.forget(now)
		s.list, s.began = append(s.list, sighting{through, now}), now
	}
}

// forget returns the position through which the handle has known the log for over holdTime.
func (s *sightings) forget(now time.Time) segment.Position {
	old := func(i int) bool { return i < len(s.list) && now.Sub(s.list[i].at) > holdTime }
	for old(1) {
		s.list = s.list[1:]
	}
	if old(0) {
		return s.list[0].through
	}
	return 0
}
