package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// SQLSTATE codes.
const (
	codeReadOnly      = "25006"
	codeSerialization = "40001"
	codeNoPrivilege   = "42501"
	codeUnknownTable  = "42P01"
	codeDiskFull      = "53100"
)

// errStandby refuses a standby, whose answers may be out of date.
var errStandby = errors.New("the server is a standby: connect to the primary, or add target_session_attrs=primary to a URL with several hosts")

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

// A row is a result's columns in binary format. NULL is nil.
type row [][]byte

func bigint[T ~int64 | ~uint64](n T) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func (r row) int(i int) int64                 { return int64(r.position(i)) }
func (r row) position(i int) segment.Position { return segment.Position(binary.BigEndian.Uint64(r[i])) }
func (r row) bool(i int) bool                 { return len(r[i]) == 1 && r[i][0] != 0 }

func (db *database) query(ctx context.Context, sql string, args ...[]byte) ([]row, error) {
	return db.transact(ctx, statement{sql, args})
}

// transact runs statements as one transaction and returns all their rows. It
// sends them again only after an error that has rolled them back.
func (db *database) transact(ctx context.Context, statements ...statement) ([]row, error) {
	for {
		strict := db.strict.Load()
		rows, err := db.send(ctx, statements, strict)
		switch code := refusal(err); {
		case code == codeSerialization && !strict:
			db.strict.Store(true)
		case code == codeReadOnly || code == codeNoPrivilege || code == codeDiskFull:
			return nil, remote.Reject(err)
		case code == codeUnknownTable:
			return nil, fmt.Errorf("%w: %w", segment.ErrGone, err)
		default:
			return rows, err
		}
	}
}

func (db *database) send(ctx context.Context, statements []statement, strict bool) (rows []row, err error) {
	pooled, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer pooled.Release()
	conn := pooled.Conn()

	binaryFormat := []int16{pgx.BinaryFormatCode}
	var batch pgconn.Batch
	if strict {
		batch.ExecParams("BEGIN ISOLATION LEVEL READ COMMITTED", nil, nil, nil, nil)
	}
	for _, s := range statements {
		if db.unprepared {
			batch.ExecParams(s.sql, s.args, nil, binaryFormat, binaryFormat)
			continue
		}
		prepared, err := conn.Prepare(ctx, s.sql, s.sql) // cached by the connection
		if err != nil {
			return nil, err
		}
		batch.ExecPrepared(prepared.Name, s.args, binaryFormat, binaryFormat)
	}
	if strict {
		batch.ExecParams("COMMIT", nil, nil, nil, nil)
	}

	results, err := conn.PgConn().ExecBatch(ctx, &batch).ReadAll()
	if refusal(err) == codeReadOnly {
		_ = conn.Close(ctx) // the next connection may reach a new primary
	}
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		for _, columns := range result.Rows {
			rows = append(rows, columns)
		}
	}
	return rows, nil
}

// refusal returns the SQLSTATE of an error that has rolled its transaction
// back, or "". A fatal error proves nothing: it can follow the commit.
func refusal(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.SeverityUnlocalized == "ERROR" {
		return pgErr.Code
	}
	return ""
}
