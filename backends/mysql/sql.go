package mysql

import (
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// statements holds the SQL for one prefix. Most are formats for fmt.Sprintf.
type statements struct {
	createTables, dropFirstLayout      []string
	createProcedure, setFormat, format string
	findLinks, addLinks, countInnoDB   string
	find, create, list, tails          string
	append, head, page                 string
	lastThrough, cut, discard          string
	bury, buried, dropHead             string
}

func newStatements(prefix string) *statements {
	expand := strings.NewReplacer(
		"{prefix}", prefix,
		"{format}", "`"+prefix+"_format`",
		"{logs}", "`"+prefix+"_logs`",
		"{records}", "`"+prefix+"_records`",
		"{append}", "`"+prefix+"_append2`", // A changed procedure needs a new name, or it would not reach a store that exists.
		"{isReplica}", isReplica,
		"{lossySettings}", lossySettings,
		"{pageRecords}", strconv.Itoa(remote.PageRecords),
	).Replace

	return &statements{
		// The row in logs is what appends compare and swap. It outlives the records,
		// so a stale writer cannot land in a truncated hole. Its id is random, and
		// fences the handles of a deleted log. Keys are binary, because text keys
		// ignore case and trailing spaces.
		createTables: []string{
			expand(`
				CREATE TABLE IF NOT EXISTS {logs} (
					id        BIGINT NOT NULL PRIMARY KEY,
					digest    BINARY(64) UNIQUE,
					name      LONGBLOB NOT NULL,
					tail      BIGINT NOT NULL DEFAULT 0,
					truncated BIGINT NOT NULL DEFAULT 0
				) ENGINE = InnoDB`),
			expand(`
				CREATE TABLE IF NOT EXISTS {records} (
					log      BIGINT NOT NULL,
					position BIGINT NOT NULL,
					data     LONGBLOB NOT NULL,
					previous BIGINT NOT NULL,
					PRIMARY KEY (log, position)
				) ENGINE = InnoDB`),
			expand(`CREATE TABLE IF NOT EXISTS {format} (version VARBINARY(16) NOT NULL PRIMARY KEY) ENGINE = InnoDB`),
		},
		createProcedure: expand(procedure),
		setFormat:       expand(`INSERT IGNORE INTO {format} VALUES ('` + layout + `')`),
		format:          expand(`SELECT version FROM {format} ORDER BY version DESC LIMIT 1`),

		// The column has no default, so a writer of the first layout that is still
		// running cannot add a record without it. The rows that exist get 0.
		addLinks:  expand(`ALTER TABLE {records} ADD COLUMN previous BIGINT NOT NULL`),
		findLinks: expand(`SELECT previous FROM {records} LIMIT 0`),
		dropFirstLayout: []string{
			expand(`DELETE FROM {format} WHERE version = '` + firstLayout + `'`),
			"DROP PROCEDURE IF EXISTS `" + prefix + "_append1`",
		},

		countInnoDB: expand(`
			SELECT COUNT(*) FROM information_schema.tables
			WHERE table_schema = DATABASE() AND table_name IN ('{prefix}_logs', '{prefix}_records') AND engine = 'InnoDB'`),

		find:   expand(`SELECT {isReplica}, (SELECT id FROM {logs} WHERE digest = '%s')`),
		create: expand(`INSERT INTO {logs} (id, digest, name) VALUES (%d, '%s', x'%x') ON DUPLICATE KEY UPDATE id = id`),
		list:   expand(`SELECT name FROM {logs} WHERE digest IS NOT NULL`),
		tails:  expand(`SELECT id, tail, {isReplica} FROM {logs} WHERE id IN (%s) AND digest IS NOT NULL`),

		append: expand(`CALL {append}(%d, %d, %d, %d, %d, %d, %t, FROM_BASE64('`), // and the data

		// The rest take the log's id first. These two also take the position seen.
		head: expand(head),

		// One statement is one snapshot, so the head describes these very records.
		page: expand(head + ` UNION ALL (
			SELECT position, previous, 0, data FROM {records} FORCE INDEX (PRIMARY)
			WHERE log = %[1]d AND position > %[3]d AND position <= %[4]d ORDER BY position LIMIT %[5]d)`),

		lastThrough: expand(`SELECT COALESCE(MAX(position), 0) FROM {records} WHERE log = %d AND position <= %d`),
		cut:         expand(`UPDATE {logs} SET truncated = GREATEST(truncated, %[2]d) WHERE id = %[1]d`),
		discard:     expand(`DELETE FROM {records} WHERE log = %d AND position <= %d ORDER BY position LIMIT {pageRecords}`),

		bury:     expand(`UPDATE {logs} SET digest = NULL WHERE id = %d`),
		buried:   expand(`SELECT id FROM {logs} WHERE digest IS NULL`),
		dropHead: expand(`DELETE FROM {logs} WHERE id = %d`),
	}
}

// The states of a log, as head reports them.
const (
	stateSound     = 1
	stateReplica   = 2
	stateLost      = 3
	stateUnflushed = 4
)

// head selects the tail, the truncation and the state of a log, once the tail is
// durable. It has no row for a log that is gone.
const head = `
	SELECT tail, truncated, CASE
		WHEN {isReplica} THEN 2
		WHEN %[2]d > truncated AND NOT EXISTS (SELECT 1 FROM {records} WHERE log = %[1]d AND position = %[2]d) THEN 3
		WHEN tail = %[2]d OR IS_FREE_LOCK(` + tailLock + `) THEN 1
		WHEN GET_LOCK(` + tailLock + `, 60) THEN IF(RELEASE_LOCK(` + tailLock + `), 1, 4)
		ELSE 4 END, NULL
	FROM {logs} WHERE id = %[1]d AND digest IS NOT NULL`

const tailLock = `CONCAT('syncgen ', id, ' ', tail)`
