package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// setupLock is the advisory lock under which tables are created: "syncgen" in ASCII.
const setupLock = "32503137342809454"

// survey reports whether the server is a standby, and whether schema $1 and
// its tables exist. It reads the catalogs themselves, since a session's cache
// of them can be stale after waiting for an advisory lock.
const survey = `
	SELECT pg_is_in_recovery(),
		EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::text),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1::text AND tablename = 'syncgen_format')`

// setUp creates the tables unless they exist, so a role that may not create
// any can use those that another has made.
func (d *driver) setUp(ctx context.Context, schema string) error {
	rows, err := d.query(ctx, survey, []byte(schema))
	switch {
	case err != nil:
		return err
	case rows[0].bool(0):
		return errStandby
	case !rows[0].bool(2):
		if err := d.createTables(ctx, schema); err != nil {
			return fmt.Errorf("creating tables in schema %q: %w", schema, err)
		}
	}
	if rows, err = d.query(ctx, d.sql.format); err != nil {
		return err
	}
	return remote.CheckFormat(string(rows[0][0]))
}

// createTables takes a lock because IF NOT EXISTS fails under a race.
func (d *driver) createTables(ctx context.Context, schema string) error {
	return pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// The timeout frees the lock should this process stall while holding it.
		_, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(`+setupLock+`)`)
		if err != nil {
			return err
		}
		var hasSchema, hasTables bool
		err = tx.QueryRow(ctx, survey, pgx.QueryExecModeExec, schema).Scan(nil, &hasSchema, &hasTables)
		if err != nil || hasTables {
			return err
		}
		if !hasSchema {
			if _, err := tx.Exec(ctx, d.sql.createSchema); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, d.sql.createTables)
		return err
	})
}

// detectPooler reports whether connections end at a pooler, which makes up the
// process id that it gives a client.
func detectPooler(ctx context.Context, pool *pgxpool.Pool) (found bool, err error) {
	err = pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var pid uint32
		err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&pid)
		found = pid != conn.Conn().PgConn().PID()
		return err
	})
	return found, err
}
