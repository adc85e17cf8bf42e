package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
)

// The versions of the stored layout. In the first, a record does not name the one before it.
const (
	firstLayout = "1"
	layout      = "2"
)

// setUp creates or migrates the tables unless that has been done, so a user who
// may not can use those that another has made. Each step is safe to run from many
// processes at once, and to run again after an interruption: the version comes last.
func (d *driver) setUp(ctx context.Context) error {
	var version string
	found, err := d.db.one(ctx, d.sql.format, &version)
	switch {
	case number(err) == errNoTable || err == nil && !found:
		if err := d.createTables(ctx); err != nil {
			return fmt.Errorf("creating the tables and their procedure, which needs CREATE and CREATE ROUTINE: %w", err)
		}
	case err != nil:
		return err
	case version == firstLayout:
		if err := d.completeLayout(ctx); err != nil {
			return fmt.Errorf("migrating the tables to layout %s, which needs ALTER and CREATE ROUTINE once: %w", layout, err)
		}
	case version != layout:
		return fmt.Errorf("the stored layout has version %q, but this program knows only up to %q: upgrade the program", version, layout)
	}
	var transactional int
	if _, err = d.db.one(ctx, d.sql.countInnoDB, &transactional); err == nil && transactional != 2 {
		return errors.New("the tables of logs and records must both exist, be open to this user and have the engine InnoDB")
	}
	return err
}

func (d *driver) createTables(ctx context.Context) error {
	for _, statement := range d.sql.createTables {
		if err := d.db.exec(ctx, statement); err != nil {
			return err
		}
	}
	return d.completeLayout(ctx)
}

// completeLayout brings tables of either layout to the current one.
func (d *driver) completeLayout(ctx context.Context) error {
	if err := d.createProcedure(ctx); err != nil {
		return err
	}
	_, err := d.db.one(ctx, d.sql.findLinks)
	if number(err) == errNoColumn {
		err = d.addLinks(ctx)
	}
	if err != nil {
		return err
	}
	if err := d.db.exec(ctx, d.sql.setFormat); err != nil {
		return err
	}
	for _, statement := range d.sql.dropFirstLayout {
		_ = d.db.exec(ctx, statement) // what this user may not remove does no harm
	}
	return nil
}

// addLinks adds the column previous. Every statement on the table queues behind an
// ALTER that waits for its lock, as it does during a backup, so it waits only briefly.
func (d *driver) addLinks(ctx context.Context) error {
	retry.Allow(ctx, 10*time.Minute) // a server that cannot add a column instantly copies the table
	err := d.db.write(ctx, func(conn *sql.Conn) error {
		defer discardConn(conn)
		if _, err := conn.ExecContext(ctx, "SET SESSION lock_wait_timeout = 5"); err != nil {
			return err
		}
		_, err := conn.ExecContext(ctx, d.sql.addLinks)
		return err
	})
	if number(err) == errColumnExists {
		return nil
	}
	return err
}

func (d *driver) createProcedure(ctx context.Context) error {
	if err := d.db.exec(ctx, d.sql.createProcedure); number(err) != errProcedureExists {
		return err
	}
	return nil
}
