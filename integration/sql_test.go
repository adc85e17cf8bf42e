package integration

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // for sql.Open

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// holdTransactions keeps unrelated transactions open on a SQL server until the test
// ends. MariaDB then often shows a statement one commit without the one before it.
func holdTransactions(t *testing.T, c *servers.Cluster) {
	var count int
	var open, end string
	switch scheme, _, _ := strings.Cut(c.URL(""), ":"); scheme {
	case "mysql":
		// In this mode a session can leave one prepared, and go on to the next.
		open = "SET pseudo_slave_mode = 1; XA START '%d'; INSERT INTO unrelated VALUES (%[1]d); XA END '%[1]d'; XA PREPARE '%[1]d'"
		count, end = 4000, "XA ROLLBACK '%d'"
	case "postgres":
		open = "BEGIN; INSERT INTO unrelated VALUES (%d); PREPARE TRANSACTION '%[1]d'"
		count, end = 100, "ROLLBACK PREPARED '%d'"
	default:
		return
	}
	db := newAdmin(t, c, "")
	db.exec(t, "CREATE TABLE unrelated (n INT PRIMARY KEY)")
	for n := range count {
		db.exec(t, fmt.Sprintf(open, n))
	}
	t.Cleanup(func() {
		for n := range count {
			db.exec(t, fmt.Sprintf(end, n))
		}
	})
}

// TestStalledFlush checks that nobody learns of a record that is committed in the
// server's memory, but that a crash then takes away.
func TestStalledFlush(t *testing.T) {
	t.Parallel()
	for _, e := range []struct {
		engine
		settings string
	}{
		{postgres1, ""},
		// With a binary log no commit shows before its flush, and none is made
		// while the statistics are being saved.
		{mysql1, "skip-log-bin\ninnodb-stats-persistent = OFF"},
	} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			stalledFlush(t, e.start(t, servers.Config{Durable: true, Stallable: true, Settings: e.settings}))
		})
	}
}

func stalledFlush(t *testing.T, c *servers.Cluster) {
	url, db := c.URL("stalled"), newAdmin(t, c, "stalled")
	open := func() segment.Segment { return openLog(t, openStore(t, url)) }
	other, err := openStore(t, url).Open(t.Context(), "other")
	must(t, err)
	writers := []segment.Segment{other, open(), open(), open()}
	reader, asker, poller := open(), open(), open()
	kept := put(t, open(), 0, "kept")

	// commit gives up on an exchange once the server shows its record to plain SQL.
	commit := func(seg segment.Segment, data string) {
		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		result := make(chan error, 1)
		go func() {
			_, _, err := tryExchange(ctx, seg, 0, data)
			result <- err
		}()
		eventually(t, func() error {
			if db.number(t, "SELECT COUNT(*) FROM {records} WHERE data = '"+data+"'") == 0 {
				return fmt.Errorf("%q has not been committed", data)
			}
			return nil
		})
		giveUp()
		wantDoubt(t, <-result)
	}
	// MariaDB returns early from only some of the commits that wait for a flush.
	resume := c.Stall()
	for i, seg := range writers {
		commit(seg, fmt.Sprint("in memory ", i))
		if i == len(writers)-1 {
			db.endWaitingSessions(t)
		}
		ctx := within(t, time.Second)
		var wg sync.WaitGroup
		wg.Go(func() {
			if got, _ := read(ctx, reader, kept); got != nil {
				t.Errorf("Read gives %q", got)
			}
		})
		for name, ask := range map[string]func(context.Context) (segment.Position, error){"Tail": asker.Tail, "PollTail": poller.(segment.Poller).PollTail} {
			wg.Go(func() {
				if tail, _ := ask(ctx); tail > kept {
					t.Errorf("%s gives %d, which is beyond %d", name, tail, kept)
				}
			})
		}
		wg.Wait()
	}

	c.Kill(0)
	resume()
	c.Restart(0)
	for _, seg := range []segment.Segment{reader, asker, poller} {
		if tail, err := settledTail(t, seg); tail != kept || err != nil {
			t.Errorf("after a crash Tail = %d, %v; want %d", tail, err, kept)
		}
	}
}

// An admin runs SQL that suits either engine on the tables of one store.
type admin struct {
	db     *sql.DB
	tables *strings.Replacer
	mysql  bool
}

func newAdmin(t *testing.T, c *servers.Cluster, space string) admin {
	t.Helper()
	if strings.HasPrefix(c.URL(space), "mysql") {
		return admin{newMySQLClient(t, c, "multiStatements=true").DB, strings.NewReplacer("{records}", space+"_records"), true}
	}
	db, err := sql.Open("pgx", "postgres://postgres@"+c.Addrs()[0])
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return admin{db, strings.NewReplacer("{records}", space+".syncgen_records"), false}
}

func (a admin) exec(t *testing.T, statement string) {
	t.Helper()
	_, err := a.db.Exec(a.tables.Replace(statement))
	must(t, err)
}

func (a admin) number(t *testing.T, query string) (n int) {
	t.Helper()
	must(t, a.db.QueryRowContext(t.Context(), a.tables.Replace(query)).Scan(&n))
	return n
}

// endWaitingSessions does what an administrator might when statements hang.
func (a admin) endWaitingSessions(t *testing.T) {
	t.Helper()
	if !a.mysql {
		a.exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()")
		return
	}
	var sessions string
	must(t, a.db.QueryRow("SELECT GROUP_CONCAT(id) FROM information_schema.processlist WHERE command = 'Query' AND id <> CONNECTION_ID()").Scan(&sessions))
	for session := range strings.SplitSeq(sessions, ",") {
		_, _ = a.db.Exec("KILL " + session) // it may have ended meanwhile
	}
}

// wantGapNoticed deletes a record from the middle of a log, and checks that no
// read passes over the place.
func wantGapNoticed(t *testing.T, c *servers.Cluster, space string) {
	t.Helper()
	seg := openLog(t, openStore(t, c.URL(space)))
	before := put(t, seg, segment.Any, "before")
	exchange(t, seg, before, "missing")
	put(t, seg, segment.Any, "after")
	newAdmin(t, c, space).exec(t, "DELETE FROM {records} WHERE data = 'missing'")

	got, err := read(t.Context(), seg, before-1)
	wantError(t, "Read", err, segment.ErrCorrupt)
	_, exchanged := exchange(t, seg, before-1, "last")
	if fmt.Sprint(got, exchanged) != "[before] [before]" {
		t.Errorf("Read gives %q, and Exchange %q", got, exchanged)
	}
}

// wantLossRefused checks that a store only reads while the server has a setting,
// which makeLossy gives it and restore takes away, unless the loss is accepted.
func wantLossRefused(t *testing.T, c *servers.Cluster, setting string, makeLossy, restore func()) {
	t.Helper()
	url := c.URL(namespace())
	earlier := openLog(t, openStore(t, url))
	tail := put(t, earlier, 0, "durable")
	makeLossy()

	store := openStore(t, url+"&accept_loss=false")
	_, createErr := store.Open(t.Context(), "new")
	errs := []error{createErr, store.Delete(t.Context(), "log")}
	for _, seg := range []segment.Segment{earlier, openLog(t, store)} {
		_, conditionalErr := seg.Append(t.Context(), tail, nil)
		_, anyErr := seg.Append(t.Context(), segment.Any, nil)
		_, _, exchangeErr := tryExchange(t.Context(), seg, tail, "")
		errs = append(errs, conditionalErr, anyErr, exchangeErr, seg.Truncate(t.Context(), tail))
		wantLog(t, seg, "durable")
	}
	for i, err := range errs {
		if !errors.Is(err, segment.ErrRejected) || !strings.Contains(err.Error(), setting) || !strings.Contains(err.Error(), "accept_loss=true") {
			t.Errorf("with %s, write %d returns %v", setting, i, err)
		}
	}

	writeAndFollow(t, openStore(t, c.URL(namespace())+"&accept_loss=true"))
	wantRefusal(t, url+"&accept_loss=maybe", "accept_loss must be true or false")
	restore()
	put(t, earlier, tail, "durable again")
}
