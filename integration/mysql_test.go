package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/mysql"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A mysqlClient is a pool of one connection, for looking behind a store's back.
type mysqlClient struct{ *sql.DB }

func newMySQLClient(t *testing.T, c *servers.Cluster, params string) mysqlClient {
	t.Helper()
	db, err := sql.Open("mysql", "root@tcp("+c.Addrs()[0]+")/test?"+params)
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, db.Close()) })
	return mysqlClient{db}
}

func (db mysqlClient) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		must(t, err)
	}
}

// want compares a query's one value with want.
func (db mysqlClient) want(t *testing.T, query, want string) {
	t.Helper()
	var got string
	if must(t, db.QueryRowContext(t.Context(), query).Scan(&got)); got != want {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func (db mysqlClient) isMariaDB(t *testing.T) (is bool) {
	t.Helper()
	must(t, db.QueryRowContext(t.Context(), "SELECT @@version LIKE '%MariaDB%'").Scan(&is))
	return is
}

// TestMySQL changes the server's settings, so its parts do not run in parallel.
func TestMySQL(t *testing.T) {
	t.Parallel()
	c := servers.MySQL(t, servers.Config{})
	t.Run("ExchangeSuffices", func(t *testing.T) { exchangeSuffices(t, c, 4) })
	t.Run("Gap", func(t *testing.T) { wantGapNoticed(t, c, namespace()) })
	for name, test := range map[string]func(*testing.T, *servers.Cluster, mysqlClient){
		"Layout": mysqlLayout, "OwnPool": mysqlOwnPool, "Settings": mysqlSettings, "Privileges": mysqlPrivileges,
		"PastedURLs": mysqlPastedURLs, "ReadOnly": mysqlReadOnly, "Restored": mysqlRestored, "Locks": mysqlLocks, "ReadCost": mysqlReadCost,
		"Migration": mysqlMigration, "BackupLock": mysqlBackupLock, "BlockedLog": mysqlBlockedLog, "Lookalikes": mysqlLookalikes,
	} {
		t.Run(name, func(t *testing.T) { test(t, c, newMySQLClient(t, c, "")) })
	}
}

func mysqlLayout(t *testing.T, c *servers.Cluster, db mysqlClient) {
	store := openStore(t, c.URL("layout"))
	seg := openLog(t, store)
	first := put(t, seg, 0, "a")
	second := put(t, seg, first, "b")
	must(t, seg.Truncate(t.Context(), first))
	db.want(t, `SELECT GROUP_CONCAT(CONCAT_WS(',', version, digest, name, tail, truncated, position, previous, data))
		FROM layout_format, layout_logs JOIN layout_records ON log = id`,
		fmt.Sprintf("2,%s,log,%d,%d,%[2]d,%[3]d,b", logDigest, second, first))

	// A deletion also finishes one that was interrupted.
	db.exec(t, "INSERT INTO layout_logs (id, name) VALUES (7, 'half')", "INSERT INTO layout_records VALUES (7, 1, '', 0)")
	must(t, store.Delete(t.Context(), "log"))
	db.want(t, "SELECT (SELECT COUNT(*) FROM layout_logs) + (SELECT COUNT(*) FROM layout_records)", "0")

	db.exec(t, "UPDATE layout_format SET version = '3'")
	wantRefusal(t, c.URL("layout"), "upgrade the program")
}

// mysqlOwnPool uses pools whose settings could change what a statement means.
func mysqlOwnPool(t *testing.T, c *servers.Cluster, _ mysqlClient) {
	awkward := strings.Repeat("\x00\xff'\\ %d?", 10_000) // and longer than a BLOB
	for _, params := range []string{
		"", "sql_mode=%27%27&charset=latin1&clientFoundRows=true", "sql_mode=%27ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL%27",
		"interpolateParams=true&multiStatements=true&parseTime=true&columnsWithAlias=true&sql_safe_updates=1",
	} {
		db := newMySQLClient(t, c, params)
		db.exec(t, "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE")
		store, err := mysql.New(t.Context(), db.DB, mysql.WithPrefix(namespace()))
		must(t, err)
		writeAndFollow(t, store) // which must not need a second connection
		seg := openLog(t, store)
		tail, err := seg.Tail(t.Context())
		must(t, err)
		if _, records, err := tryExchange(t.Context(), seg, tail, awkward); err != nil || len(records) != 1 || string(records[0].Data) != awkward {
			t.Errorf("with %q, Exchange gives %d records and error %v", params, len(records), err)
		}
		must(t, seg.Truncate(t.Context(), tail))
		wantLog(t, seg, awkward)
		must(t, store.Delete(t.Context(), "log"))
		must(t, store.Close())
		db.want(t, "SELECT 'still open'", "still open")
	}
	for setting, reason := range map[string]string{"autocommit = 0": "autocommit", "SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED": "isolation"} {
		db := newMySQLClient(t, c, "")
		db.exec(t, "SET "+setting)
		if _, err := mysql.New(t.Context(), db.DB); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("with %s, New gives %v", setting, err)
		}
	}
}

func mysqlSettings(t *testing.T, c *servers.Cluster, db mysqlClient) {
	db.exec(t, "SET GLOBAL max_allowed_packet = 65536, GLOBAL autocommit = 0")
	defer db.exec(t, "SET GLOBAL max_allowed_packet = 16777216, GLOBAL autocommit = 1")
	seg := openLog(t, openStore(t, c.URL("settings")))
	largest := strings.Repeat("x", seg.MaxRecordSize())
	put(t, seg, 0, largest)
	wantLog(t, seg, largest)

	db.exec(t, "ALTER TABLE settings_logs ENGINE = MyISAM")
	wantRefusal(t, c.URL("settings"), "InnoDB")
}

func mysqlPrivileges(t *testing.T, c *servers.Cluster, db mysqlClient) {
	as := func(user, url string) string { return strings.Replace(url, "root@", user+"@", 1) }
	for user, rights := range map[string]string{
		"reader": "SELECT", "writer": "SELECT, INSERT, UPDATE, DELETE, EXECUTE", "founder": "SELECT, INSERT, UPDATE, DELETE, EXECUTE, CREATE, CREATE ROUTINE",
	} {
		for _, host := range []string{"localhost", "127.0.0.1"} {
			db.exec(t, fmt.Sprintf("CREATE USER %s@'%s' IDENTIFIED BY 'p/%s'", user, host, password), fmt.Sprintf("GRANT %s ON test.* TO %s@'%s'", rights, user, host))
		}
	}
	url, secret := c.URL("guarded"), ":p%2F"+password
	wantRefusal(t, as("reader:"+password, url), "Access denied")
	wantRefusal(t, as("writer"+secret, url), "needs CREATE and CREATE ROUTINE")
	openLog(t, openStore(t, as("founder"+secret, url)))
	db.exec(t, "DROP USER founder@localhost, founder@'127.0.0.1'") // the procedure must outlive its definer

	store := openStore(t, as("writer"+secret, url))
	writeAndFollow(t, store)
	reader := openLog(t, openStore(t, as("reader"+secret, url)))
	wantLog(t, reader, "news")
	_, err := reader.Append(t.Context(), segment.Any, nil)
	wantError(t, "Append", err, segment.ErrRejected)
	must(t, store.Delete(t.Context(), "log"))
}

func mysqlPastedURLs(t *testing.T, c *servers.Cluster, db mysqlClient) {
	var socket string
	must(t, db.QueryRowContext(t.Context(), "SELECT IF(@@socket LIKE '/%', @@socket, CONCAT(@@datadir, @@socket))").Scan(&socket))
	addr := c.Addrs()[0]
	put(t, openLog(t, openStore(t, "mysql://root@"+addr+"/test")), 0, "same")
	for _, url := range []string{
		"mariadb://root:@" + addr + "/test/\n",
		"mysql://root@tcp(" + addr + ")/test?parseTime=true&charset=utf8mb4&loc=Local&timeout=30s",
		"mysql+pymysql://root@" + addr + "/test?ssl-mode=DISABLED",
		"mysql2://root@" + addr + "/test?reconnect=true&pool=5&connection_limit=1",
		"jdbc:mysql://" + addr + "/test?user=root&password=&useSSL=false&serverTimezone=UTC&allowPublicKeyRetrieval=true",
		"mysql://root@/test?socket=" + socket,
	} {
		wantLog(t, openLog(t, openStore(t, url)), "same")
	}
	wantRefusal(t, "mysql://root@"+addr+"/absent", "absent")
	wantRefusal(t, "mysql://root@"+addr+"/test?prefx=1", "prefx")

	// MariaDB has no certificate here, and MySQL one that nobody has signed.
	wantRefusal(t, "mysql://root@"+addr+"/test?ssl-mode=VERIFY_IDENTITY", "mysql: ")
}

// mysqlReadOnly demotes the server, as a failover does. Root could still write.
func mysqlReadOnly(t *testing.T, c *servers.Cluster, db mysqlClient) {
	seg := openLog(t, openStore(t, c.URL("demoted")))
	tail := put(t, seg, 0, "a")
	db.exec(t, "SET GLOBAL read_only = 1")
	defer db.exec(t, "SET GLOBAL read_only = 0")

	wantRefusal(t, c.URL("demoted"), "connect to the primary")
	_, err := seg.Append(t.Context(), tail, nil)
	wantError(t, "Append", err, segment.ErrRejected)
	_, tailErr := seg.Tail(t.Context())
	_, pollErr := seg.(segment.Poller).PollTail(t.Context())
	for _, err := range []error{tailErr, pollErr} {
		if err == nil || segment.Definite(err) || errors.Is(err, segment.ErrCorrupt) {
			t.Errorf("reading the tail of a replica returned %v, want a passing error", err)
		}
	}
	db.exec(t, "SET GLOBAL read_only = 0")
	put(t, seg, tail, "b")
}

func mysqlRestored(t *testing.T, c *servers.Cluster, db mysqlClient) {
	url := c.URL("restored")
	old, witness := openLog(t, openStore(t, url)), openLog(t, openStore(t, url))
	db.exec(t, "DROP PROCEDURE restored_append2") // which a dump leaves out
	kept := put(t, old, 0, "kept")

	// A loss is noticed even once the tail has passed the record that was lost.
	lost := put(t, witness, kept, "lost")
	db.exec(t, fmt.Sprint("DELETE FROM restored_records WHERE position = ", lost), fmt.Sprint("UPDATE restored_logs SET tail = ", kept))
	put(t, old, kept, string(make([]byte, 1000)))
	_, _, err := tryExchange(t.Context(), witness, lost, "built on what was lost")
	wantError(t, "Exchange", err, segment.ErrCorrupt)

	db.exec(t, "DROP TABLE restored_logs, restored_records, restored_format")
	_, err = old.Tail(t.Context())
	wantError(t, "Tail", err, segment.ErrGone)
	wantFenced(t, old, openLog(t, openStore(t, url)))
}

func mysqlLocks(t *testing.T, c *servers.Cluster, db mysqlClient) {
	// A writer that has stalled in its append holds up nobody.
	d := newDetour(t, c)
	result := d.land(t, 0, "stalled")
	tail := put(t, d.direct, segment.Any, "next")
	d.proxy.Mend()
	must(t, <-result)

	// A reader waits for a commit that is visible but has not returned.
	var lock string
	must(t, db.QueryRowContext(t.Context(), fmt.Sprintf("SELECT CONCAT('syncgen ', id, ' ', tail) FROM %s_logs", d.space)).Scan(&lock))
	db.want(t, "SELECT GET_LOCK('"+lock+"', 0)", "1")
	if got, err := read(within(t, 200*time.Millisecond), d.far, 0); err == nil || got != nil {
		t.Errorf("during a commit, Read gives %q, %v", got, err)
	}
	time.AfterFunc(50*time.Millisecond, func() { db.want(t, "SELECT RELEASE_LOCK('"+lock+"')", "1") })
	if got, err := d.far.Tail(t.Context()); got != tail || err != nil {
		t.Errorf("Tail = %d, %v; want %d", got, err, tail)
	}

	// An append that is killed half way leaves nothing behind.
	db.exec(t, "BEGIN", fmt.Sprintf("SELECT * FROM %s_records WHERE position > %d FOR UPDATE", d.space, tail))
	killed := make(chan error, 1)
	go func() { _, err := d.direct.Append(t.Context(), tail, []byte("killed")); killed <- err }()
	var session int
	eventually(t, func() error {
		return db.QueryRowContext(t.Context(), "SELECT id FROM information_schema.processlist WHERE LOWER(state) = 'update'").Scan(&session)
	})
	db.exec(t, fmt.Sprint("KILL QUERY ", session))
	wantDoubt(t, <-killed)
	db.exec(t, "ROLLBACK")
	put(t, d.far, tail, "last")
	wantLog(t, d.direct, "stalled", "next", "last")
}

// mysqlReadCost counts the rows that the server visits for the end of a long log.
func mysqlReadCost(t *testing.T, _ *servers.Cluster, db mysqlClient) {
	store, err := mysql.New(t.Context(), db.DB, mysql.WithPrefix("long"))
	must(t, err)
	defer store.Close()
	seg := openLog(t, store)
	db.exec(t, "INSERT INTO long_records SELECT id, 1, '', 0 FROM long_logs")
	for i := range 13 {
		db.exec(t, fmt.Sprintf("INSERT INTO long_records SELECT log, position + %d, '', previous + %[1]d FROM long_records", 1<<i))
	}
	db.exec(t, "UPDATE long_logs SET tail = 8192 WHERE id >= 0", "FLUSH STATUS")

	tail, err := seg.Tail(t.Context())
	must(t, err)
	got, err := read(t.Context(), seg, tail-1)
	must(t, err)
	_, records, err := tryExchange(t.Context(), seg, tail, "new")
	if must(t, err); len(got) != 1 || len(records) != 1 {
		t.Errorf("Read gives %d records and Exchange %d", len(got), len(records))
	}
	var visited int
	for _, way := range []string{"next", "prev", "rnd_next"} {
		var n int
		must(t, db.QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Handler_read_"+way+"'").Scan(new(string), &n))
		visited += n
	}
	if visited > 1000 {
		t.Errorf("the server has visited %d rows", visited)
	}
}
