package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// TestSlowLink moves more than any one timeout allows for, at 3 Mbit/s. It runs
// under the strictest watchdog, as a follower or a compaction does, and like
// them it tries again after an error.
func TestSlowLink(t *testing.T) {
	t.Parallel()
	sizes := slices.Concat([]int{700_000}, slices.Repeat([]int{50_000}, 20))
	if os.Getenv("SYNCGEN_TORTURE") == "1" {
		sizes = slices.Concat(sizes, slices.Repeat([]int{1_000_000, 50_000}, 10))
	}
	on(t, singles, volatile, func(t *testing.T, c *servers.Cluster) {
		d := newDetour(t, c)
		for _, size := range sizes[1:] {
			put(t, d.direct, segment.Any, string(make([]byte, size)))
		}
		d.proxy.Limit(3_000_000 / 8)
		d.proxy.Delay(50 * time.Millisecond)
		ctx, far := within(t, patience), retry.Watch(d.far, func() bool { return false })

		tail, err := d.direct.Tail(ctx)
		must(t, err)
		must(t, retry.Do(ctx, func() error {
			if _, err := far.Append(ctx, tail, make([]byte, sizes[0])); !errors.Is(err, segment.ErrConflict) {
				return err
			}
			return nil // an earlier try has landed
		}))

		var got []int
		must(t, retry.Do(ctx, func() error {
			got = nil // loading a state starts again too
			for record, err := range far.Read(ctx, 0) {
				if err != nil {
					return err
				}
				got = append(got, len(record.Data))
			}
			return nil
		}))
		if want := slices.Concat(sizes[1:], sizes[:1]); !slices.Equal(got, want) {
			t.Errorf("the records have the sizes %v, want %v", got, want)
		}
	})
}

// TestIdleFollowers follows a thousand logs on which nothing happens.
func TestIdleFollowers(t *testing.T) {
	t.Parallel()
	on(t, singles, volatile, idleFollowers)
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		idleFollowers(t, servers.PgBouncer(t, servers.Postgres(t, servers.Config{})))
	})
}

func idleFollowers(t *testing.T, c *servers.Cluster) {
	const states, heartbeat = 1000, 5 * time.Second
	proxy := servers.NewProxy(t, c.Addrs()[0])
	store := openStore(t, c.URLVia(namespace(), proxy.Addr()))
	segs, tails := make([]segment.Segment, states), make([]segment.Position, states)
	inParallel(t, states, 8, func(i int) (err error) {
		if segs[i], err = store.Open(t.Context(), fmt.Sprint(i)); err == nil {
			tails[i], err = segs[i].Append(t.Context(), 0, nil)
		}
		return err
	})

	ctx, cancel := context.WithCancel(t.Context())
	var followers sync.WaitGroup
	defer followers.Wait()
	defer cancel()
	ended := make(chan error, states)
	for i, seg := range segs {
		followers.Go(func() {
			// Every other one only waits. The rest spread their heartbeats evenly.
			limit := heartbeat * time.Duration(i+1) / states
			for ; i%2 == 0; limit = heartbeat {
				waiting, stop := context.WithTimeout(ctx, limit)
				err := seg.Wait(waiting, tails[i])
				if stop(); !errors.Is(err, context.DeadlineExceeded) {
					ended <- err
					return
				}
				if tail, err := seg.(segment.Poller).PollTail(ctx); err != nil || tail != tails[i] {
					ended <- errors.Join(err, fmt.Errorf("PollTail = %d, want %d", tail, tails[i]))
					return
				}
			}
			ended <- seg.Wait(ctx, tails[i])
		})
	}

	// Each follower starts by looking for itself a few times, which dies down.
	time.Sleep(2 * time.Second)
	sendsPerRequest := 1.0
	if strings.HasPrefix(c.URL(""), "etcd") {
		sendsPerRequest = 2 // gRPC follows each reply with a ping
	}
	eventually(t, func() error {
		start, before := time.Now(), proxy.Requests()
		time.Sleep(heartbeat)
		if rate := float64(proxy.Requests()-before) / sendsPerRequest / time.Since(start).Seconds(); rate > 5 {
			return fmt.Errorf("the store makes %.1f requests a second", rate)
		}
		return nil
	})
	if len(ended) > 0 {
		t.Fatalf("a follower has ended with %v", <-ended)
	}
	put(t, segs[1], tails[1], "news")
	must(t, <-ended)
}
