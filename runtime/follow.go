package runtime

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// heartbeat is how often a follower confirms the tail. That also bounds the
	// harm of a wake-up that the store failed to send.
	heartbeat = 5 * time.Second

	// maxIdlePause bounds the pause after a wake-up that brought nothing.
	maxIdlePause = 50 * time.Millisecond
)

// addFollower counts one more reason to follow the log. The caller holds mu.
func (s *Synchronizer[S]) addFollower() {
	if s.followers++; s.followers == 1 && !s.closing {
		ctx, cancel := context.WithCancel(s.ctx)
		s.unfollow = cancel
		s.background.Go(func() { s.follow(ctx) })
	}
}

// removeFollower undoes addFollower. The caller holds mu.
func (s *Synchronizer[S]) removeFollower() {
	if s.followers--; s.followers == 0 && s.unfollow != nil {
		s.unfollow()
	}
}

// follow has the driver read whenever the log moves, until ctx ends.
func (s *Synchronizer[S]) follow(ctx context.Context) {
	var (
		read      segment.Position
		confirmed time.Time
		failure   error
		pace      journal.Backoff
		idle      time.Duration
	)
	poll := func() error {
		switch {
		case failure != nil || time.Since(s.stats.Confirmed) >= heartbeat:
			failure = s.confirm()
		case s.cursor.Read == read: // else the handle's own call has been reading
			failure = s.catchUp()
		}
		read, confirmed = s.cursor.Read, s.stats.Confirmed
		return nil
	}
	for ctx.Err() == nil {
		before := read
		if s.submit(ctx, work[S]{task: poll}) != nil {
			return
		}
		if failure != nil {
			_ = pace.Sleep(ctx)
			continue
		}
		if read > before {
			idle = 0
		} else if idle = min(2*idle+time.Millisecond/8, maxIdlePause); idle > time.Millisecond {
			_ = journal.Sleep(ctx, idle)
		}
		wait := heartbeat - time.Since(confirmed)
		start := time.Now()
		if failure = s.waitForRecord(ctx, read, wait); failure != nil {
			_ = pace.Sleep(ctx)
			continue
		}
		pace = journal.Backoff{}
		if time.Since(start) >= maxIdlePause {
			idle = 0 // a wait that lasts is no spin
		}
	}
}

// waitForRecord waits until a record may follow after, but no longer than limit.
func (s *Synchronizer[S]) waitForRecord(ctx context.Context, after segment.Position, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := s.seg.Wait(ctx, after); err != nil && ctx.Err() == nil {
		return s.noteStore(err)
	}
	return nil
}
