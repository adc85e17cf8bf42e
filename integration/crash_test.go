package integration

import (
	"errors"
	"fmt"
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// settledTail returns the first answer from Tail that is not a passing failure.
func settledTail(t *testing.T, seg segment.Segment) (tail segment.Position, err error) {
	t.Helper()
	eventually(t, func() error {
		if tail, err = seg.Tail(t.Context()); errors.Is(err, segment.ErrCorrupt) || errors.Is(err, segment.ErrGone) {
			return nil
		}
		return err
	})
	return tail, err
}

// TestCrashAndRestore checks that a crash loses nothing and ends no handle, and
// that going back to a backup stops the handles that have seen more.
func TestCrashAndRestore(t *testing.T) {
	t.Parallel()
	on(t, singles, durable, func(t *testing.T, c *servers.Cluster) {
		url := c.URL(namespace())
		seg := openLog(t, openStore(t, url))
		kept := put(t, seg, 0, "kept")

		c.Kill(0)
		restore := c.Backup(0)
		c.Restart(0)
		if tail, err := settledTail(t, seg); tail != kept || err != nil {
			t.Fatalf("after a crash Tail = %d, %v; want %d", tail, err, kept)
		}
		lost := put(t, openLog(t, openStore(t, url)), kept, "lost")
		eventually(t, func() error { return seg.Wait(t.Context(), kept) })
		wantLog(t, seg, "kept", "lost")

		c.Kill(0)
		restore()
		c.Restart(0)
		_, err := settledTail(t, seg)
		wantError(t, "Tail after a restore", err, segment.ErrCorrupt)
		_, err = seg.Append(t.Context(), segment.Any, []byte("built on what was lost"))
		wantError(t, "Append", err, segment.ErrCorrupt)
		wantError(t, "Truncate", seg.Truncate(t.Context(), lost), segment.ErrCorrupt)
		wantLog(t, openLog(t, openStore(t, url)), "kept")
	})
}

// TestCutOffLeader talks to a leader that has been replaced, but may not know.
func TestCutOffLeader(t *testing.T) {
	t.Parallel()
	on(t, []engine{nats3, etcd3}, volatile, func(t *testing.T, c *servers.Cluster) {
		space := namespace()
		first := put(t, openLog(t, openStore(t, c.URL(space))), 0, "first")
		leader, addrs := c.Leader(space), c.Addrs()
		stale := openLog(t, openStore(t, c.URLVia(space, addrs[leader])))
		current := openLog(t, openStore(t, c.URLVia(space, addrs[(leader+1)%3])))
		wantLog(t, stale, "first")

		// A store that knows every node must find its way from the one that it is on.
		proxies := []*servers.Proxy{servers.NewProxy(t, addrs[leader]), servers.NewProxy(t, addrs[leader])}
		roaming := openLog(t, openStore(t, c.URLVia(space, proxies[0].Addr(), proxies[1].Addr())))
		spare := proxies[0]
		if spare.Conns() > 0 {
			spare = proxies[1]
		}
		spare.Redirect(addrs[(leader+2)%3])
		spare.Drop()

		c.Isolate(leader)
		eventually(t, func() error {
			if _, err := current.Append(t.Context(), first, []byte("second")); !errors.Is(err, segment.ErrConflict) {
				return err
			}
			return nil
		})
		second, err := settledTail(t, current)
		must(t, err)

		// NATS goes on giving a third of the reads to the silent node.
		for range 20 {
			for _, err := range current.Read(t.Context(), first) {
				must(t, err)
			}
		}

		inParallel(t, 2, 2, func(i int) error {
			if i == 0 {
				if tail, err := stale.Tail(t.Context()); err == nil && tail != second {
					return fmt.Errorf("Tail = %d after a record landed at %d", tail, second)
				}
			} else if _, err := stale.Append(t.Context(), second, []byte("third")); segment.Definite(err) {
				return fmt.Errorf("an append at the true tail: %w", err)
			}
			return nil
		})
		if tail, err := settledTail(t, roaming); err != nil || tail < second {
			t.Errorf("Tail = %d, %v; want %d", tail, err, second)
		}

		c.Rejoin(leader)
		if tail, err := settledTail(t, stale); err != nil || tail < second {
			t.Errorf("after rejoining Tail = %d, %v; want %d", tail, err, second)
		}
	})
}
