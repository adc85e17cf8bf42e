package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// exchange returns the new record's position, and the data of those that came back.
func exchange(t *testing.T, seg segment.Segment, after segment.Position, data string) (at segment.Position, got []string) {
	t.Helper()
	at, records, err := seg.(segment.Exchanger).Exchange(t.Context(), after, []byte(data))
	must(t, err)
	for _, record := range records {
		got = append(got, string(record.Data))
	}
	return at, got
}

// exchangeSuffices has writers take turns in a store that has other traffic. Each
// asks from just before its last record, as the runtime does, and soon needs no Read.
func exchangeSuffices(t *testing.T, c *servers.Cluster, writers int) {
	t.Helper()
	store := openStore(t, c.URL(namespace()))
	elsewhere, err := store.Open(t.Context(), "elsewhere")
	must(t, err)
	segs, last := make([]segment.Segment, writers), make([]segment.Position, writers)
	var want []string
	turn := func(i int) error {
		put(t, elsewhere, segment.Any, "leaves a gap")
		want = append(want, fmt.Sprint(len(want)))
		var got []string
		last[i], got = exchange(t, segs[i], max(last[i], 1)-1, want[len(want)-1])
		if recent := want[max(0, len(want)-writers-1):]; !slices.Equal(got, recent) {
			return fmt.Errorf("Exchange returned %q, want %q", got, recent)
		}
		return nil
	}
	for i := range segs {
		segs[i] = openLog(t, store)
		_ = turn(i) // a feed has only just begun
	}
	eventually(t, func() (err error) {
		for i := range segs {
			if failure := turn(i); failure != nil {
				err = failure
			}
		}
		return err
	})
	wantLog(t, segs[0], want...)
	must(t, segs[0].Truncate(t.Context(), last[writers-2]))
	wantLog(t, segs[0], want[len(want)-1])
}

func TestExchangeAfterARestore(t *testing.T) {
	t.Parallel()
	on(t, []engine{nats1, etcd1}, durable, func(t *testing.T, c *servers.Cluster) {
		url := c.URL(namespace())
		seg := openLog(t, openStore(t, url))
		exchange(t, seg, 0, "kept")
		c.Kill(0)
		restore := c.Backup(0)
		c.Restart(0)
		eventually(t, func() error { _, err := seg.Tail(t.Context()); return err })
		lost, _ := exchange(t, seg, 0, "lost")
		c.Kill(0)
		restore()
		c.Restart(0)

		// Other traffic takes the server past the position that it has lost.
		elsewhere, err := openStore(t, url).Open(t.Context(), "elsewhere")
		must(t, err)
		for range 20 {
			put(t, elsewhere, segment.Any, "")
		}
		eventually(t, func() error {
			if _, _, err = seg.(segment.Exchanger).Exchange(t.Context(), lost, nil); !errors.Is(err, segment.ErrCorrupt) {
				return fmt.Errorf("Exchange returned %w", err)
			}
			return nil
		})
	})
}
