package engine

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxIdlePause bounds the pause after a wake-up that brought nothing.
const maxIdlePause = 50 * time.Millisecond

// A follower has the loop read whenever the log moves. No error ends that.
type follower struct {
	engine *Engine
	ctx    context.Context
	stop   context.CancelFunc
}

func startFollower(e *Engine) *follower {
	f := &follower{engine: e}
	f.ctx, f.stop = context.WithCancel(e.health.life)
	e.health.start(f.follow)
	return f
}

func (f *follower) follow() {
	var (
		known segment.Position
		pace  retry.Backoff
		idle  time.Duration
	)
	for confirm := true; f.ctx.Err() == nil; {
		read, err := f.catchUp(known, confirm)
		if err == nil {
			idle = min(2*idle+time.Millisecond/8, maxIdlePause)
			if read > known {
				known, idle = read, 0
			} else if idle > time.Millisecond {
				_ = retry.Sleep(f.ctx, idle)
			}
			start := time.Now()
			err = f.wait(known)
			if time.Since(start) >= maxIdlePause {
				idle = 0 // A wait that lasts is no spin.
			}
		}
		confirm = err != nil
		if err == nil {
			pace = retry.Backoff{}
		} else {
			_ = pace.Sleep(f.ctx)
		}
	}
}

// catchUp reads the log, unless the handle has already read past known. With confirm it
// reads through the tail in any case. It returns how far it has got.
func (f *follower) catchUp(known segment.Position, confirm bool) (segment.Position, error) {
	r := &f.engine.loop.reader
	// The task may still run after the follower has left, so its result goes by channel.
	read := make(chan segment.Position, 1)
	err := f.engine.submit(f.ctx, &work{task: func() commit.Outcome {
		var err error
		switch {
		case confirm:
			err = r.confirm()
		case r.cursor.Read == known: // Otherwise the handle's own call has been reading.
			err = r.catchUp()
		}
		read <- r.cursor.Read
		return commit.Fail(err)
	}}, true)
	if err != nil {
		return 0, err
	}
	return <-read, nil
}

func (f *follower) wait(after segment.Position) error {
	if err := f.engine.log.Wait(f.ctx, after); err != nil && f.ctx.Err() == nil {
		return f.engine.health.note(err)
	}
	return nil
}
