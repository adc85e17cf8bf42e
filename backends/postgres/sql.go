package postgres

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// statements holds the SQL for one schema.
type statements struct {
	createSchema, createTables, comment, format string
	addLinks, revoke                            string
	find, create, list                          string
	appendAt, appendAny, appendUnflushed        string
	head, page, following, flush, flushIfNew    string
	cut, discard, dropHead, dropRecords         string
	lease, tails                                string
}

// channel carries "id tail" after an append, and "id" after a deletion.
const channel = "syncgen"

// features are what the statements depend on, other than the schema.
type features struct {
	mayEmit    bool // whether the role may use [emitMessage]
	linked     bool // whether the tables have the column previous
	acceptLoss bool
}

func newStatements(schema string, f features) *statements {
	previous, setPrevious, insertRecord := `previous`, `previous = tail,`, insertLinked
	if !f.linked {
		previous, setPrevious, insertRecord = `0::bigint AS previous`, ``, insertUnlinked
	}
	mayWrite := syncs
	if f.acceptLoss {
		mayWrite = `true`
	}
	quoted := pgx.Identifier{schema}.Sanitize()
	expand := strings.NewReplacer(
		"{schema}", quoted,
		"{format}", quoted+".syncgen_format",
		"{logs}", quoted+".syncgen_logs",
		"{records}", quoted+".syncgen_records",
		"{previous}", previous,
		"{setPrevious}", setPrevious,
		"{mayWrite}", mayWrite,
	).Replace

	// These are the writes for [flushing]. An empty message is the cheapest, and
	// needs no right to a table.
	flush := `SELECT ` + emitMessage + ` WHERE $1::bigint IS NOT NULL`
	flushIfNew := `SELECT ` + emitMessage + ` FROM {logs} WHERE id = $1::bigint AND ` + mayBeLost
	if !f.mayEmit {
		flush = `UPDATE {logs} SET tail = tail WHERE id = $1::bigint`
		flushIfNew = flush + ` AND ` + mayBeLost
	}

	return &statements{
		createSchema: expand(`CREATE SCHEMA {schema}`),

		// The row in logs is what appends compare and swap. It outlives the
		// records, so a stale writer cannot land in a truncated hole. Its id is
		// random, and fences the handles of a deleted log. A foreign key would
		// cost every append a check that the row's lock already makes needless.
		createTables: expand(`
			CREATE TABLE {logs} (
				id             bigint PRIMARY KEY,
				digest         text NOT NULL UNIQUE,
				name           bytea NOT NULL,
				tail           bigint NOT NULL DEFAULT 0,
				truncated      bigint NOT NULL DEFAULT 0,
				followed_until timestamptz NOT NULL DEFAULT '-infinity',
				previous       bigint NOT NULL DEFAULT 0
			) WITH (fillfactor = 50);
			CREATE TABLE {records} (
				log      bigint NOT NULL,
				position bigint NOT NULL,
				data     bytea NOT NULL,
				previous bigint NOT NULL DEFAULT 0,
				PRIMARY KEY (log, position)
			);
			ALTER TABLE {records} ALTER data SET STORAGE EXTERNAL;
			CREATE TABLE {format} (version text PRIMARY KEY);
			INSERT INTO {format} VALUES ('` + remote.Format + `')`),
		comment: expand(`COMMENT ON TABLE {format} IS '` + pathComment + `'`),
		format:  expand(`SELECT max(version) FROM {format}`),

		// An append can return only the new row of logs, so that has to hold the old tail.
		addLinks: expand(`
			ALTER TABLE {logs} ADD IF NOT EXISTS previous bigint NOT NULL DEFAULT 0;
			ALTER TABLE {records} ADD IF NOT EXISTS previous bigint NOT NULL DEFAULT 0`),
		revoke: expand(`REVOKE ALL ON {format}, {logs}, {records} FROM `), // and the roles

		find: expand(`SELECT pg_is_in_recovery(), (SELECT id FROM {logs} WHERE digest = $1::text)`),
		create: expand(`
			INSERT INTO {logs} (id, digest, name) VALUES ($1::bigint, $2::text, $3::bytea)
			ON CONFLICT DO NOTHING RETURNING ` + durably),
		list: expand(`SELECT name FROM {logs}`),

		// These add the record $4 to log $1, and return its position. If that fails, appendAt
		// returns 0 for a conflict, -1 if it may not write and NULL if the log is gone. The
		// others return no row, which costs less.
		appendAt: expand(`WITH ` + moveTail(`tail = $2::bigint`, oddPosition, durably) + `, record AS (` + insertRecord + `)
			SELECT coalesce((SELECT tail FROM head), (SELECT CASE WHEN {mayWrite} THEN 0 ELSE -1 END FROM {logs} WHERE id = $1))`),
		appendAny:       expand(`WITH ` + moveTail(intact, oddPosition, durably) + insertRecord + ` RETURNING position`),
		appendUnflushed: expand(`WITH ` + moveTail(intact, evenPosition, unflushed) + insertRecord + ` RETURNING position`),
		flush:           expand(flush),
		flushIfNew:      expand(flushIfNew),

		head: expand(`
			SELECT pg_is_in_recovery(), tail, ` + intact + `
			FROM (SELECT) AS one LEFT JOIN {logs} h ON id = $1::bigint`),

		// One statement is one snapshot, so truncated describes these very records.
		page: expand(`
			SELECT r.position, r.previous, r.data, tail, truncated FROM {logs} h LEFT JOIN LATERAL (
				SELECT position, {previous}, data, sum(length(data)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - length(data) AS start
				FROM {records} WHERE log = $1::bigint AND position > greatest($3::bigint, h.truncated)
				ORDER BY position LIMIT ` + strconv.Itoa(remote.PageRecords) + `
			) r ON r.start < $4::bigint
			WHERE id = $1 AND ` + intact + ` ORDER BY r.position`),
		// This is cheaper than page, and leaves out the data of a record over $3 bytes.
		// The subqueries hide the arguments from the planner. It would otherwise find that
		// few rows follow, and so prefer a new plan at each call to the one that it can keep.
		following: expand(`
			SELECT position, {previous}, CASE WHEN length(data) <= $3::bigint THEN data END FROM {records}
			WHERE log = (SELECT $1::bigint) AND position >= (SELECT $2::bigint) ORDER BY position LIMIT ` + strconv.Itoa(exchangeRecords)),

		// truncated is always the position of a record, the last one dropped.
		cut: expand(`
			UPDATE {logs} h SET truncated = greatest(truncated,
				(SELECT position FROM {records} WHERE log = $1::bigint AND position <= $3::bigint
				ORDER BY position DESC LIMIT 1))
			WHERE id = $1 AND ` + intact + ` RETURNING truncated`),

		// This deletes up to $4 rows from after $2 through $3, and says how far it got.
		discard: expand(`
			WITH step AS (
				SELECT coalesce((SELECT position FROM {records} WHERE log = $1::bigint AND position > $2::bigint AND position <= $3::bigint
				ORDER BY position OFFSET $4::bigint - 1 LIMIT 1), $3) AS through
			), deleted AS (
				DELETE FROM {records} WHERE log = $1 AND position > $2 AND position <= (SELECT through FROM step)
			)
			SELECT through FROM step`),

		dropHead:    expand(`DELETE FROM {logs} WHERE id = $1::bigint RETURNING pg_notify('` + channel + `', id::text), ` + durably),
		dropRecords: expand(`DELETE FROM {records} WHERE log = $1::bigint`),

		// Locking in order keeps two followers' renewals from deadlocking.
		lease: expand(`
			UPDATE {logs} SET followed_until = now() + interval '1 minute' WHERE id IN (
				SELECT id FROM {logs} WHERE ` + listed + ` AND followed_until < now() + interval '30 seconds'
				ORDER BY id FOR UPDATE)`),
		tails: expand(`SELECT id, tail, pg_is_in_recovery() FROM {logs} WHERE ` + listed),
	}
}

const (
	// intact holds unless the record at $2, which the handle has seen, was lost.
	intact = `($2::bigint <= h.truncated OR EXISTS (SELECT FROM {records} WHERE log = $1::bigint AND position = $2))`

	// durably makes this commit wait for the disk and the synchronous standbys even
	// where commits do not, and warn if that wait is cancelled.
	durably = `
		CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') THEN set_config('synchronous_commit', 'on', true) END,
		CASE WHEN current_setting('client_min_messages') = 'error' THEN set_config('client_min_messages', 'warning', true) END`

	// unflushed makes this commit wait for neither.
	unflushed = `set_config('synchronous_commit', 'off', true)`

	// A record that is committed unflushed gets an even position. So do half of
	// those that the first release stored, which costs a reader time and nothing else.
	evenPosition = `(tail + $3::bigint) & -2`
	oddPosition  = `(tail + $3::bigint) | 1`

	// mayBeLost holds if a crash or a failover could still take the tail away,
	// unless the handle has seen it, at $2. Any commit may have stopped waiting
	// for its standby, and nothing but a warning to its client tells of that.
	mayBeLost = `tail <> $2::bigint AND (tail & 1 = 0 OR current_setting('synchronous_standby_names') <> '')`

	insertLinked   = ` INSERT INTO {records} (log, position, previous, data) SELECT $1, tail, previous, $4::bytea FROM head`
	insertUnlinked = ` INSERT INTO {records} (log, position, data) SELECT $1, tail, $4::bytea FROM head`

	// syncs holds unless the server is set to lose commits, which can change at any time.
	syncs = `current_setting('fsync') = 'on'`

	emitMessage = `pg_logical_emit_message(true, 'syncgen', ''::text)`

	// untimed lifts statement_timeout for the rest of a transaction.
	untimed = `SELECT set_config('statement_timeout', '0', true)`

	// listed matches the ids in $1, which are separated by commas.
	listed = `id = ANY (string_to_array($1::text, ',')::bigint[])`
)

// moveTail defines head: the new tail of log $1, about $3 positions on, if a condition holds.
//
// NOTIFY serializes the commits of the whole server, so it is sent only while
// a follower holds a lease.
func moveTail(condition, position, durability string) string {
	return `head AS (
		UPDATE {logs} h SET {setPrevious} tail = ` + position + ` WHERE id = $1::bigint AND {mayWrite} AND ` + condition + `
		RETURNING tail, {previous}, ` + durability + `,
			CASE WHEN followed_until > now() THEN pg_notify('` + channel + `', id || ' ' || tail) END)`
}
