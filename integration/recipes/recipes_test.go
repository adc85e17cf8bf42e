package recipes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func project(ctx context.Context, c *counter.SharedCounter, db *sql.DB) error {
	var after uint64
	if err := db.QueryRowContext(ctx, `SELECT revision FROM totals`).Scan(&after); err != nil {
		return err
	}
	for change, err := range c.Changes(ctx, after) {
		if err != nil {
			return err
		}
		set, n := `total + $1`, int64(0)
		if change.State != nil { // a rewrite, a migration, or a call that this binary lacks
			set, n = `$1`, change.State.N
		} else if add, ok := change.Update.(counter.CounterAddUpdate); ok {
			n = add.N
		}
		_, err = db.ExecContext(ctx, `UPDATE totals SET total = `+set+`, revision = $2 WHERE revision = $3`,
			n, change.Revision, change.Revision-1)
		if err != nil {
			return err
		}
	}
	return nil
}

func increment(c *counter.SharedCounter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := runtime.WithIdempotencyKey(r.Context(), r.Header.Get("Idempotency-Key"))
		switch n, err := c.Add(ctx, 1); {
		case err == nil:
			fmt.Fprint(w, n)
		case errors.Is(err, runtime.ErrRepeated): // It was done before a deploy, and its result is lost.
			w.WriteHeader(http.StatusNoContent)
		case errors.Is(err, runtime.ErrKeyReused):
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		default: // Even after ErrOutcomeUnknown, the client may send the same request again.
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

func undo(ctx context.Context, c *counter.SharedCounter, d time.Duration) error {
	revision, err := c.RevisionAt(ctx, time.Now().Add(-d))
	if err != nil {
		return err
	}
	then, err := c.StateAt(ctx, revision)
	if err != nil {
		return err
	}
	return c.Rewrite(ctx, func(now *counter.Counter) error {
		*now = then
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, store segment.Store) *counter.SharedCounter {
	c, err := counter.OpenCounter(t.Context(), store, "c", counter.Counter{},
		runtime.Retain(time.Hour), runtime.WithCompaction(runtime.Every(5)), runtime.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func add(t *testing.T, c *counter.SharedCounter, n int64) {
	_, err := c.Add(t.Context(), n)
	must(t, err)
}

func TestThePageShowsThisCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/history.md")
	must(t, err)
	source, err := os.ReadFile("recipes_test.go")
	must(t, err)
	recipes := regexp.MustCompile("(?s)```go\n(func .*?)```").FindAllStringSubmatch(string(page), -1)
	for _, recipe := range recipes {
		if !strings.Contains(string(source), recipe[1]) {
			t.Errorf("not tested:\n%s", recipe[1])
		}
	}
	if len(recipes) != 3 {
		t.Errorf("the page has %d recipes", len(recipes))
	}
}

// Two projectors run at once, and each is stopped and started again and again.
func TestProjectionHappensOnce(t *testing.T) {
	db, err := sql.Open("pgx", "postgres://postgres@"+servers.Postgres(t, servers.Config{Nodes: 1}).Addrs()[0])
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `CREATE TABLE totals AS SELECT 0::bigint AS total, 0::bigint AS revision`)
	must(t, err)
	c := open(t, memory.New())
	for i := range int64(100) {
		if add(t, c, i); i == 40 {
			must(t, c.Rewrite(t.Context(), func(c *counter.Counter) error { c.N *= 3; return nil }))
		}
	}

	var total int64
	for revision, limit := uint64(0), time.Millisecond; revision < c.Revision(); limit += limit / 2 {
		if limit > time.Minute {
			t.Fatalf("the projection is stuck at revision %d", revision)
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		stopped := make(chan error)
		for range 2 {
			go func() { stopped <- project(ctx, c, db) }()
		}
		if err := errors.Join(<-stopped, <-stopped); ctx.Err() == nil {
			t.Fatal(err)
		}
		cancel()
		must(t, db.QueryRowContext(t.Context(), `SELECT total, revision FROM totals`).Scan(&total, &revision))
	}
	if total != c.Value() {
		t.Errorf("the table has %d, and the counter %d", total, c.Value())
	}
}

func TestRetriedRequestHappensOnce(t *testing.T) {
	store := memory.New()
	post := func(key string) string { // to another replica each time
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil), httptest.NewRecorder()
		r.Header.Set("Idempotency-Key", key)
		increment(open(t, store))(w, r)
		body, err := io.ReadAll(w.Body)
		must(t, err)
		return string(body)
	}
	if got := post("a") + post("b") + post("a") + post("") + post("") + post("b"); got != "121342" {
		t.Errorf("the answers were %s", got)
	}
}

func TestUndo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, memory.New())
		for range 30 {
			add(t, c, 1)
			time.Sleep(time.Minute + time.Second)
		}
		must(t, undo(t.Context(), c, 10*time.Minute))
		if c.Value() != 21 || c.Revision() != 31 {
			t.Errorf("%d at revision %d", c.Value(), c.Revision())
		}
	})
}
