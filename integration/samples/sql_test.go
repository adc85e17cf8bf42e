package samples

import (
	"database/sql"
	"os"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for sql.Open
	_ "github.com/jackc/pgx/v5/stdlib" // for sql.Open

	"github.com/syncgen/syncgen/integration/internal/servers"
)

// loadPostgres returns a URL that names no schema, as the releases' did.
func loadPostgres(t *testing.T, sample string) string {
	t.Helper()
	url := "postgres://postgres@" + servers.Postgres(t, servers.Config{}).Addrs()[0] + "/postgres?sslmode=disable"
	execFile(t, "pgx", url, sample+".sql")
	return url
}

func loadMySQL(t *testing.T, sample string) string {
	t.Helper()
	server := servers.MySQL(t, servers.Config{})
	execFile(t, "mysql", "root@tcp("+server.Addrs()[0]+")/test?multiStatements=true", sample+".sql")
	return server.URL("syncgen")
}

func execFile(t *testing.T, driver, source, path string) {
	t.Helper()
	statements, err := os.ReadFile(path)
	must(t, err)
	db, err := sql.Open(driver, source)
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), string(statements))
	must(t, err)
}
