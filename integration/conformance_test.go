package integration

import (
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
)

// conform spreads its stores over the nodes, so that some read through followers.
func conform(t *testing.T, c *servers.Cluster) {
	t.Helper()
	addrs, next := c.Addrs(), 0
	segmenttest.Run(t, func(t *testing.T) func() segment.Store {
		space := namespace()
		return func() segment.Store {
			next++
			return openStore(t, c.URLVia(space, addrs[next%len(addrs)]))
		}
	})
}

func TestConformanceBehindPgBouncer(t *testing.T) {
	t.Parallel()
	conform(t, servers.PgBouncer(t, servers.Postgres(t, servers.Config{})))
}

func TestConformanceWhenSerializable(t *testing.T) {
	t.Parallel()
	conform(t, servers.Postgres(t, servers.Config{Settings: "default_transaction_isolation = serializable"}))
}
