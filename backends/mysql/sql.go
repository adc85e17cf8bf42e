package mysql

import (
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// statements holds the SQL for one prefix. Most are formats for fmt.Sprintf.
type statements struct {
	createTables                       []string
	createProcedure, setFormat, format string
	countInnoDB                        string
	find, create, list, tails          string
	append, head, page                 string
	lastThrough, cut, discard          string
	bury, buried, dropHead             string
}

// What the procedure answers in place of a position.
const (
	answerRefused = 0 // the condition has failed
	answerGone    = -1
	answerReplica = -2
)

func newStatements(prefix string) *statements {
	expand := strings.NewReplacer(
		"{prefix}", prefix,
		"{format}", "`"+prefix+"_format`",
		"{logs}", "`"+prefix+"_logs`",
		"{records}", "`"+prefix+"_records`",
		"{append}", "`"+prefix+"_append1`", // A changed procedure needs a new name, or it would not reach a store that exists.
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
					PRIMARY KEY (log, position)
				) ENGINE = InnoDB`),
			expand(`CREATE TABLE IF NOT EXISTS {format} (version VARBINARY(16) NOT NULL PRIMARY KEY) ENGINE = InnoDB`),
		},
		createProcedure: expand(procedure),
		setFormat:       expand(`INSERT IGNORE INTO {format} VALUES ('` + remote.Format + `')`),
		format:          expand(`SELECT version FROM {format} ORDER BY version DESC LIMIT 1`),
		countInnoDB: expand(`
			SELECT COUNT(*) FROM information_schema.tables
			WHERE table_schema = DATABASE() AND table_name IN ('{prefix}_logs', '{prefix}_records') AND engine = 'InnoDB'`),

		find:   expand(`SELECT @@global.read_only, (SELECT id FROM {logs} WHERE digest = '%s')`),
		create: expand(`INSERT INTO {logs} (id, digest, name) VALUES (%d, '%s', x'%x') ON DUPLICATE KEY UPDATE id = id`),
		list:   expand(`SELECT name FROM {logs} WHERE digest IS NOT NULL`),
		tails:  expand(`SELECT id, tail, @@global.read_only FROM {logs} WHERE id IN (%s) AND digest IS NOT NULL`),

		append: expand(`CALL {append}(%d, %d, %d, %d, %d, %d, FROM_BASE64('`), // and the data

		// The rest take the log's id first. These two also take the position seen.
		head: expand(head),

		// One statement is one snapshot, so the head describes these very records.
		page: expand(head + ` UNION ALL (
			SELECT position, 0, 0, data FROM {records} FORCE INDEX (PRIMARY)
			WHERE log = %[1]d AND position > %[3]d AND position <= %[4]d ORDER BY position LIMIT %[5]d)`),

		lastThrough: expand(`SELECT COALESCE(MAX(position), 0) FROM {records} WHERE log = %d AND position <= %d`),
		cut:         expand(`UPDATE {logs} SET truncated = GREATEST(truncated, %[2]d) WHERE id = %[1]d`),
		discard:     expand(`DELETE FROM {records} WHERE log = %d AND position <= %d ORDER BY position LIMIT {pageRecords}`),

		bury:     expand(`UPDATE {logs} SET digest = NULL WHERE id = %d`),
		buried:   expand(`SELECT id FROM {logs} WHERE digest IS NULL`),
		dropHead: expand(`DELETE FROM {logs} WHERE id = %d`),
	}
}

// procedure is a whole append, so the server never waits for the client while it
// holds the log's row. It appends if the tail is expected or, if that is negative,
// if the record at seen has not been lost, which it checks before the transaction
// so as to lock no record. It answers with the new position. If read_after is not
// negative, a second result has the rows from there on, one at read_after too. No
// statement on that path has a subquery, which would cost as much as the rest of it.
//
// Without a binary log, InnoDB shows a commit to other sessions before it has
// flushed it. So the writer holds a lock that is named after the record until
// COMMIT has returned, and a reader waits for the lock of the tail that it sees.
const procedure = `
	CREATE PROCEDURE {append} (
		log_id BIGINT, expected BIGINT, seen BIGINT, stride BIGINT, read_after BIGINT, read_through BIGINT, body LONGBLOB)
	MODIFIES SQL DATA SQL SECURITY INVOKER
	BEGIN
		DECLARE intact, landed BIGINT DEFAULT 0;
		DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
		IF expected < 0 THEN
			SELECT COUNT(*) INTO intact FROM {records} WHERE log = log_id AND position = seen;
		END IF;
		START TRANSACTION;
		UPDATE {logs} SET tail = LAST_INSERT_ID(tail + stride)
		WHERE id = log_id AND digest IS NOT NULL AND NOT @@global.read_only
			AND (tail = expected OR intact = 1 OR expected < 0 AND seen <= truncated);
		IF ROW_COUNT() = 1 THEN
			SET landed = LAST_INSERT_ID();
			INSERT INTO {records} (log, position, data) VALUES (log_id, landed, body);
			DO GET_LOCK(CONCAT('syncgen ', log_id, ' ', landed), 0);
			COMMIT;
			SELECT landed, RELEASE_LOCK(CONCAT('syncgen ', log_id, ' ', landed));
			IF read_after >= 0 THEN
				SELECT position, data FROM {records} FORCE INDEX (PRIMARY)
				WHERE log = log_id AND position BETWEEN read_after AND LEAST(read_through, landed)
				ORDER BY position LIMIT {pageRecords};
			END IF;
		ELSE
			ROLLBACK;
			SELECT IF(@@global.read_only, -2, COUNT(*) - 1), 0 FROM {logs} WHERE id = log_id AND digest IS NOT NULL;
		END IF;
	END`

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
		WHEN @@global.read_only THEN 2
		WHEN %[2]d > truncated AND NOT EXISTS (SELECT 1 FROM {records} WHERE log = %[1]d AND position = %[2]d) THEN 3
		WHEN tail = %[2]d OR IS_FREE_LOCK(` + tailLock + `) THEN 1
		WHEN GET_LOCK(` + tailLock + `, 60) THEN IF(RELEASE_LOCK(` + tailLock + `), 1, 4)
		ELSE 4 END, NULL
	FROM {logs} WHERE id = %[1]d AND digest IS NOT NULL`

const tailLock = `CONCAT('syncgen ', id, ' ', tail)`
