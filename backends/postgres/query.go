package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// SQLSTATE codes, and a class of them.
const (
	codeReadOnly      = "25006"
	classLogin        = "28"
	codeNoDatabase    = "3D000"
	codeSerialization = "40001"
	codeNoPrivilege   = "42501"
	codeUnknownTable  = "42P01"
	codeDiskFull      = "53100"
	codeCancelled     = "57014"
)

// errStandby refuses a standby, whose answers may be out of date.
var errStandby = errors.New("the server is a standby: connect to the primary, or add target_session_attrs=primary to a URL with several hosts")

var errLossy = remote.RejectLossy("fsync=off", "fsync=on")

// A database runs statements, each batch in one round trip. No lock is ever
// held while waiting for the client, so a stalled process cannot block others.
type database struct {
	pool *pgxpool.Pool

	// unprepared is set where a prepared statement may not be there next time,
	// as behind a pooler that gives each transaction another session.
	unprepared bool

	// strict is set once the default isolation turns out to be stricter than
	// read committed, under which a concurrent write would fail a statement.
	strict atomic.Bool
}

// A statement is SQL with its arguments in binary format.
type statement struct {
	sql  string
	args [][]byte
}

func bind(sql string, args ...[]byte) statement { return statement{sql, args} }

var (
	begin    = bind("BEGIN ISOLATION LEVEL READ COMMITTED")
	commit   = bind("COMMIT")
	rollback = bind("ROLLBACK")
)

// A row is a result's columns in binary format. NULL is nil.
type row [][]byte

func bigint[T ~int | ~int64 | ~uint64](n T) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n))
}

func (r row) int(i int) int64                 { return int64(r.position(i)) }
func (r row) position(i int) segment.Position { return segment.Position(binary.BigEndian.Uint64(r[i])) }
func (r row) bool(i int) bool                 { return len(r[i]) == 1 && r[i][0] != 0 }

func (db *database) query(ctx context.Context, sql string, args ...[]byte) ([]row, error) {
	return db.transact(ctx, statement{sql, args})
}

// transact runs statements as one transaction and returns the rows of the first.
// It sends them again only after an error that has rolled them back.
func (db *database) transact(ctx context.Context, statements ...statement) ([]row, error) {
	if !db.strict.Load() {
		results, err := db.send(ctx, statements...)
		if err == nil {
			return results[0], nil
		}
		if refusal(err) != codeSerialization {
			return nil, classify(err)
		}
		db.strict.Store(true)
	}
	return db.inBlock(ctx, statements...)
}

// inBlock is transact between BEGIN and COMMIT, which a savepoint needs.
func (db *database) inBlock(ctx context.Context, statements ...statement) ([]row, error) {
	results, err := db.send(ctx, slices.Concat([]statement{begin}, statements, []statement{commit})...)
	if err != nil {
		return nil, classify(err)
	}
	return results[1], nil
}

// classify marks the errors that last, and prove that a transaction did nothing.
func classify(err error) error {
	switch code := refusal(err); {
	case code == codeReadOnly, code == codeNoPrivilege, code == codeDiskFull, code == codeNoDatabase, strings.HasPrefix(code, classLogin):
		return remote.Reject(err)
	case code == codeUnknownTable:
		return fmt.Errorf("%w: %w", segment.ErrGone, err)
	}
	return err
}

// refusal returns the SQLSTATE of an error that has rolled its transaction back
// or refused a new connection, or "". Any other fatal error proves nothing: it
// can follow the commit.
func refusal(err error) string {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (connecting || pgErr.SeverityUnlocalized == "ERROR") {
		return pgErr.Code
	}
	return ""
}
