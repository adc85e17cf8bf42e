package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// lazyWAL makes a server keep in memory whatever no commit waits for.
const lazyWAL = "wal_writer_delay = 10s\nbgwriter_delay = 10s\nautovacuum = off"

func tryExchange(ctx context.Context, seg segment.Segment, after segment.Position, data string) (segment.Position, []segment.Record, error) {
	return seg.(segment.Exchanger).Exchange(ctx, after, []byte(data))
}

// TestPostgresCommitsDurably crashes a server that is set to acknowledge commits
// long before it writes them, right after each way to learn of a record.
func TestPostgresCommitsDurably(t *testing.T) {
	t.Parallel()
	c := servers.Postgres(t, servers.Config{Settings: lazyWAL})
	db := newSQLClient(t, c)
	db.exec(t, "CREATE ROLE plain LOGIN PASSWORD 'p'; GRANT pg_read_all_data, pg_write_all_data TO plain")

	// halfExchange is what a writer leaves that dies between its two commits.
	halfExchange := func(space string) {
		db.exec(t, strings.ReplaceAll(`SET synchronous_commit = off;
			UPDATE S.syncgen_logs SET tail = 2; INSERT INTO S.syncgen_records SELECT id, 2, 'a' FROM S.syncgen_logs`, "S.", space+"."))
	}
	ways := map[string]func(seg segment.Segment, space string) error{
		"Append": func(seg segment.Segment, _ string) error {
			_, err := seg.Append(t.Context(), 0, []byte("a"))
			return err
		},
		"Exchange": func(seg segment.Segment, _ string) error {
			_, _, err := tryExchange(t.Context(), seg, 0, "a")
			return err
		},
		"Read": func(seg segment.Segment, space string) error {
			halfExchange(space)
			_, err := read(t.Context(), seg, 0)
			return err
		},
		"PollTail": func(seg segment.Segment, space string) error {
			halfExchange(space)
			_, err := seg.(segment.Poller).PollTail(t.Context())
			return err
		},
	}
	for _, mayEmit := range []bool{true, false} {
		if !mayEmit {
			db.exec(t, `DO $$ DECLARE f regprocedure; BEGIN
				FOR f IN SELECT oid FROM pg_proc WHERE proname = 'pg_logical_emit_message' LOOP
					EXECUTE format('REVOKE ALL ON FUNCTION %s FROM public', f);
				END LOOP; END $$`)
		}
		for name, learn := range ways {
			space := namespace()
			witness := openStore(t, c.URL(space))
			url := strings.Replace(c.URL(space), "postgres@", "plain:p@", 1) + "&synchronous_commit=off"
			must(t, learn(openLog(t, openStore(t, url)), space))
			must(t, witness.Close())
			c.Kill(0)
			c.Restart(0)
			db.Reset()
			if got, err := read(t.Context(), openLog(t, openStore(t, c.URL(space))), 0); err != nil || len(got) != 1 {
				t.Errorf("after %s (may emit: %t) and a crash, the log holds %q, %v", name, mayEmit, got, err)
			}
		}
	}
}

// TestPostgresWaitsForStandby checks that while the synchronous standby is away,
// a write that has committed on the primary is neither acknowledged nor read.
func TestPostgresWaitsForStandby(t *testing.T) {
	t.Parallel()
	c := servers.Postgres(t, servers.Config{})
	db := newSQLClient(t, c)
	url := c.URL("sync") + "&synchronous_commit=local&client_min_messages=error&pool_max_conns=20"
	store, m := openStore(t, url), openMap(t, url)
	writer, reader := openLog(t, store), openLog(t, store)
	db.exec(t, "SET synchronous_commit = local")
	db.exec(t, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	db.exec(t, "SELECT pg_reload_conf()")
	eventually(t, func() error { return db.check(t, "current_setting('synchronous_standby_names')", "*") })
	eventually(t, func() error { // until the checkpointer has heard of it too
		if _, err := writer.Append(within(t, 200*time.Millisecond), segment.Any, nil); err == nil {
			return errors.New("an append does not wait")
		}
		return nil
	})

	// The server reports success when an administrator cancels the wait.
	const waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	for name, call := range map[string]func() error{
		"Append":   func() error { _, err := writer.Append(t.Context(), segment.Any, nil); return err },
		"Exchange": func() error { _, _, err := tryExchange(t.Context(), writer, 0, ""); return err },
		"Tail":     func() error { _, err := reader.Tail(t.Context()); return err },
		"Read":     func() error { _, err := read(t.Context(), reader, 0); return err },
	} {
		eventually(t, func() error { return db.check(t, "SELECT count(*) "+waiting, "0") })
		result := make(chan error, 1)
		go func() { result <- call() }()
		eventually(t, func() error {
			if db.exec(t, "SELECT pg_cancel_backend(pid) "+waiting); len(result) == 0 {
				return errors.New(name + " does not return")
			}
			return nil
		})
		if err := <-result; err == nil || segment.Definite(err) || !strings.Contains(err.Error(), "standby") {
			t.Errorf("%s returned %v", name, err)
		}
	}

	// The runtime finds its record in the log, and must not take that for success.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { _, _, err := m.Put(ctx, "key", "value"); result <- err }()
	for range 3 {
		eventually(t, func() error { return db.check(t, "SELECT count(pg_cancel_backend(pid)) > 0 "+waiting, "true") })
		time.Sleep(50 * time.Millisecond)
	}
	cancel()
	wantError(t, "Put", <-result, runtime.ErrOutcomeUnknown)

	host, port, _ := net.SplitHostPort(c.Addrs()[0])
	standby := servers.Standby(t, c, servers.Config{Settings: fmt.Sprintf("primary_conninfo = 'host=%s port=%s user=postgres'", host, port)})
	must(t, m.Refresh(t.Context()))
	_, _, err := m.Put(t.Context(), "other", "value")
	must(t, err)
	c.Kill(0)
	promoted := newSQLClient(t, standby)
	promoted.exec(t, "ALTER SYSTEM RESET synchronous_standby_names")
	promoted.exec(t, "SELECT pg_reload_conf(), pg_promote()")
	if got := openMap(t, standby.URL("sync")).All(); len(got) != 2 {
		t.Errorf("after a failover the map holds %v", got)
	}
}

// TestPostgresFailover promotes a standby that lacks the last record.
func TestPostgresFailover(t *testing.T) {
	t.Parallel()
	primary, space := servers.Postgres(t, servers.Config{}), namespace()
	proxy := servers.NewProxy(t, primary.Addrs()[0])
	store := openStore(t, primary.URLVia(space, proxy.Addr()))
	unaware := openLog(t, store)
	kept := put(t, unaware, 0, "kept")
	standby := servers.Standby(t, primary, servers.Config{})

	// Each call gets a handle that has seen the record, but not yet its loss.
	lost := put(t, openLog(t, store), kept, "lost")
	calls := map[string]func(segment.Segment) error{
		"Tail":     func(seg segment.Segment) error { _, err := seg.Tail(t.Context()); return err },
		"Read":     func(seg segment.Segment) error { _, err := read(t.Context(), seg, lost); return err },
		"Append":   func(seg segment.Segment) error { _, err := seg.Append(t.Context(), segment.Any, nil); return err },
		"Exchange": func(seg segment.Segment) error { _, _, err := tryExchange(t.Context(), seg, lost, ""); return err },
		"PollTail": func(seg segment.Segment) error { _, err := seg.(segment.Poller).PollTail(t.Context()); return err },
		"Truncate": func(seg segment.Segment) error { return seg.Truncate(t.Context(), lost) },
	}
	witnesses := map[string]segment.Segment{}
	for name := range calls {
		witnesses[name] = openLog(t, store)
		wantLog(t, witnesses[name], "kept", "lost")
	}

	proxy.Redirect(standby.Addrs()[0])
	proxy.Drop()
	wantRefusal(t, standby.URL(space), "standby")
	eventually(t, func() error {
		if _, err := unaware.Append(t.Context(), kept, nil); !errors.Is(err, segment.ErrRejected) {
			return fmt.Errorf("an append on a standby: %w", err)
		}
		return nil
	})
	if _, err := witnesses["Tail"].Tail(t.Context()); err == nil || errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("Tail on a standby returned error %v, want a passing one", err)
	}

	newSQLClient(t, standby).exec(t, "SELECT pg_promote()")
	want := []string{"kept"}
	for tail := kept; tail <= lost; want = append(want, "new") {
		tail = put(t, unaware, tail, "new") // until the tail no longer shows the loss
	}
	for name, call := range calls {
		wantError(t, name, call(witnesses[name]), segment.ErrCorrupt)
	}
	wantLog(t, unaware, want...)
}
