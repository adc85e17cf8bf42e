package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/postgres"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A sqlClient is a pool of one connection, for looking behind a store's back.
type sqlClient struct{ *pgxpool.Pool }

func newSQLClient(t *testing.T, c *servers.Cluster) sqlClient {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), "postgres://postgres@"+c.Addrs()[0]+"?pool_max_conns=1")
	must(t, err)
	t.Cleanup(pool.Close)
	return sqlClient{pool}
}

func (db sqlClient) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := db.Exec(t.Context(), sql)
	must(t, err)
}

// check compares a query's one value with want.
func (db sqlClient) check(t *testing.T, sql, want string) error {
	t.Helper()
	var got string
	must(t, db.QueryRow(t.Context(), "SELECT ("+sql+")::text").Scan(&got))
	if got != want {
		return fmt.Errorf("%s gives %s, want %s", sql, got, want)
	}
	return nil
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	c := servers.Postgres(t, servers.Config{})
	db := newSQLClient(t, c)

	t.Run("ExchangeSuffices", func(t *testing.T) { exchangeSuffices(t, c, 4) })

	t.Run("Gap", func(t *testing.T) { wantGapNoticed(t, c, namespace()) })

	t.Run("PlansOnce", func(t *testing.T) { plansOnce(t, newSQLClient(t, c)) })

	t.Run("Layout", func(t *testing.T) {
		store := openStore(t, c.URL("layout"))
		seg := openLog(t, store)
		first := put(t, seg, 0, "a")
		second := put(t, seg, first, "b")
		must(t, seg.Truncate(t.Context(), first))
		must(t, db.check(t, `SELECT (version, digest, encode(name, 'escape'), tail, truncated, position, r.previous, encode(data, 'escape'))
			FROM layout.syncgen_format, layout.syncgen_logs JOIN layout.syncgen_records r ON log = id`,
			fmt.Sprintf("(1,%s,log,%d,%d,%[2]d,%[3]d,b)", logDigest, second, first)))

		must(t, store.Delete(t.Context(), "log"))
		must(t, db.check(t, "SELECT count(*) FROM layout.syncgen_logs FULL JOIN layout.syncgen_records ON log = id", "0"))

		db.exec(t, "UPDATE layout.syncgen_format SET version = '2'")
		wantRefusal(t, c.URL("layout"), "upgrade the program")
	})

	t.Run("OwnPool", func(t *testing.T) {
		const schema = `it's "{logs}"; --`
		store, err := postgres.New(t.Context(), db.Pool, postgres.WithSchema(schema))
		must(t, err)
		writeAndFollow(t, store) // which must not need a second pooled connection
		must(t, store.Close())
		must(t, db.check(t, "SELECT count(*) FROM "+pgx.Identifier{schema, "syncgen_records"}.Sanitize(), "1"))

		if _, err := postgres.New(t.Context(), db.Pool, postgres.WithSchema(strings.Repeat("x", 64))); err == nil {
			t.Error("New accepted a name that the server would cut short")
		}
	})

	t.Run("NotifiesOnlyFollowers", func(t *testing.T) {
		conn, err := pgx.Connect(t.Context(), "postgres://postgres@"+c.Addrs()[0])
		must(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "LISTEN syncgen")
		must(t, err)

		seg := openLog(t, openStore(t, c.URL("quiet")))
		tail := put(t, seg, 0, "unheard")
		must(t, seg.Wait(t.Context(), 0))
		eventually(t, func() error { return db.check(t, "SELECT followed_until > now() FROM quiet.syncgen_logs", "true") })
		tail = put(t, seg, tail, "heard")

		first, err := conn.WaitForNotification(within(t, patience))
		if must(t, err); !strings.HasSuffix(first.Payload, fmt.Sprint(" ", tail)) {
			t.Errorf("the first notification is %q, want the one for %d", first.Payload, tail)
		}
	})

	t.Run("ReadOnlyRole", func(t *testing.T) {
		writer := openLog(t, openStore(t, c.URL("guarded")))
		db.exec(t, `CREATE ROLE reader LOGIN PASSWORD 'p/`+password+`';
			GRANT USAGE ON SCHEMA guarded TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA guarded TO reader`)
		as := func(password string) string {
			return strings.Replace(c.URL("guarded"), "postgres@", "reader:"+password+"@", 1)
		}
		wantRefusal(t, as(password), "password authentication failed")

		reader := openLog(t, openStore(t, as("p%2F"+password)))
		_, err := reader.Append(t.Context(), 0, nil)
		wantError(t, "Append", err, segment.ErrRejected)
		woken := make(chan error, 1)
		go func() { woken <- reader.Wait(t.Context(), 0) }()
		time.Sleep(50 * time.Millisecond)                       // most likely it is now waiting
		_, _, err = tryExchange(t.Context(), writer, 0, "news") // which a reader has to flush
		must(t, err)
		must(t, <-woken)
		wantLog(t, reader, "news")
	})

	t.Run("DroppedTables", func(t *testing.T) {
		old := openLog(t, openStore(t, c.URL("dropped")))
		db.exec(t, "DROP SCHEMA dropped CASCADE")
		_, err := old.Tail(t.Context())
		wantError(t, "Tail", err, segment.ErrGone)
		wantFenced(t, old, openLog(t, openStore(t, c.URL("dropped"))))
	})
}

// plansOnce checks that the server keeps the plan of each frequent statement, on
// tables whose statistics make some arguments look much cheaper than others.
func plansOnce(t *testing.T, db sqlClient) {
	store, err := postgres.New(t.Context(), db.Pool, postgres.WithSchema("used"))
	must(t, err)
	defer store.Close()
	seg := openLog(t, store)
	db.exec(t, `INSERT INTO used.syncgen_logs (id, digest, name) SELECT n, n, '' FROM generate_series(1, 3) n;
		INSERT INTO used.syncgen_records SELECT id, n, repeat('x', 100)::bytea FROM used.syncgen_logs, generate_series(1, 10000) n;
		UPDATE used.syncgen_logs SET tail = 10000; ANALYZE used.syncgen_logs, used.syncgen_records`)
	tail := segment.Position(10000)
	for range 30 {
		tail, _ = exchange(t, seg, tail-1, "a")
		put(t, seg, tail, "b")
		tail = put(t, seg, segment.Any, "c")
		_, err := read(t.Context(), seg, tail-1)
		must(t, err)
		_, err = seg.Tail(t.Context())
		must(t, err)
	}
	// The server makes five plans for the arguments given before it considers a general one.
	must(t, db.check(t, "SELECT coalesce(string_agg(statement, ';'), '') FROM pg_prepared_statements WHERE custom_plans > 5", ""))
}
