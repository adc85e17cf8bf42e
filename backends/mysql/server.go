package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

const (
	// isReplica holds on a server that takes no writes. MariaDB has made read_only
	// an enumeration in version 12, and a reader of Aurora sets only innodb_read_only.
	isReplica = `(CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR @@global.innodb_read_only)`

	// lossySettings is a text that names the settings under which a crash can lose
	// commits, if there are any. They can change at any time, and no session can
	// override them.
	lossySettings = `CONCAT_WS(' and ',
		IF(@@global.innodb_flush_log_at_trx_commit IN (0, 2), CONCAT('innodb_flush_log_at_trx_commit=', @@global.innodb_flush_log_at_trx_commit), NULL),
		IF(@@global.log_bin AND @@global.sync_binlog <> 1, CONCAT('sync_binlog=', @@global.sync_binlog), NULL))`

	// askSettings names each setting as MySQL and MariaDB do. A server leaves out
	// those that it lacks.
	askSettings = `
		SHOW VARIABLES WHERE variable_name IN ('autocommit', 'max_allowed_packet', 'transaction_isolation', 'tx_isolation', 'wsrep_on')`
)

// checkServer refuses a server that would give wrong answers.
func (d *driver) checkServer(ctx context.Context) error {
	var product string
	if _, err := d.db.one(ctx, `SELECT CONCAT(@@version, ' ', @@version_comment)`, &product); err != nil {
		return err
	}
	for _, name := range []string{"TiDB", "Vitess", "PlanetScale"} {
		if strings.Contains(product, name) {
			return fmt.Errorf("%s is not supported, as it cannot run the stored procedure that appends a record", name)
		}
	}

	var readOnly bool
	if _, err := d.db.one(ctx, `SELECT `+isReplica, &readOnly); err != nil {
		return err
	}
	var name, value string
	settings := map[string]string{}
	if err := d.db.each(ctx, askSettings, func() { settings[name] = value }, &name, &value); err != nil {
		return err
	}
	switch {
	case readOnly:
		return errReplica
	case settings["wsrep_on"] == "ON":
		return errors.New("a Galera cluster is not supported, as its nodes may answer from old data")
	case settings["autocommit"] != "ON":
		return errors.New("the connections must have autocommit on: add autocommit=1 to the DSN")
	case cmp.Or(settings["transaction_isolation"], settings["tx_isolation"]) == "READ-UNCOMMITTED":
		return errors.New("the connections' isolation must not be READ UNCOMMITTED")
	}

	// A record travels in base64, with a little SQL around it.
	var packet int
	if _, err := fmt.Sscan(settings["max_allowed_packet"], &packet); err != nil {
		return fmt.Errorf("reading max_allowed_packet: %w", err)
	}
	d.maxRecordSize = min(maxRecordSize, (packet-512)/4*3)
	return nil
}

// checkDurable refuses to write to a server that is set to lose commits, unless
// the user has accepted that.
func (d *driver) checkDurable(ctx context.Context) error {
	if d.acceptLoss {
		return nil
	}
	var found string
	if _, err := d.db.one(ctx, `SELECT `+lossySettings, &found); err != nil || found == "" {
		return err
	}
	return remote.RejectLossy(found, "that to 1")
}
