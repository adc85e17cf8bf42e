package runtime

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/segment"
)

// source lets the hub keep a handle fresh.
type source struct{ s *core }

func (f source) CatchUp(ctx context.Context, known segment.Position, confirm bool) (segment.Position, error) {
	d := &f.s.driver
	// The task's results may be written after its caller has left, so they go by channel.
	read := make(chan segment.Position, 1)
	err := f.s.submit(ctx, work{task: func(*request) (r session.Result) {
		switch {
		case confirm:
			r.Err = d.Confirm()
		case d.Cursor.Read == known: // Otherwise the handle's own call has been reading.
			r.Err = d.CatchUp()
		}
		read <- d.Cursor.Read
		return r
	}}, true)
	if err != nil {
		return 0, err
	}
	return <-read, nil
}

func (f source) Wait(ctx context.Context, after segment.Position) error {
	if err := f.s.log.Wait(ctx, after); err != nil && ctx.Err() == nil {
		return f.s.health.Note(err)
	}
	return nil
}

// restAfter is how long a follower keeps its second copy after the last record.
const restAfter = time.Minute

func (f source) Poll(ctx context.Context) bool {
	d, start := &f.s.driver, time.Now()
	if time.Since(f.s.status.get().stats.Confirmed) < time.Second {
		return true
	}
	tail, err := f.s.log.PollTail(ctx)
	if err != nil {
		return false
	}
	level := make(chan struct{}, 1)
	_ = f.s.submit(ctx, work{task: func(*request) session.Result {
		if tail != d.Cursor.Read || d.Replica.Awaits(d.Cursor.Count) || d.Replica.Outdated() || d.Health.Trouble() != nil {
			return session.Result{}
		}
		level <- struct{}{}
		if d.Confirmed = start; tail != d.quietAt {
			d.quietAt, d.quietSince = tail, start
		} else if d.Writer.Commits == 0 && start.Sub(d.quietSince) >= restAfter {
			d.Replica.Rest()
		}
		return session.Result{}
	}}, true)
	return len(level) > 0
}
