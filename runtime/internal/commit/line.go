package commit

import (
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	maxTurn = time.Minute
	// A request is skipped if it ran out this long before it came first in line.
	// Otherwise each new process would wait out a dead one's.
	staleTurn = 10 * time.Second

	minLook = 500 * time.Microsecond
	maxLook = 50 * time.Millisecond
)

// A line times the requests for turns, on the observer's own clock.
type line struct {
	// The request at head has been first in line since headSince.
	head      segment.Position
	headSince time.Time

	// When a turn runs out unused, its writer may have died, and others with it. So the
	// requests that were then behind it, through crowd, all have their time at once.
	crowd      segment.Position
	crowdSince time.Time

	// expired, if not 0, is the last request that has run out, and that the log still has open.
	expired segment.Position

	// The cursor had nothing after read at readAt.
	read   segment.Position
	readAt time.Time

	skew time.Duration
}

// wall returns a time as the observer would write it in the log.
func (l *line) wall(t time.Time) int64 { return t.UnixNano() + int64(l.skew) }

// caughtUp corrects the times of requests whose writers' clocks are behind: those
// that have come since the last read are no older than that.
func (l *line) caughtUp(c *journal.Cursor, now time.Time) {
	for i := range c.Turns {
		if t := &c.Turns[i]; t.Position > l.read && t.AskedAt < l.wall(l.readAt) {
			t.AskedAt = l.wall(l.readAt)
		}
	}
	l.read, l.readAt = c.Read, now
}

// since returns when a record that is being read was written, given the time in it. That
// is not before the last read nor after now, whatever its writer's clock says.
func (l *line) since(nanos int64, now time.Time) time.Time {
	age := min(time.Duration(l.wall(now)-nanos), now.Sub(l.readAt))
	return now.Add(-max(age, 0))
}

// renew starts the time of the request that is first in line again.
func (l *line) renew(now time.Time) { l.headSince, l.crowdSince = now, now }

// first returns the first request that has not expired, and its time left. It takes
// those before it out of the cursor.
func (l *line) first(c *journal.Cursor, now time.Time) (journal.Turn, time.Duration) {
	for ; len(c.Turns) > 0; c.Turns = c.Turns[1:] {
		t := c.Turns[0]
		if l.head != t.Position {
			if now.Add(l.skew).Sub(time.Unix(0, t.AskedAt))-staleTurn > t.Duration {
				continue
			}
			l.head, l.headSince = t.Position, now
		}
		since := l.headSince
		if t.Position <= l.crowd {
			since = l.crowdSince
		}
		if left := min(t.Duration, maxTurn) - now.Sub(since); left > 0 {
			return t, left
		}
		l.expired = t.Position
		if t.Position > l.crowd {
			l.crowd, l.crowdSince = c.Turns[len(c.Turns)-1].Position, now
		}
	}
	return journal.Turn{}, 0
}

// nextLook returns how long to sleep between reads, after waiting so long.
func nextLook(waited time.Duration) time.Duration { return min(max(waited/4, minLook), maxLook) }
