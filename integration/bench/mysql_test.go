package bench

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/syncgen/syncgen/backends/mysql"
	"github.com/syncgen/syncgen/runtime/segment"
)

type mysqlClient struct {
	addr string
	via  link
	closers
}

func connectMySQL(_ context.Context, addr string, via link) client {
	return &mysqlClient{addr: addr, via: via}
}

// pool takes further parameters for the driver.
func (c *mysqlClient) pool(size int, params string) *sql.DB {
	config := must(driver.ParseDSN("root@tcp(" + c.addr + ")/test?" + params))
	config.DialFunc, config.Logger = c.via.dial, log.New(io.Discard, "", 0)
	db := keep(&c.closers, sql.OpenDB(must(driver.NewConnector(config))))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

func (c *mysqlClient) store(ctx context.Context) segment.Store {
	return keep(&c.closers, must(mysql.New(ctx, c.pool(2, ""))))
}

// peerParams let the peer send any call in one round trip.
const peerParams = "interpolateParams=true&multiStatements=true"

func (c *mysqlClient) prepare(ctx context.Context, w work) {
	rows := func(n int, row func(i int) string) string {
		all := make([]string, n)
		for i := range all {
			all[i] = row(i)
		}
		return strings.Join(all, ",")
	}
	must(c.pool(1, peerParams).ExecContext(ctx, map[work]string{
		increment: `CREATE TABLE counter (id int PRIMARY KEY, n bigint); INSERT INTO counter VALUES (1, 0)`,
		put: `CREATE TABLE kv (k varbinary(64) PRIMARY KEY, v varbinary(64)); INSERT INTO kv VALUES ` +
			rows(keyCount, func(i int) string { return fmt.Sprintf("('%s', '%s')", keys[i], value) }),
		transfer: `CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); INSERT INTO accounts VALUES ` +
			rows(accounts, func(i int) string { return fmt.Sprintf("(%d, %d)", i, startingBalance) }),
		bare: `CREATE TABLE head (id int PRIMARY KEY, tail bigint); INSERT INTO head VALUES (1, 0);
			CREATE TABLE log (position bigint PRIMARY KEY, data blob)`,
	}[w]))
}

func (c *mysqlClient) idioms(_ context.Context, w work) (idioms []idiom) {
	for _, size := range c.via.poolSizes() {
		idioms = append(idioms, idiom{do: mysqlIdiom(c.pool(size, peerParams), w)})
	}
	return idioms
}

func mysqlIdiom(db *sql.DB, w work) op {
	exec := func(ctx context.Context, query string, args ...any) error {
		_, err := db.ExecContext(ctx, query, args...)
		return err
	}
	var tail int64
	return map[work]op{
		increment: func(ctx context.Context, _ int) error {
			return exec(ctx, `UPDATE counter SET n = LAST_INSERT_ID(n + 1) WHERE id = 1`)
		},
		// Each value is new, as the server does not log a row that stays the same.
		put: func(ctx context.Context, n int) error {
			return exec(ctx, `INSERT INTO kv VALUES (?, ?) ON DUPLICATE KEY UPDATE v = VALUES(v)`, pick(keys, n), fmt.Sprintf("%032x", rand.Uint64()))
		},
		transfer: func(ctx context.Context, _ int) error {
			from, to, amount := randomTransfer()
			tx := must(db.BeginTx(ctx, nil))
			var balance int64
			check(tx.QueryRowContext(ctx, `SELECT sum(IF(id = ?, balance, 0)) FROM accounts WHERE id IN (?, ?) FOR UPDATE`, from, from, to).Scan(&balance))
			if balance >= amount {
				must(tx.ExecContext(ctx, `UPDATE accounts SET balance = balance + IF(id = ?, ?, ?) WHERE id IN (?, ?)`, from, -amount, amount, from, to))
			}
			return tx.Commit()
		},
		bare: func(ctx context.Context, _ int) error {
			tail++
			return exec(ctx, `BEGIN; UPDATE head SET tail = tail + 1 WHERE id = 1 AND tail = ?;
				INSERT INTO log SELECT ?, ? FROM DUAL WHERE ROW_COUNT() = 1; COMMIT`, tail-1, tail, record)
		},
	}[w]
}
