package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestMain(m *testing.M) {
	serveWorker()
	// Many tests mostly wait for a timeout or an election. The flag overrides this.
	if err := flag.Set("test.parallel", fmt.Sprint(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// patience bounds a wait that a sound product ends much sooner.
const patience = 2 * time.Minute

// An engine is a kind of server, at some size.
type engine struct {
	name  string
	start func(testing.TB, servers.Config) *servers.Cluster
	nodes int
}

var (
	postgres1 = engine{"postgres", servers.Postgres, 1}
	mysql1    = engine{"mysql", servers.MySQL, 1}
	nats1     = engine{"nats", servers.NATS, 1}
	nats3     = engine{"nats3", servers.NATS, 3}
	etcd1     = engine{"etcd", servers.Etcd, 1}
	etcd3     = engine{"etcd3", servers.Etcd, 3}

	singles    = []engine{postgres1, mysql1, nats1, etcd1}
	allEngines = []engine{postgres1, mysql1, nats1, nats3, etcd1, etcd3}
)

// A test that crashes no server has no need to wait for the disk.
const durable, volatile = true, false

// on runs a test on a fresh cluster of each engine.
func on(t *testing.T, engines []engine, durable bool, test func(*testing.T, *servers.Cluster)) {
	t.Helper()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			test(t, e.start(t, servers.Config{Nodes: e.nodes, Durable: durable}))
		})
	}
}

var namespaces atomic.Int64

// namespace returns the name of a store that no test has used.
func namespace() string { return fmt.Sprint("space", namespaces.Add(1)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got error %v, want %q", what, err, want)
	}
}

// eventually retries a check until it passes.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// within returns a context that ends after d.
func within(t *testing.T, d time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func openStore(t *testing.T, url string) segment.Store {
	t.Helper()
	store, err := backends.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// openLog opens the one segment that most tests need.
func openLog(t *testing.T, store segment.Store) segment.Segment {
	t.Helper()
	seg, err := store.Open(t.Context(), "log")
	must(t, err)
	return seg
}

func put(t *testing.T, seg segment.Segment, after segment.Position, data string) segment.Position {
	t.Helper()
	at, err := seg.Append(t.Context(), after, []byte(data))
	must(t, err)
	return at
}

func read(ctx context.Context, seg segment.Segment, after segment.Position) (data []string, err error) {
	for record, err := range seg.Read(ctx, after) {
		if err != nil {
			return data, err
		}
		data = append(data, string(record.Data))
	}
	return data, nil
}

// wantLog waits until the whole log reads as given.
func wantLog(t *testing.T, seg segment.Segment, want ...string) {
	t.Helper()
	eventually(t, func() error {
		got, err := read(t.Context(), seg, 0)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the log holds %.20q, want %.20q", got, want)
		}
		return err
	})
}
