package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// TestStores shares each cluster among the tests that do it no harm.
func TestStores(t *testing.T) {
	t.Parallel()
	on(t, allEngines, volatile, func(t *testing.T, c *servers.Cluster) {
		t.Run("Conformance", func(t *testing.T) {
			holdTransactions(t, c)
			conform(t, c)
		})
		t.Run("StartAtOnce", func(t *testing.T) { startAtOnce(t, c) })
		t.Run("PositionsInGaps", func(t *testing.T) { positionsInGaps(t, c) })
		t.Run("MixedRecords", func(t *testing.T) { mixedRecords(t, c) })
		if !strings.HasPrefix(c.URL(""), "mysql") { // which can only be polled
			t.Run("PushesToFollowers", func(t *testing.T) { pushesToFollowers(t, c) })
		}
		t.Run("LostReply", func(t *testing.T) { lostReply(t, c) })
		t.Run("CloseDuringAppend", func(t *testing.T) { closeDuringAppend(t, c) })
		if len(c.Addrs()) == 1 {
			t.Run("ThousandStates", func(t *testing.T) { thousandStates(t, c) })
			t.Run("TwoShells", func(t *testing.T) { twoShells(t, c) })
			t.Run("ImportFromFile", func(t *testing.T) { importFromFile(t, c) })
			t.Run("LargeState", func(t *testing.T) { largeState(t, c) })
		}
	})
}

// inParallel calls f(0) to f(n-1), in at most the given number of goroutines.
func inParallel(t *testing.T, n, goroutines int, f func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for first := range goroutines {
		wg.Go(func() {
			for i := first; i < n; i += goroutines {
				errs[i] = f(i)
			}
		})
	}
	wg.Wait()
	must(t, errors.Join(errs...))
}

// startAtOnce races to set up one store, and then to create one name in it.
func startAtOnce(t *testing.T, c *servers.Cluster) {
	const stores = 12
	url := c.URL(namespace())
	inParallel(t, stores, stores, func(int) error {
		store, err := backends.Open(t.Context(), url)
		if err != nil {
			return err
		}
		defer store.Close()
		seg, err := store.Open(t.Context(), "log")
		if err == nil {
			_, err = seg.Append(t.Context(), segment.Any, []byte("here"))
		}
		return err
	})
	wantLog(t, openLog(t, openStore(t, url)), strings.Fields(strings.Repeat("here ", stores))...)
}

func thousandStates(t *testing.T, c *servers.Cluster) {
	const states = 1030 // more than a page of names
	space, proxy := namespace(), servers.NewProxy(t, c.Addrs()[0])
	url := c.URLVia(space, proxy.Addr())
	if strings.HasPrefix(url, "postgres") || strings.HasPrefix(url, "mysql") {
		url += "&pool_max_conns=4"
	}
	store := openStore(t, url)

	segs, tails := make([]segment.Segment, states), make([]segment.Position, states)
	woken := make(chan error, states)
	inParallel(t, states, 8, func(i int) (err error) {
		if segs[i], err = store.Open(t.Context(), fmt.Sprint(i)); err == nil {
			tails[i], err = segs[i].Append(t.Context(), 0, nil)
		}
		return err
	})
	for i, seg := range segs {
		go func() { woken <- seg.Wait(t.Context(), tails[i]) }()
	}
	inParallel(t, states, 8, func(i int) error {
		_, err := segs[i].Append(t.Context(), tails[i], fmt.Append(nil, i))
		return err
	})
	for i, seg := range segs {
		must(t, <-woken)
		if got, err := read(t.Context(), seg, tails[i]); err != nil || !slices.Equal(got, []string{fmt.Sprint(i)}) {
			t.Fatalf("state %d holds %q, %v", i, got, err)
		}
	}
	if conns := proxy.Conns(); conns > 5 {
		t.Errorf("%d connections are open", conns)
	}
	if names, err := store.List(t.Context()); err != nil || len(names) != states {
		t.Errorf("List gives %d names and error %v", len(names), err)
	}
}

// positionsInGaps reads and truncates at positions that no record has.
func positionsInGaps(t *testing.T, c *servers.Cluster) {
	store := openStore(t, c.URL(namespace()))
	seg := openLog(t, store)
	other, err := store.Open(t.Context(), "other")
	must(t, err)
	var at []segment.Position
	for _, data := range []string{"a", "b", "c"} {
		put(t, other, segment.Any, "leaves a gap")
		at = append(at, put(t, seg, segment.Any, data))
	}
	gap := at[2] - 1 // which, for all that is promised, may be at[1]

	must(t, seg.Truncate(t.Context(), gap))
	wantLog(t, seg, "c")
	for _, after := range []segment.Position{at[1], gap} {
		if got, err := read(t.Context(), seg, after); err != nil || len(got) > 1 {
			t.Errorf("Read(%d) = %q, %v, although it skips nothing", after, got, err)
		}
	}
	eventually(t, func() error {
		if _, err := read(t.Context(), seg, at[1]-1); !errors.Is(err, segment.ErrTruncated) {
			return fmt.Errorf("a read from before a dropped record ends with %w", err)
		}
		return nil
	})
}

// mixedRecords interleaves small and large, conditional and unconditional
// records, which an engine may store in different ways.
func mixedRecords(t *testing.T, c *servers.Cluster) {
	url := c.URL(namespace())
	segs := []segment.Segment{openLog(t, openStore(t, url)), openLog(t, openStore(t, url))}
	var want []string
	at := []segment.Position{0}
	for i := range 240 {
		after := at[i]
		if i%3 == 0 || i%5 == 0 {
			after = segment.Any
		}
		want = append(want, fmt.Sprintf("%-*d", i%2*5000, i))
		at = append(at, put(t, segs[i%7%2], after, want[i]))
	}
	wantLog(t, segs[0], want...)
	must(t, segs[1].Truncate(t.Context(), at[230]))
	wantLog(t, segs[0], want[230:]...)
}
