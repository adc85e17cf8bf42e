package feed

import (
	"context"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// heartbeat is how often a follower confirms the tail. That also bounds the
	// harm of a wake-up that the store failed to send.
	heartbeat = 5 * time.Second

	// maxIdlePause bounds the pause after a wake-up that brought nothing.
	maxIdlePause = 50 * time.Millisecond
)

// A Source is the handle that is kept fresh. Its methods may be called concurrently.
type Source interface {
	// CatchUp reads the log, unless the handle has already read past known. With
	// confirm it reads through the tail in any case. It returns how far it has got.
	CatchUp(ctx context.Context, known segment.Position, confirm bool) (read segment.Position, err error)
	// Wait blocks until a record may follow a position.
	Wait(ctx context.Context, after segment.Position) error
	// Poll asks for the tail at its leisure, and reports whether the handle had it all.
	Poll(ctx context.Context) (level bool)
}

// A follower has a source read whenever the log moves. No error ends that.
type follower struct {
	source Source

	mu        sync.Mutex
	doubt     bool // a heartbeat has found the handle behind, or the store failing
	interrupt context.CancelFunc
}

func (f *follower) follow(ctx context.Context) {
	var (
		known segment.Position
		pace  retry.Backoff
		idle  time.Duration
	)
	for confirm := true; ctx.Err() == nil; {
		read, err := f.source.CatchUp(ctx, known, confirm)
		if err == nil {
			if read > known {
				known, idle = read, 0
			} else if idle = min(2*idle+time.Millisecond/8, maxIdlePause); idle > time.Millisecond {
				_ = retry.Sleep(ctx, idle)
			}
			start := time.Now()
			if confirm, err = f.wait(ctx, known); time.Since(start) >= maxIdlePause {
				idle = 0 // A wait that lasts is no spin.
			}
		}
		if err == nil {
			pace = retry.Backoff{}
		} else {
			confirm = true
			_ = pace.Sleep(ctx)
		}
	}
}

// wait waits until a record may follow after, or a heartbeat raises a doubt.
func (f *follower) wait(ctx context.Context, after segment.Position) (doubt bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.mu.Lock()
	doubt, f.interrupt = f.doubt, cancel
	f.mu.Unlock()
	if !doubt {
		err = f.source.Wait(ctx, after)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if doubt, f.doubt = f.doubt, false; doubt {
		return true, nil
	}
	return false, err
}

// beat runs beside follow, since a poll may take a second and a record must not wait for it.
func (f *follower) beat(ctx context.Context) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if f.source.Poll(ctx) {
			continue
		}
		f.mu.Lock()
		if f.doubt = true; f.interrupt != nil {
			f.interrupt()
		}
		f.mu.Unlock()
	}
}
