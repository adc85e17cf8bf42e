package integration

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/syncgen/syncgen/backends/mysql"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// binaryLog is the settings of a server that logs statements for its replicas.
const binaryLog = "log-bin = binlog\nbinlog-format = STATEMENT\nsync-binlog = 1\n"

func TestMySQLRefusesLoss(t *testing.T) {
	t.Parallel()
	c := servers.MySQL(t, servers.Config{Settings: binaryLog + "server-id = 1"})
	db := newMySQLClient(t, c, "")
	for _, setting := range []string{"innodb_flush_log_at_trx_commit=0", "innodb_flush_log_at_trx_commit=2", "sync_binlog=0", "sync_binlog=100"} {
		name, _, _ := strings.Cut(setting, "=")
		wantLossRefused(t, c, setting, func() { db.exec(t, "SET GLOBAL "+setting) }, func() { db.exec(t, "SET GLOBAL "+name+" = 1") })
	}
	db.exec(t, "SET GLOBAL sync_binlog = 0")
	store, err := mysql.New(t.Context(), db.DB, mysql.AcceptLoss())
	must(t, err)
	defer store.Close()
	writeAndFollow(t, store)
}

// TestMySQLStatementReplication promotes a replica that has repeated the primary's statements.
func TestMySQLStatementReplication(t *testing.T) {
	t.Parallel()
	primary := servers.MySQL(t, servers.Config{Settings: binaryLog + "server-id = 1"})
	replica := servers.MySQL(t, servers.Config{Settings: "server-id = 2\nrelay-log = relay"})
	source, target := newMySQLClient(t, primary, ""), newMySQLClient(t, replica, "")
	host, port, _ := net.SplitHostPort(primary.Addrs()[0])
	reset, change := "RESET BINARY LOGS AND GTIDS", "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'root'"
	if source.isMariaDB(t) {
		reset, change = "RESET MASTER", "CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'root'"
	}
	source.exec(t, reset)
	target.exec(t, "SET GLOBAL read_only = 1", fmt.Sprintf(change, host, port), "START REPLICA")

	seg := openLog(t, openStore(t, primary.URL("copied")))
	dropped := put(t, seg, 0, "dropped")
	tail := put(t, seg, dropped, "\xff'\\")
	tail, _ = exchange(t, seg, tail, "exchanged")
	must(t, seg.Truncate(t.Context(), dropped))
	source.exec(t, "CREATE TABLE caught_up (n INT)")
	eventually(t, func() error {
		return target.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM caught_up").Scan(new(int))
	})

	target.exec(t, "STOP REPLICA", "SET GLOBAL read_only = 0")
	promoted := openLog(t, openStore(t, replica.URL("copied")))
	put(t, promoted, tail, "promoted")
	wantLog(t, promoted, "\xff'\\", "exchanged", "promoted")
}

// TestMySQLVerifyCA connects by a name that is not in the server's certificate.
func TestMySQLVerifyCA(t *testing.T) {
	t.Parallel()
	own, foreign := newCerts(t), newCerts(t)
	c := servers.MySQL(t, servers.Config{Settings: fmt.Sprintf("ssl-cert = %s\nssl-key = %s", own.cert, own.key)})
	url := "mysql://root@" + strings.Replace(c.Addrs()[0], "127.0.0.1", "localhost", 1) + "/test?ssl-mode="
	writeAndFollow(t, openStore(t, url+"VERIFY_CA&ssl-ca="+own.cert))
	wantRefusal(t, url+"VERIFY_CA&ssl-ca="+foreign.cert, "unknown authority")
	wantRefusal(t, url+"VERIFY_CA", "x509")
	wantRefusal(t, url+"VERIFY_IDENTITY&ssl-ca="+own.cert, "localhost")
}

// mysqlBackupLock keeps writing with short deadlines while a backup blocks all writes.
func mysqlBackupLock(t *testing.T, c *servers.Cluster, db mysqlClient) {
	pool := newMySQLClient(t, c, "")
	pool.SetMaxOpenConns(0)
	onPool, err := mysql.New(t.Context(), pool.DB, mysql.WithPrefix("backup"))
	must(t, err)
	defer onPool.Close()

	var segs []segment.Segment
	for _, store := range []segment.Store{openStore(t, c.URL("backup")), onPool} {
		for i := range 10 {
			seg, err := store.Open(t.Context(), fmt.Sprint(i))
			must(t, err)
			segs = append(segs, seg)
		}
	}
	db.exec(t, "FLUSH TABLES WITH READ LOCK")
	for range 3 {
		for _, seg := range segs {
			_, err := seg.Append(within(t, 30*time.Millisecond), segment.Any, nil)
			wantDoubt(t, err)
		}
	}
	db.want(t, "SELECT COUNT(*) <= 2 * 4 FROM information_schema.processlist WHERE state LIKE 'Waiting for%lock'", "1")
	for _, seg := range segs {
		wantLog(t, seg) // reading goes on
	}
	db.exec(t, "UNLOCK TABLES")
	for _, seg := range segs {
		put(t, seg, segment.Any, "")
	}
}

// mysqlBlockedLog checks that a log whose row is locked holds one connection, and
// holds up no other log. The server does not notice a client that leaves such a wait.
func mysqlBlockedLog(t *testing.T, c *servers.Cluster, db mysqlClient) {
	store := openStore(t, c.URL("blocked"))
	seg := openLog(t, store)
	other, err := store.Open(t.Context(), "other")
	must(t, err)
	db.exec(t, "BEGIN", "UPDATE blocked_logs SET truncated = 0 WHERE digest = '"+logDigest+"'")
	for range 20 {
		_, err := seg.Append(within(t, 30*time.Millisecond), segment.Any, nil)
		wantDoubt(t, err)
	}
	db.want(t, "SELECT COUNT(*) <= 1 FROM information_schema.processlist WHERE LOWER(state) = 'updating'", "1")
	put(t, other, 0, "")
	db.exec(t, "ROLLBACK")
	put(t, seg, segment.Any, "")
}

// mysqlLookalikes has the server stand in for others, by replacing the variables
// in which they differ.
func mysqlLookalikes(t *testing.T, c *servers.Cluster, db mysqlClient) {
	open := func(variable, standIn string) (segment.Store, error) {
		config, err := gomysql.ParseDSN("root@tcp(" + c.Addrs()[0] + ")/test")
		must(t, err)
		connector, err := gomysql.NewConnector(config)
		must(t, err)
		pool := sql.OpenDB(rewritingConnector{connector, strings.NewReplacer(variable, standIn)})
		t.Cleanup(func() { must(t, pool.Close()) })
		store, err := mysql.New(t.Context(), pool, mysql.WithPrefix(namespace()))
		if err == nil {
			t.Cleanup(func() { must(t, store.Close()) })
		}
		return store, err
	}
	for _, test := range [][3]string{
		{"@@version,", "'8.0.11-TiDB-v7.5.0',", "TiDB is not supported"},
		{"@@version,", "'8.0.30-Vitess',", "Vitess is not supported"},
		{"@@global.innodb_read_only", "1", "connect to the primary"}, // a reader of Aurora
	} {
		if _, err := open(test[0], test[1]); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("with %s for %s, New gives %v", test[1], test[0], err)
		}
	}

	// In MariaDB 12, read_only is an enumeration that starts with OFF, as this one is.
	store, err := open("@@global.read_only", "@@global.session_track_transaction_info")
	must(t, err)
	writeAndFollow(t, store)
	seg := openLog(t, store)
	db.exec(t, "SET GLOBAL session_track_transaction_info = STATE")
	defer db.exec(t, "SET GLOBAL session_track_transaction_info = OFF")
	if _, err := seg.Append(t.Context(), segment.Any, nil); !errors.Is(err, segment.ErrRejected) {
		t.Errorf("an append to a replica returns %v", err)
	}
}

// A rewritingConnector makes connections that change the text of their statements.
type rewritingConnector struct {
	driver.Connector
	*strings.Replacer
}

func (c rewritingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	return rewritingConn{conn, c.Replacer}, err
}

type rewritingConn struct {
	driver.Conn
	*strings.Replacer
}

func (c rewritingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.Conn.(driver.QueryerContext).QueryContext(ctx, c.Replace(query), args)
}

func (c rewritingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, c.Replace(query), args)
}
