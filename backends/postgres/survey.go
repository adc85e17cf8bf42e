package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// identify refuses a server that only resembles PostgreSQL. It reports whether
// connections end at a pooler, which makes up the process id that it gives a client.
func identify(ctx context.Context, pool *pgxpool.Pool) (viaPooler bool, err error) {
	err = pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var version string
		var pid int64
		if err := conn.QueryRow(ctx, "SELECT version(), pg_backend_pid()", pgx.QueryExecModeExec).Scan(&version, &pid); err != nil {
			return err
		}
		if strings.Contains(version, "CockroachDB") {
			return errors.New("CockroachDB is not supported, as it lacks PostgreSQL's advisory locks and notifications")
		}
		viaPooler = pid != int64(conn.Conn().PgConn().PID())
		return nil
	})
	return viaPooler, err
}

// askSurvey gives a [survey] of schema $1. It reads the catalogs themselves, since a
// session's cache of them can be stale after waiting for an advisory lock.
const askSurvey = `
	WITH ours AS (
		SELECT c.oid, relname, relowner, relacl FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1::text AND relname IN ('syncgen_format', 'syncgen_logs', 'syncgen_records'))
	SELECT pg_is_in_recovery(),
		EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::text),
		EXISTS (SELECT FROM ours WHERE relname = 'syncgen_format'),
		(SELECT count(*) = 2 FROM ours JOIN pg_attribute ON attrelid = ours.oid WHERE attname = 'previous'),
		(SELECT coalesce(bool_and(pg_has_role(relowner, 'USAGE')), false) FROM ours),
		(SELECT coalesce(string_agg(DISTINCT rolname::text, ', '), '') FROM ours, aclexplode(relacl), pg_roles r
		WHERE r.oid = grantee AND grantee <> relowner AND rolname IN ('anon', 'authenticated'))`

// A survey is what the server says about a store's schema.
type survey struct {
	standby, hasSchema, hasTables bool

	linked bool // whether the tables have the column previous
	owned  bool // whether this role may alter them

	// exposedTo lists the roles of Supabase's web API that have rights on the tables.
	// Its default privileges give them all rights on every new table in public.
	exposedTo string
}

// A querier is a pool or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func takeSurvey(ctx context.Context, on querier, schema string) (s survey, err error) {
	err = on.QueryRow(ctx, askSurvey, pgx.QueryExecModeExec, schema).Scan(&s.standby, &s.hasSchema, &s.hasTables, &s.linked, &s.owned, &s.exposedTo)
	return s, err
}
