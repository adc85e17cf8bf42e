package integration

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// warnings returns what the default logger is given while f runs. A test that
// calls it must not run in parallel.
func warnings(f func()) string {
	var out bytes.Buffer
	log.SetOutput(&out)
	defer log.SetOutput(os.Stderr)
	f()
	return out.String()
}

// TestPostgresSetup opens stores in databases as people have them.
func TestPostgresSetup(t *testing.T) {
	c := servers.Postgres(t, servers.Config{})
	db, base := newSQLClient(t, c), "postgres://postgres@"+c.Addrs()[0]+"/postgres?sslmode=disable"
	as := func(user, url string) string { return strings.Replace(url, "postgres@", user+":"+password+"@", 1) }

	// wantSchema writes through a URL, and checks where the record has gone.
	wantSchema := func(t *testing.T, url, schema string, warned bool) {
		t.Helper()
		data := namespace()
		said := warnings(func() { put(t, openLog(t, openStore(t, url)), segment.Any, data) })
		must(t, db.check(t, fmt.Sprintf("SELECT count(*) FROM %s.syncgen_records WHERE data = '%s'", schema, data), "1"))
		if strings.Contains(said, "search_path") != warned {
			t.Errorf("%s logs %q", url, said)
		}
	}

	t.Run("SearchPath", func(t *testing.T) {
		db.exec(t, `CREATE SCHEMA staging; CREATE ROLE tenant LOGIN PASSWORD '`+password+`'; CREATE SCHEMA AUTHORIZATION tenant`)
		wantSchema(t, base+"&search_path=absent,public", "absent", false)
		wantSchema(t, base, "public", false)
		wantSchema(t, base+"&search_path=staging", "staging", false)
		wantSchema(t, base+"&options=-csearch_path%3DProd", "prod", false)
		wantSchema(t, base+"&currentSchema=jdbc", "jdbc", false)
		wantSchema(t, base+"&search_path="+url.PathEscape(`pg_catalog, "A, ""b"""`), `"A, ""b"""`, false)
		wantSchema(t, base+"&search_path=later,staging", "staging", true)
		wantSchema(t, base+"&search_path=staging&schema=named", "named", false)
		wantSchema(t, base+"&search_path=named", "named", false)
		wantSchema(t, as("tenant", base+"&search_path=$user"), "tenant", false)
		wantSchema(t, as("tenant", base), "tenant", false)
		wantRefusal(t, base+"&search_path=%22%22", "search_path is empty")

		// The first release made the same tables, with no comment, whatever the path.
		db.exec(t, "COMMENT ON TABLE public.syncgen_format IS NULL")
		wantSchema(t, base, "public", false)
		wantSchema(t, base+"&search_path=fresh", "public", true)
		wantSchema(t, base+"&search_path=named", "public", true)
		wantSchema(t, base+"&search_path=staging", "staging", false)
	})

	t.Run("Privileges", func(t *testing.T) {
		db.exec(t, `CREATE ROLE guest LOGIN PASSWORD '`+password+`'`)
		wantRefusal(t, as("guest", c.URL("forbidden")), "grant this role CREATE, or name a schema")
		put(t, openLog(t, openStore(t, c.URL("secured"))), 0, "hidden")
		url := as("guest", c.URL("secured"))
		wantRefusal(t, url, "grant this role USAGE")

		db.exec(t, `GRANT USAGE ON SCHEMA secured TO guest; GRANT ALL ON ALL TABLES IN SCHEMA secured TO guest;
			ALTER TABLE secured.syncgen_records ENABLE ROW LEVEL SECURITY`)
		if _, err := read(t.Context(), openLog(t, openStore(t, url)), 0); err == nil || !strings.Contains(err.Error(), "row-level security") {
			t.Errorf("reading hidden rows gives %v", err)
		}
		db.exec(t, "ALTER TABLE secured.syncgen_format ENABLE ROW LEVEL SECURITY")
		wantRefusal(t, url, "row-level security")
		db.exec(t, "CREATE POLICY every ON secured.syncgen_format USING (true); CREATE POLICY every ON secured.syncgen_records USING (true)")
		seg := openLog(t, openStore(t, url))
		wantLog(t, seg, "hidden")

		db.exec(t, "ALTER ROLE guest PASSWORD 'changed'")
		db.exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'guest'")
		eventually(t, func() error {
			if _, err := seg.Append(t.Context(), segment.Any, nil); !segment.Definite(err) {
				return fmt.Errorf("an append with a stale password: %w", err)
			}
			return nil
		})
	})

	t.Run("PastedURLs", func(t *testing.T) {
		plain := c.URL("pasted")
		_, port, _ := net.SplitHostPort(c.Addrs()[0])
		put(t, openLog(t, openStore(t, plain)), 0, "same")
		for _, url := range []string{
			plain + "\r\n", ` "` + plain + `" `, "\ufeff'" + plain + "'", "jdbc:" + plain,
			strings.Replace(plain, "postgres://", "PostgreSQL+psycopg2://", 1),
			plain + "&pgbouncer=true&connection_limit=1&pool_timeout=0&supa=base-pooler.x",
			plain + "&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&gssencmode=disable&sslcompression=0",
			plain + "&application_name=a&fallback_application_name=b&ApplicationName=c",
			"postgres://postgres@db.invalid:" + port + "/postgres?schema=pasted&hostaddr=127.0.0.1",
		} {
			wantLog(t, openLog(t, openStore(t, url)), "same")
		}
		wantRefusal(t, plain+"&sslmod=require", `"sslmod"`)
	})

	// Each deleted row is made slow, so that few of them outlast the timeout.
	t.Run("StatementTimeout", func(t *testing.T) {
		store := openStore(t, c.URL("hurried")+"&statement_timeout=250")
		seg := openLog(t, store)
		db.exec(t, `UPDATE hurried.syncgen_logs SET tail = 601;
			INSERT INTO hurried.syncgen_records SELECT id, n, '' FROM hurried.syncgen_logs, generate_series(1, 601) n;
			CREATE FUNCTION hurried.dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.001); RETURN old; END';
			CREATE TRIGGER dawdle BEFORE DELETE ON hurried.syncgen_records FOR EACH ROW EXECUTE FUNCTION hurried.dawdle()`)
		eventually(t, func() error { return seg.Truncate(t.Context(), 300) })
		must(t, db.check(t, "SELECT (min(position), count(*)) FROM hurried.syncgen_records", "(301,301)"))
		eventually(t, func() error { return store.Delete(t.Context(), "log") })
		must(t, db.check(t, "SELECT count(*) FROM hurried.syncgen_records", "0"))
	})
}
