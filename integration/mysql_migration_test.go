package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// loadFirstLayout makes a store of layout 1 whose log holds "b" and "c", and returns its tail.
func loadFirstLayout(t *testing.T, c *servers.Cluster, prefix string) segment.Position {
	t.Helper()
	script, err := os.ReadFile("testdata/mysql_layout1.sql")
	must(t, err)
	newMySQLClient(t, c, "multiStatements=true").exec(t, strings.ReplaceAll(string(script), "syncgen_", prefix+"_"))
	return 3000
}

func mysqlMigration(t *testing.T, c *servers.Cluster, db mysqlClient) {
	tail := loadFirstLayout(t, c, "old")
	for _, host := range []string{"localhost", "127.0.0.1"} {
		db.exec(t, fmt.Sprintf("CREATE USER app@'%s'", host), fmt.Sprintf("GRANT SELECT, INSERT, UPDATE, DELETE, EXECUTE ON test.* TO app@'%s'", host))
	}
	unprivileged := strings.Replace(c.URL("old"), "root@", "app@", 1)
	wantRefusal(t, unprivileged, "needs ALTER and CREATE ROUTINE")

	inParallel(t, 6, 6, func(int) error {
		store, err := backends.Open(t.Context(), c.URL("old"))
		if err != nil {
			return err
		}
		return store.Close()
	})
	db.want(t, "SELECT GROUP_CONCAT(version) FROM old_format", "2")
	db.want(t, "SELECT GROUP_CONCAT(routine_name) FROM information_schema.routines WHERE routine_name LIKE 'old%'", "old_append2")
	seg := openLog(t, openStore(t, unprivileged))
	put(t, seg, tail, "d")
	wantLog(t, seg, "b", "c", "d")
	wantGapNoticed(t, c, "old")

	// This is how a process that has not been upgraded would add a record.
	if _, err := db.ExecContext(t.Context(), "INSERT INTO old_records (log, position, data) VALUES (7, 1, '')"); err == nil {
		t.Error("a record without a link was stored")
	}

	tail = loadFirstLayout(t, c, "interrupted")
	db.exec(t, "ALTER TABLE interrupted_records ADD previous BIGINT NOT NULL")
	seg = openLog(t, openStore(t, c.URL("interrupted")))
	put(t, seg, tail, "d")
	wantLog(t, seg, "b", "c", "d")
}
