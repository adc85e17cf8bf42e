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
// any can use those that another has made. The schema given may be "".
func (d *driver) setUp(ctx context.Context, given string) (err error) {
	schema := given
	if schema == "" {
		if schema, err = d.findSchema(ctx); err != nil {
			return err
		}
	}
	rows, err := d.query(ctx, survey, []byte(schema))
	if err != nil {
		return err
	}
	if rows[0].bool(0) {
		return errStandby
	}

	// A server or an administrator may have withdrawn the function.
	_, err = d.query(ctx, `SELECT `+emitMessage+`, `+unflushed)
	if err != nil && refusal(err) == "" {
		return err
	}
	d.sql = newStatements(schema, err == nil)

	if !rows[0].bool(2) {
		if err := d.createTables(ctx, schema, given == "" || given == "public"); err != nil {
			return fmt.Errorf("creating tables in schema %q: %w%s", schema, classify(err), hint(err, "CREATE"))
		}
	}
	switch rows, err = d.query(ctx, d.sql.format); {
	case err != nil:
		return fmt.Errorf("reading tables in schema %q: %w%s", schema, err, hint(err, "USAGE and rights on the tables"))
	case rows[0][0] == nil:
		return fmt.Errorf("the table syncgen_format in schema %q shows no row: if the tables have row-level security, "+
			"connect as their owner, or give this role a policy that allows every row", schema)
	}
	return remote.CheckFormat(string(rows[0][0]))
}

// hint says what to do about a missing privilege, if that is what err reports.
func hint(err error, privilege string) string {
	if refusal(err) != codeNoPrivilege {
		return ""
	}
	return "; grant this role " + privilege + ", or name a schema of its own with schema=NAME in the URL or with WithSchema"
}

// createTables takes a lock because IF NOT EXISTS fails under a race.
func (d *driver) createTables(ctx context.Context, schema string, onPath bool) error {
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
		if _, err = tx.Exec(ctx, d.sql.createTables); err == nil && onPath {
			_, err = tx.Exec(ctx, d.sql.comment)
		}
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
