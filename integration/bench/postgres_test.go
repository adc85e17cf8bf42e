package bench

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/postgres"
	"github.com/syncgen/syncgen/runtime/segment"
)

type postgresClient struct {
	addr string
	via  link
	closers
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

func connectPostgres(_ context.Context, addr string, via link) client {
	return &postgresClient{addr: addr, via: via}
}

func (c *postgresClient) pool(ctx context.Context, size int) *pgxpool.Pool {
	config := must(pgxpool.ParseConfig(fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable&pool_max_conns=%d", c.addr, size)))
	config.ConnConfig.DialFunc = c.via.dial
	pool := must(pgxpool.NewWithConfig(ctx, config))
	keep(&c.closers, closerFunc(pool.Close))
	return pool
}

// store has a pool so small that 32 processes fit the server's default limit.
func (c *postgresClient) store(ctx context.Context) segment.Store {
	return keep(&c.closers, must(postgres.New(ctx, c.pool(ctx, 2))))
}

func (c *postgresClient) prepare(ctx context.Context, w work) {
	must(c.pool(ctx, 1).Exec(ctx, map[work]string{
		increment: `CREATE TABLE counter (id int PRIMARY KEY, n bigint); INSERT INTO counter VALUES (1, 0)`,
		put: fmt.Sprintf(`CREATE TABLE kv (k text PRIMARY KEY, v text) WITH (fillfactor = 70);
			INSERT INTO kv SELECT 'key-' || lpad(i::text, 8, '0'), '%s' FROM generate_series(0, %d) i; ANALYZE kv`, value, keyCount-1),
		transfer: fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, balance bigint) WITH (fillfactor = 70);
			INSERT INTO accounts SELECT i, %d FROM generate_series(0, %d) i`, startingBalance, accounts-1),
		bare: `CREATE TABLE head (id int PRIMARY KEY, tail bigint); INSERT INTO head VALUES (1, 0);
			CREATE TABLE log (position bigint PRIMARY KEY, data bytea)`,
	}[w]))
}

func (c *postgresClient) idioms(ctx context.Context, w work) (idioms []idiom) {
	for _, size := range c.via.poolSizes() {
		idioms = append(idioms, postgresIdioms(c.pool(ctx, size), w)...)
	}
	return idioms
}

// Both rows are locked in order, so that transfers cannot deadlock.
const (
	lockAccounts = `SELECT id, balance FROM accounts WHERE id IN ($1, $2) ORDER BY id FOR UPDATE`
	moveMoney    = `UPDATE accounts SET balance = balance + CASE id WHEN $1 THEN -$3::bigint ELSE $3 END WHERE id IN ($1, $2)`
)

func postgresIdioms(pool *pgxpool.Pool, w work) []idiom {
	var tail int64
	return map[work][]idiom{
		increment: {{do: func(ctx context.Context, _ int) error {
			return pool.QueryRow(ctx, `UPDATE counter SET n = n + 1 WHERE id = 1 RETURNING n`).Scan(new(int64))
		}}},
		put: {{do: func(ctx context.Context, n int) error {
			_, err := pool.Exec(ctx, `INSERT INTO kv VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v`, pick(keys, n), value)
			return err
		}}},
		transfer: {{do: func(ctx context.Context, _ int) error {
			from, to, amount := randomTransfer()
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				var balance int64
				err := tx.QueryRow(ctx, `WITH locked AS MATERIALIZED (`+lockAccounts+`) SELECT sum(balance) FROM locked WHERE id = $1`, from, to).Scan(&balance)
				if err == nil && balance >= amount {
					_, err = tx.Exec(ctx, moveMoney, from, to, amount)
				}
				return err
			})
		}}, {name: "one statement", do: func(ctx context.Context, _ int) error {
			from, to, amount := randomTransfer()
			_, err := pool.Exec(ctx, `WITH locked AS MATERIALIZED (`+lockAccounts+`) `+moveMoney+
				` AND (SELECT sum(balance) FROM locked WHERE id = $1) >= $3`, from, to, amount)
			return err
		}}},
		bare: {{do: func(ctx context.Context, _ int) error {
			return pool.QueryRow(ctx, `WITH moved AS (UPDATE head SET tail = tail + 1 WHERE id = 1 AND tail = $1 RETURNING tail)
				INSERT INTO log SELECT tail, $2 FROM moved RETURNING position`, tail, record).Scan(&tail)
		}}},
	}[w]
}
