package servers

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for sql.Open
)

// MySQL starts a MariaDB server, or skips the test if none is installed. If
// SYNCGEN_MYSQLD names MySQL's mysqld, it starts that instead. Config.Settings is
// in the syntax of my.cnf. The user root needs no password, and there is a
// database named test.
func MySQL(tb testing.TB, config Config) *Cluster {
	tb.Helper()
	dir, addr := tb.TempDir(), freeAddr(tb)
	host, port, _ := net.SplitHostPort(addr)
	settings := fmt.Sprintf(`[mysqld]
datadir = %s
tmpdir = %s
bind-address = %s
port = %s
socket = socket
pid-file = pid
secure-file-priv = ""
innodb-buffer-pool-size = 64M
loose-innodb-log-file-size = 32M
loose-mysqlx = OFF
performance-schema = OFF
%s
`, filepath.Join(dir, "data"), dir, host, port, config.Settings)
	if os.Geteuid() == 0 {
		settings += "user = root\n"
	}
	if !config.Durable {
		settings += "loose-debug-no-sync\n"
	}
	file := filepath.Join(dir, "my.cnf")
	must(tb, os.WriteFile(file, []byte(settings), 0o600))
	must(tb, os.Mkdir(filepath.Join(dir, "data"), 0o700))

	program, defaults := os.Getenv("SYNCGEN_MYSQLD"), "--defaults-file="+file
	install := []string{program, defaults, "--initialize-insecure"}
	if program == "" {
		program = mariadbProgram(tb, "mariadbd")
		install = []string{mariadbProgram(tb, "mariadb-install-db"), defaults, "--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	run(tb, dir, install...)

	n := &node{addr: addr, dir: dir, argv: untilEOF("KILL", stallable(tb, config, dir, program, defaults)...), ready: "ready for connections"}
	c := (&Cluster{tb: tb, nodes: []*node{n}, url: "mysql://root@%s/test?tls=false&prefix=%s"}).start()
	db, err := sql.Open("mysql", "root@tcp("+addr+")/")
	must(tb, err)
	defer db.Close()
	_, err = db.ExecContext(tb.Context(), "CREATE DATABASE test")
	must(tb, err)
	return c
}

func mariadbProgram(tb testing.TB, name string) string {
	tb.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if program, err := exec.LookPath(candidate); err == nil {
			return program
		}
	}
	missing(tb, "MariaDB", "mariadb-server", "mariadb", "SYNCGEN_REQUIRE_MYSQL")
	return ""
}
