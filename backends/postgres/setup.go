package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// setupLock is the advisory lock under which tables are created or changed: "syncgen" in ASCII.
const setupLock = "32503137342809454"

// setUp creates the tables unless they exist, so a role that may not create
// any can use those that another has made. The schema given may be "".
func (d *driver) setUp(ctx context.Context, given string) (err error) {
	schema := given
	if schema == "" {
		if schema, err = d.findSchema(ctx); err != nil {
			return err
		}
	}
	found, err := takeSurvey(ctx, d.pool, schema)
	if err != nil {
		return classify(err)
	}
	if found.standby {
		return errStandby
	}

	// A server or an administrator may have withdrawn the function.
	_, err = d.send(ctx, begin, bind(`SELECT `+emitMessage), rollback)
	if err != nil && refusal(err) == "" {
		return err
	}
	f := features{mayEmit: err == nil, linked: true, acceptLoss: d.acceptLoss}
	d.sql = newStatements(schema, f)

	if !found.hasTables {
		if err := d.createTables(ctx, schema, given == "" || given == "public"); err != nil {
			return fmt.Errorf("creating tables in schema %q: %w%s", schema, classify(err), hint(err, "CREATE"))
		}
		return d.checkFormat(ctx, schema)
	}
	if err := d.checkFormat(ctx, schema); err != nil {
		return err
	}
	f.linked, err = d.updateTables(ctx, schema, found)
	d.sql = newStatements(schema, f)
	return err
}

func (d *driver) checkFormat(ctx context.Context, schema string) error {
	rows, err := d.query(ctx, d.sql.format)
	switch {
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

// underLock runs change in a transaction that no other process's set-up overlaps,
// because IF NOT EXISTS and REVOKE fail under a race.
func (d *driver) underLock(ctx context.Context, change func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// The timeout frees the lock should this process stall while holding it.
		_, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(`+setupLock+`)`)
		if err != nil {
			return err
		}
		return change(tx)
	})
}

func (d *driver) createTables(ctx context.Context, schema string, onPath bool) error {
	return d.underLock(ctx, func(tx pgx.Tx) error {
		found, err := takeSurvey(ctx, tx, schema)
		if err != nil || found.hasTables {
			return err
		}
		steps := []string{d.sql.createTables}
		if !found.hasSchema {
			steps = []string{d.sql.createSchema, d.sql.createTables}
		}
		if onPath {
			steps = append(steps, d.sql.comment)
		}
		if _, err := tx.Exec(ctx, strings.Join(steps, ";")); err != nil {
			return err
		}
		return d.revoke(ctx, tx, schema)
	})
}
