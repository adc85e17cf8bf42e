package postgres

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// statements holds the SQL for one schema.
type statements struct {
	createSchema, createTables, format  string
	find, create, list                  string
	appendAt, appendAny, head, page     string
	cut, discard, dropHead, dropRecords string
	lease, tails                        string
}

// channel carries "id tail" after an append, and "id" after a deletion.
const channel = "syncgen"

func newStatements(schema string) *statements {
	quoted := pgx.Identifier{schema}.Sanitize()
	expand := strings.NewReplacer(
		"{schema}", quoted,
		"{format}", quoted+".syncgen_format",
		"{logs}", quoted+".syncgen_logs",
		"{records}", quoted+".syncgen_records",
	).Replace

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
				followed_until timestamptz NOT NULL DEFAULT '-infinity'
			) WITH (fillfactor = 50);
			CREATE TABLE {records} (
				log      bigint NOT NULL,
				position bigint NOT NULL,
				data     bytea NOT NULL,
				PRIMARY KEY (log, position)
			);
			ALTER TABLE {records} ALTER data SET STORAGE EXTERNAL;
			CREATE TABLE {format} (version text PRIMARY KEY);
			INSERT INTO {format} VALUES ('` + remote.Format + `')`),
		format: expand(`SELECT max(version) FROM {format}`),

		find: expand(`SELECT pg_is_in_recovery(), (SELECT id FROM {logs} WHERE digest = $1::text)`),
		create: expand(`
			INSERT INTO {logs} (id, digest, name) VALUES ($1::bigint, $2::text, $3::bytea)
			ON CONFLICT DO NOTHING RETURNING ` + durably),
		list: expand(`SELECT name FROM {logs}`),

		appendAt:  expand(appendIf(`tail = $2::bigint`)),
		appendAny: expand(appendIf(intact)),
		head: expand(`
			SELECT pg_is_in_recovery(), tail, ` + intact + `
			FROM (SELECT) AS one LEFT JOIN {logs} h ON id = $1::bigint`),

		// One statement is one snapshot, so truncated describes these very records.
		page: expand(`
			SELECT tail, truncated, r.position, r.data
			FROM {logs} h LEFT JOIN LATERAL (
				SELECT position, data,
					sum(length(data)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - length(data) AS start
				FROM {records} WHERE log = $1::bigint AND position > greatest($3::bigint, h.truncated)
				ORDER BY position LIMIT ` + strconv.Itoa(remote.PageRecords) + `
			) r ON r.start < ` + strconv.Itoa(remote.PageBytes) + `
			WHERE id = $1 AND ` + intact + ` ORDER BY r.position`),

		// truncated is always the position of a record, the last one dropped.
		cut: expand(`
			UPDATE {logs} h SET truncated = greatest(truncated,
				(SELECT position FROM {records} WHERE log = $1::bigint AND position <= $3::bigint
				ORDER BY position DESC LIMIT 1))
			WHERE id = $1 AND ` + intact + ` RETURNING truncated`),
		discard: expand(`DELETE FROM {records} WHERE log = $1::bigint AND position <= $2::bigint`),

		dropHead:    expand(`DELETE FROM {logs} WHERE id = $1::bigint RETURNING pg_notify('` + channel + `', id::text), ` + durably),
		dropRecords: expand(`DELETE FROM {records} WHERE log = $1::bigint`),

		// Locking in order keeps two followers' renewals from deadlocking.
		lease: expand(`
			UPDATE {logs} SET followed_until = now() + interval '1 minute' WHERE id IN (
				SELECT id FROM {logs} WHERE ` + listed + ` AND followed_until < now() + interval '30 seconds'
				ORDER BY id FOR UPDATE)`),
		tails: expand(`SELECT id, tail FROM {logs} WHERE ` + listed),
	}
}

const (
	// intact holds unless the record at $2, which the handle has seen, was lost.
	intact = `($2::bigint <= h.truncated OR EXISTS (SELECT FROM {records} WHERE log = $1::bigint AND position = $2))`

	// durably makes this commit wait for the disk even where commits do not.
	durably = `CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

	// listed matches the ids in $1, which are separated by commas.
	listed = `id = ANY (string_to_array($1::text, ',')::bigint[])`
)

// appendIf adds the record $4 to log $1, $3 positions on. It returns the new
// tail, or 0 if the condition fails, or NULL if the log is gone.
//
// NOTIFY serializes the commits of the whole server, so it is sent only while
// a follower holds a lease.
func appendIf(condition string) string {
	return `
		WITH head AS (
			UPDATE {logs} h SET tail = tail + $3::bigint WHERE id = $1::bigint AND ` + condition + `
			RETURNING tail, ` + durably + `,
				CASE WHEN followed_until > now() THEN pg_notify('` + channel + `', id || ' ' || tail) END
		), record AS (
			INSERT INTO {records} (log, position, data) SELECT $1, tail, $4::bytea FROM head
		)
		SELECT coalesce((SELECT tail FROM head), (SELECT 0 FROM {logs} WHERE id = $1))`
}
