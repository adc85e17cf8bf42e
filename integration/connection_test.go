package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A detour is one log, opened both directly and through a proxy.
type detour struct {
	space       string
	proxy       *servers.Proxy
	store       segment.Store
	far, direct segment.Segment
}

func newDetour(t *testing.T, c *servers.Cluster) detour {
	t.Helper()
	space, proxy := namespace(), servers.NewProxy(t, c.Addrs()[0])
	store := openStore(t, c.URLVia(space, proxy.Addr()))
	return detour{space, proxy, store, openLog(t, store), openLog(t, openStore(t, c.URL(space)))}
}

// land makes an append through the proxy, whose reply stays in the proxy. It
// returns once the record is in the log.
func (d detour) land(t *testing.T, after segment.Position, data string) <-chan error {
	t.Helper()
	for {
		// Failed appends warm the connection up, so that the next needs no reply.
		eventually(t, func() error {
			if _, err := d.far.Append(t.Context(), 1<<60, nil); !errors.Is(err, segment.ErrConflict) {
				return fmt.Errorf("an append far beyond the tail: %w", err)
			}
			return nil
		})
		before, err := d.direct.Tail(t.Context())
		must(t, err)
		d.proxy.HoldReplies()
		result := make(chan error, 1)
		go func() {
			_, err := d.far.Append(t.Context(), after, []byte(data))
			result <- err
		}()
		for len(result) == 0 {
			tail, err := d.direct.Tail(t.Context())
			if must(t, err); tail != before {
				return result
			}
		}
		d.proxy.Drop() // it waited for some other reply, and was never sent
		d.proxy.Mend()
	}
}

func wantDoubt(t *testing.T, err error) {
	t.Helper()
	if err == nil || segment.Definite(err) {
		t.Fatalf("an append whose outcome is unknown returned %v", err)
	}
}

// lostReply checks that no client library sends an append again by itself, and
// that the runtime's own resend is a conflict.
func lostReply(t *testing.T, c *servers.Cluster) {
	d := newDetour(t, c)
	result := d.land(t, 0, "once")
	d.proxy.Drop()
	d.proxy.Mend()
	wantDoubt(t, <-result)
	eventually(t, func() error {
		_, err := d.far.Append(t.Context(), 0, []byte("once"))
		if err == nil || segment.Definite(err) {
			wantError(t, "the resend", err, segment.ErrConflict)
			return nil
		}
		return err
	})
	wantLog(t, d.far, "once")
}

func closeDuringAppend(t *testing.T, c *servers.Cluster) {
	d := newDetour(t, c)
	result := d.land(t, 0, "landed")
	must(t, d.far.Close())
	wantDoubt(t, <-result)
	d.proxy.Mend()
}

// pushesToFollowers wakes a follower that cannot ask the server anything.
func pushesToFollowers(t *testing.T, c *servers.Cluster) { wantPushes(t, newDetour(t, c)) }

func wantPushes(t *testing.T, d detour) {
	t.Helper()
	tail := put(t, d.direct, segment.Any, "first")
	settle := 100 * time.Millisecond
	eventually(t, func() error {
		// A try fails if the feed is not up yet, or if it catches a poll in flight.
		settle += settle / 2
		woken := make(chan error, 1)
		go func(after segment.Position) { woken <- d.far.Wait(within(t, 3*settle), after) }(tail)
		time.Sleep(settle)
		if len(woken) > 0 {
			return fmt.Errorf("Wait returned with nothing to read: %w", <-woken)
		}
		d.proxy.HoldRequests()
		defer d.proxy.Mend()
		tail = put(t, d.direct, tail, "news")
		return <-woken
	})
}

// TestSilentNetwork checks that calls with no deadline give up by themselves,
// that an append which lands late was not called off, and that a handle recovers.
func TestSilentNetwork(t *testing.T) {
	t.Parallel()
	on(t, singles, volatile, func(t *testing.T, c *servers.Cluster) {
		d := newDetour(t, c)
		first := put(t, d.far, 0, "first")
		d.proxy.Cut()
		defer d.proxy.Mend()
		calls := []func() error{
			func() error { _, err := d.far.Append(t.Context(), segment.Any, []byte("late")); return err },
			func() error { _, err := d.far.Tail(t.Context()); return err },
			func() error { _, err := read(t.Context(), d.far, 0); return err },
			func() error { _, err := d.store.Open(t.Context(), "other"); return err },
			func() error { return d.far.Wait(t.Context(), first) },
		}
		inParallel(t, len(calls), len(calls), func(i int) error {
			if err := calls[i](); err == nil || segment.Definite(err) || errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("call %d returned %w", i, err)
			}
			return nil
		})

		d.proxy.Mend()
		eventually(t, func() error { _, err := d.far.Tail(t.Context()); return err })
		put(t, d.direct, segment.Any, "last")
		if got, err := read(t.Context(), d.direct, first); err != nil || len(got) > 2 {
			t.Errorf("the log goes on with %q, %v", got, err)
		}
	})
}

func TestUnreachable(t *testing.T) {
	t.Parallel()
	on(t, singles, volatile, func(t *testing.T, c *servers.Cluster) {
		c.Kill(0)
		scheme, _, _ := strings.Cut(c.URL(""), "://")
		path := map[string]string{"mysql": "/test"}[scheme]
		wantRefusal(t, scheme+"://user:"+password+"@"+c.Addrs()[0]+path, c.Addrs()[0])
	})
}
