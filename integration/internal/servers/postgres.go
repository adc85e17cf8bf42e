package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Postgres starts a PostgreSQL server, or skips the test if none is installed.
// Config.Settings is in the syntax of postgresql.conf. The user postgres needs
// no password, and every other user does.
func Postgres(tb testing.TB, config Config) *Cluster {
	tb.Helper()
	bin, dir := postgresBin(tb), sharedDir(tb)
	runAsPostgres(tb, dir, filepath.Join(bin, "initdb"), "-D", "data", "-U", "postgres", "--no-sync", "--no-locale", "-E", "UTF8")
	hba := "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	must(tb, os.WriteFile(filepath.Join(dir, "data", "pg_hba.conf"), []byte(hba), 0o600))
	return startPostgres(tb, dir, config)
}

// Standby starts a standby that is a copy of primary as it is now, and that
// receives nothing more unless config sets primary_conninfo. It takes writes after
// SELECT pg_promote().
func Standby(tb testing.TB, primary *Cluster, config Config) *Cluster {
	tb.Helper()
	bin, dir := postgresBin(tb), sharedDir(tb)
	runAsPostgres(tb, dir, filepath.Join(bin, "pg_basebackup"), "-D", "data", "--no-sync", "--checkpoint=fast",
		"-d", "postgres://postgres@"+primary.Addrs()[0])
	runAsPostgres(tb, dir, "touch", "data/standby.signal")
	return startPostgres(tb, dir, config)
}

const requirePostgres = "SYNCGEN_REQUIRE_POSTGRES"

const postgresURL = "postgres://postgres@%s/postgres?sslmode=disable&schema=%s"

func startPostgres(tb testing.TB, dir string, config Config) *Cluster {
	tb.Helper()
	addr := freeAddr(tb)
	host, port, _ := net.SplitHostPort(addr)
	settings := fmt.Sprintf("listen_addresses = '%s'\nport = %s\nunix_socket_directories = ''\nmax_prepared_transactions = 100\n%s\n",
		host, port, config.Settings)
	must(tb, os.WriteFile(filepath.Join(dir, "data", "postgresql.conf"), []byte(settings), 0o600))

	server := stallable(tb, config, dir, filepath.Join(postgresBin(tb), "postgres"), "-D", "data")

	// SIGQUIT stops every process of the server at once, with no checkpoint.
	argv := unprivileged(untilEOF("QUIT", server...)...)
	n := &node{addr: addr, dir: dir, argv: argv, ready: "database system is ready to accept"}
	return (&Cluster{tb: tb, nodes: []*node{n}, url: postgresURL}).start()
}

// PgBouncer starts a pooler in transaction mode in front of a PostgreSQL
// server, or skips the test if none is installed.
func PgBouncer(tb testing.TB, server *Cluster) *Cluster {
	tb.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		missing(tb, "PgBouncer", "pgbouncer", "pgbouncer", requirePostgres)
	}
	dir, addr := sharedDir(tb), freeAddr(tb)
	host, port, _ := net.SplitHostPort(addr)
	_, serverPort, _ := net.SplitHostPort(server.Addrs()[0])
	config := fmt.Sprintf(`[databases]
postgres = host=%[1]s port=%[2]s user=postgres
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`, host, serverPort, port)
	must(tb, os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o644)) // another user reads it
	n := &node{addr: addr, dir: dir, argv: unprivileged(untilEOF("KILL", program, "config")...), ready: "process up"}
	return (&Cluster{tb: tb, nodes: []*node{n}, url: postgresURL}).start()
}

// postgresBin returns the folder of the server's programs.
func postgresBin(tb testing.TB) string {
	tb.Helper()
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if out, err := exec.CommandContext(tb.Context(), "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is valid
	slices.Reverse(debian)
	for _, dir := range append(dirs, debian...) {
		if program, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres")); err == nil {
			return filepath.Dir(program)
		}
	}
	missing(tb, "PostgreSQL", "postgresql", "postgresql", requirePostgres)
	return ""
}

// sharedDir returns a folder that the server's user owns, which one under
// TempDir's private parent could not be.
func sharedDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "syncgen-postgres-") //nolint:usetesting // see above
	must(tb, err)
	tb.Cleanup(func() { must(tb, os.RemoveAll(dir)) })
	if os.Geteuid() == 0 {
		must(tb, exec.CommandContext(tb.Context(), "chown", "postgres", dir).Run())
	}
	return dir
}

// unprivileged wraps a command, as PostgreSQL refuses to run as root.
func unprivileged(argv ...string) []string {
	if os.Geteuid() == 0 {
		return append([]string{"runuser", "-u", "postgres", "--"}, argv...)
	}
	return argv
}

func runAsPostgres(tb testing.TB, dir string, argv ...string) {
	tb.Helper()
	run(tb, dir, unprivileged(argv...)...)
}
