package postgres

import (
	"context"
	"errors"
	"log/slog"

	"github.com/jackc/pgx/v5"
)

// revoke takes the tables out of Supabase's web API.
func (d *driver) revoke(ctx context.Context, tx pgx.Tx, schema string) error {
	found, err := takeSurvey(ctx, tx, schema)
	if err != nil || found.exposedTo == "" {
		return err
	}
	_, err = tx.Exec(ctx, d.sql.revoke+found.exposedTo+" CASCADE")
	return err
}

// updateTables gives tables that exist what new ones would have, and reports whether they
// are linked then. The store works without, so what the server refuses is left for later.
func (d *driver) updateTables(ctx context.Context, schema string, found survey) (linked bool, err error) {
	attempt := func(what string, change func() error) (bool, error) {
		err := errors.New("this role does not own the tables")
		if found.owned {
			err = change()
			if refusal(err) == "" {
				return err == nil, err
			}
		}
		slog.WarnContext(ctx, "syncgen: cannot "+what+"; it is done when the tables' owner next opens the store", "schema", schema, "error", err)
		return false, nil
	}
	if found.exposedTo != "" {
		_, err := attempt("revoke the rights of "+found.exposedTo, func() error {
			return d.underLock(ctx, func(tx pgx.Tx) error { return d.revoke(ctx, tx, schema) })
		})
		if err != nil {
			return false, err
		}
	}
	if found.linked {
		return true, nil
	}
	return attempt("add the column by which reads notice deleted rows", func() error {
		// Every statement on a table queues behind an ALTER that waits, as it does during a backup.
		_, err := d.pool.Exec(ctx, `SET LOCAL lock_timeout = '500ms';`+d.sql.addLinks)
		return err
	})
}
