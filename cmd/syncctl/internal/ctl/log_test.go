package ctl

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An outage is a segment that cannot be waited on until a time.
type outage struct {
	segment.Segment
	until time.Time
}

func (o outage) Wait(ctx context.Context, after segment.Position) error {
	if time.Now().Before(o.until) {
		return errors.New("connection refused")
	}
	return o.Segment.Wait(ctx, after)
}

func TestFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, back := memory.New(), time.Now().Add(time.Minute)
		c := openCounter(t, store, "c")
		add(t, c, 1)
		sh := newWrappedShell(t, borrowed{store, func(seg segment.Segment) segment.Segment { return outage{seg, back} }})
		ctx, interrupt := context.WithCancel(t.Context())
		exited := make(chan int)
		go func() { exited <- Run(ctx, sh.Env, []string{"log", "-f", "c"}) }()

		// Two updates are compacted away while the follower is cut off.
		synctest.Wait()
		add(t, c, 2, 3)
		check(t, c.Compact(t.Context()))
		add(t, c, 4)
		time.Sleep(2 * time.Minute)

		// A compaction that it has kept up with repeats and loses nothing.
		add(t, c, 5)
		synctest.Wait()
		check(t, c.Compact(t.Context()))
		add(t, c, 6)
		synctest.Wait()

		const want = `1  2000-01-01T00:00:00.000Z  Add(1)
# Revisions 2 to 3 were compacted before they could be read.
4  2000-01-01T00:00:00.000Z  Add(4)
5  2000-01-01T00:02:00.000Z  Add(5)
6  2000-01-01T00:02:00.000Z  Add(6)
`
		if got := sh.stdout.String(); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
		if got, want := sh.stderr.String(), "syncctl: connection refused; still trying\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		interrupt()
		if code := <-exited; code != exitOK {
			t.Errorf("exit code %d", code)
		}
	})
}

func TestFollowEndsWithTheState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		openCounter(t, store, "c")
		exited := make(chan int)
		go func() { exited <- Run(t.Context(), newShell(t, store).Env, []string{"log", "-f", "c"}) }()
		synctest.Wait()
		check(t, store.Delete(t.Context(), "c"))
		if code := <-exited; code != exitNotFound {
			t.Errorf("exit code %d", code)
		}
	})
}
