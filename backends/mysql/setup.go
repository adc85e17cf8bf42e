package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// askSettings names each setting as MySQL and MariaDB do. A server leaves out
// those that it lacks.
const askSettings = `
	SHOW VARIABLES WHERE variable_name IN ('autocommit', 'innodb_flush_log_at_trx_commit', 'log_bin', 'max_allowed_packet',
		'read_only', 'sync_binlog', 'transaction_isolation', 'tx_isolation', 'wsrep_on')`

// setUp creates the tables unless they exist, so a user who may not create any
// can use those that another has made.
func (d *driver) setUp(ctx context.Context) error {
	if err := d.checkSettings(ctx); err != nil {
		return err
	}
	var version string
	found, err := d.one(ctx, d.sql.format, &version)
	if number(err) == errNoTable || err == nil && !found {
		if err := d.createTables(ctx); err != nil {
			return fmt.Errorf("creating the tables and their procedure, which needs CREATE and CREATE ROUTINE: %w", err)
		}
		_, err = d.one(ctx, d.sql.format, &version)
	}
	if err != nil {
		return err
	}
	if err := remote.CheckFormat(version); err != nil {
		return err
	}
	var transactional int
	if _, err = d.one(ctx, d.sql.countInnoDB, &transactional); err == nil && transactional != 2 {
		return errors.New("the tables of logs and records must both exist, be open to this user and have the engine InnoDB")
	}
	return err
}

// checkSettings refuses a server that would give wrong answers, and warns of one
// that could lose writes. No session can change the settings for the latter.
func (d *driver) checkSettings(ctx context.Context) error {
	var name, value string
	settings := map[string]string{}
	if err := d.each(ctx, askSettings, func() { settings[name] = value }, &name, &value); err != nil {
		return err
	}
	switch {
	case settings["read_only"] != "OFF":
		return errReplica
	case settings["wsrep_on"] == "ON":
		return errors.New("a Galera cluster is not supported, as its nodes may answer from old data")
	case settings["autocommit"] != "ON":
		return errors.New("the connections must have autocommit on: add autocommit=1 to the DSN")
	case cmp.Or(settings["transaction_isolation"], settings["tx_isolation"]) == "READ-UNCOMMITTED":
		return errors.New("the connections' isolation must not be READ UNCOMMITTED")
	}

	const warning = "syncgen: a crash of the database server or its machine can lose acknowledged writes; set this to 1"
	if flush := settings["innodb_flush_log_at_trx_commit"]; flush == "0" || flush == "2" {
		slog.WarnContext(ctx, warning, "innodb_flush_log_at_trx_commit", flush)
	}
	if settings["log_bin"] == "ON" && settings["sync_binlog"] != "1" {
		slog.WarnContext(ctx, warning, "sync_binlog", settings["sync_binlog"])
	}

	// A record travels in base64, with a little SQL around it.
	var packet int
	if _, err := fmt.Sscan(settings["max_allowed_packet"], &packet); err != nil {
		return fmt.Errorf("reading max_allowed_packet: %w", err)
	}
	d.maxRecordSize = min(maxRecordSize, (packet-512)/4*3)
	return nil
}

// createTables is safe to run from many processes at once, and to run again
// after an interruption: the version comes last.
func (d *driver) createTables(ctx context.Context) error {
	for _, statement := range d.sql.createTables {
		if err := d.exec(ctx, statement); err != nil {
			return err
		}
	}
	if err := d.createProcedure(ctx); err != nil {
		return err
	}
	return d.exec(ctx, d.sql.setFormat)
}

func (d *driver) createProcedure(ctx context.Context) error {
	if err := d.exec(ctx, d.sql.createProcedure); number(err) != errProcedureExists {
		return err
	}
	return nil
}
