package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/backends/postgres"
	"github.com/syncgen/syncgen/integration/internal/servers"
)

// loadUnlinked makes a store without the column previous, whose log holds "b" and "c".
func loadUnlinked(t *testing.T, db sqlClient, schema string) {
	t.Helper()
	script, err := os.ReadFile("testdata/postgres_unlinked.sql")
	must(t, err)
	db.exec(t, fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; SET LOCAL search_path = %[1]s; %s", schema, script))
}

// TestPostgresAmongOthers shares a server with other roles and programs. It reads
// the default logger, so nothing in it runs in parallel.
func TestPostgresAmongOthers(t *testing.T) {
	c := servers.Postgres(t, servers.Config{Settings: "wal_level = logical"})
	db := newSQLClient(t, c)
	db.exec(t, "CREATE ROLE plain LOGIN PASSWORD 'p'; GRANT pg_read_all_data, pg_write_all_data TO plain")
	asPlain := func(url string) string { return strings.Replace(url, "postgres@", "plain:p@", 1) }

	t.Run("Migration", func(t *testing.T) {
		loadUnlinked(t, db, "old")
		want := []string{"b", "c"}
		use := func(url, warning string) {
			t.Helper()
			said := warnings(func() {
				seg := openLog(t, openStore(t, url))
				want = append(want, namespace())
				exchange(t, seg, 0, want[len(want)-1])
				wantLog(t, seg, want...)
			})
			if !strings.Contains(said, warning) || warning == "" && said != "" {
				t.Errorf("the store logs %q, want %q", said, warning)
			}
		}
		use(asPlain(c.URL("old")), "does not own")
		backup, err := db.Begin(t.Context())
		must(t, err)
		_, err = backup.Exec(t.Context(), "LOCK old.syncgen_records IN ACCESS SHARE MODE") // as pg_dump does
		must(t, err)
		use(c.URL("old"), "lock timeout")
		must(t, backup.Rollback(t.Context()))
		use(c.URL("old"), "")
		use(asPlain(c.URL("old")), "")
		wantGapNoticed(t, c, "old")
	})

	t.Run("Supabase", func(t *testing.T) {
		db.exec(t, `CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE service_role; CREATE SCHEMA fresh; CREATE SCHEMA exposed;
			ALTER DEFAULT PRIVILEGES IN SCHEMA fresh, exposed GRANT ALL ON TABLES TO anon, authenticated, service_role;
			CREATE TABLE exposed.theirs ()`)
		loadUnlinked(t, db, "exposed")
		if said := warnings(func() { openStore(t, asPlain(c.URL("exposed"))) }); !strings.Contains(said, "rights of anon, authenticated") {
			t.Errorf("a role that cannot revoke logs %q", said)
		}
		for _, schema := range []string{"fresh", "exposed"} {
			openStore(t, c.URL(schema))
			must(t, db.check(t, `SELECT string_agg(DISTINCT grantee, ' ') FROM information_schema.table_privileges
				WHERE table_name LIKE 'syncgen%' AND table_schema = '`+schema+`'`, "postgres service_role"))
		}
		must(t, db.check(t, "has_table_privilege('anon', 'exposed.theirs', 'SELECT')", "true"))
	})

	t.Run("ChangeDataCapture", func(t *testing.T) {
		db.exec(t, "SELECT pg_create_logical_replication_slot('capture', 'test_decoding')")
		writer, reader := openLog(t, openStore(t, c.URL("captured"))), openLog(t, openStore(t, c.URL("captured")))
		exchange(t, writer, 0, "a")
		wantLog(t, reader, "a")
		must(t, db.check(t, `SELECT (count(*) FILTER (WHERE data LIKE 'message%'), count(*) FILTER (WHERE data LIKE '%syncgen_records: INSERT%'))
			FROM pg_logical_slot_get_changes('capture', NULL, NULL)`, "(0,1)"))
	})

	// A function that hides the built-in one stands in for the other server.
	t.Run("CockroachDB", func(t *testing.T) {
		db.exec(t, `CREATE SCHEMA roach; CREATE FUNCTION roach.version() RETURNS text LANGUAGE sql AS $$ SELECT 'CockroachDB CCL v24.1.0' $$`)
		wantRefusal(t, c.URL("roach")+"&search_path=roach,pg_catalog", "CockroachDB is not supported")
	})

	t.Run("FsyncOff", func(t *testing.T) {
		setFsync := func(value string) {
			db.exec(t, "ALTER SYSTEM SET fsync = "+value)
			db.exec(t, "SELECT pg_reload_conf()")
			// The server signals its sessions before it starts another.
			eventually(t, func() error { db.Reset(); return db.check(t, "current_setting('fsync')", value) })
		}
		wantLossRefused(t, c, "fsync=off", func() { setFsync("off") }, func() { setFsync("on") })
		setFsync("off")
		defer setFsync("on")
		store, err := postgres.New(t.Context(), db.Pool, postgres.WithSchema("lossy"), postgres.AcceptLoss())
		must(t, err)
		defer store.Close()
		writeAndFollow(t, store)
	})
}
