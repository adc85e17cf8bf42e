package mysql

import (
	"cmp"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// The server's error numbers.
const (
	errDiskFull         = 1021
	errRecordChanged    = 1020
	errDatabaseDenied   = 1044
	errLoginDenied      = 1045
	errNoDatabase       = 1049
	errNoColumn         = 1054
	errColumnExists     = 1060
	errTableFull        = 1114
	errTableDenied      = 1142
	errColumnDenied     = 1143
	errNoTable          = 1146
	errDeadlock         = 1213
	errReadOnly         = 1290
	errProcedureExists  = 1304
	errNoProcedure      = 1305
	errProcedureDenied  = 1370
	errReadOnlySession  = 1792
	errReadOnlyInstance = 1836
)

// errReplica refuses a server whose answers may be out of date.
var errReplica = errors.New("the server is read-only, as a replica is: connect to the primary")

// A database runs statements, each in one round trip. Their arguments are
// numbers and encoded bytes in the text itself, since a placeholder would cost
// another round trip or depend on how the pool was set up.
type database struct {
	pool     *sql.DB
	poolSize int // 0 unless the store owns the pool
	strays   *strays
	log      int64 // the id of the log that the statements are about, or 0
}

// about returns db for the statements on one log.
func (db database) about(log int64) database {
	db.log = log
	return db
}

// write calls send, which makes one statement that changes something.
func (db database) write(ctx context.Context, send func(*sql.Conn) error) error {
	return db.run(ctx, lane{log: db.log, writes: true}, send)
}

// exec runs a statement that has no results.
func (db database) exec(ctx context.Context, statement string) error {
	return db.write(ctx, func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, statement)
		return err
	})
}

// each runs a query, and calls row once dest holds the columns of each row.
func (db database) each(ctx context.Context, statement string, row func(), dest ...any) error {
	return db.run(ctx, lane{log: db.log}, func(conn *sql.Conn) error {
		return query(ctx, conn, statement, func(rows *sql.Rows) error { return scan(ctx, rows, row, dest...) })
	})
}

// one runs a query that has at most one row.
func (db database) one(ctx context.Context, statement string, dest ...any) (found bool, err error) {
	err = db.each(ctx, statement, func() { found = true }, dest...)
	return found, err
}

// run calls send, which makes one statement. It calls it again only after an
// error that has rolled that back.
func (db database) run(ctx context.Context, l lane, send func(*sql.Conn) error) error {
	for pace := new(retry.Backoff); ; {
		start := time.Now()
		err := db.onConn(ctx, l, send)
		n := number(err)
		if silent := err != nil && ctx.Err() != nil && time.Since(start) >= time.Second; silent || n == errReadOnly {
			db.reconnect()
		}
		if n != errDeadlock && n != errRecordChanged || pace.Sleep(ctx) != nil {
			return classify(err)
		}
	}
}

// onConn closes a connection on which send has failed, as a statement that was
// killed may have left a transaction open or a lock held.
func (db database) onConn(ctx context.Context, l lane, send func(*sql.Conn) error) error {
	if err := db.strays.await(ctx, l); err != nil {
		return err
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	session, err := db.strays.session(ctx, conn)
	if err != nil {
		return err
	}
	err = send(conn)
	if err == nil {
		return nil
	}
	if number(err) == 0 { // the server has not answered
		db.strays.add(session, l)
	}
	discardConn(conn)
	return err
}

// discardConn keeps a connection from going back to its pool.
func discardConn(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return sqldriver.ErrBadConn })
}

// A querier is a pool or one of its connections.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func query(ctx context.Context, on querier, statement string, read func(*sql.Rows) error) error {
	rows, err := on.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	retry.Expect(ctx, maxRecordSize) // the server buffers its answer, so that has begun to arrive
	return cmp.Or(read(rows), rows.Err(), rows.Close())
}

func scan(ctx context.Context, rows *sql.Rows, row func(), dest ...any) error {
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		retry.Expect(ctx, maxRecordSize)
		row()
	}
	return nil
}

// reconnect drops the idle connections of a pool that the store owns. They are
// likely to lead to the same dead or demoted server, and new ones may not.
func (db database) reconnect() {
	if db.poolSize > 0 {
		db.pool.SetMaxIdleConns(0)
		db.pool.SetMaxIdleConns(db.poolSize)
	}
}

// replica returns the error for a server that has turned out to be read-only.
func (db database) replica() error {
	db.reconnect()
	return errReplica
}

// classify marks the errors that last, and prove that a statement did nothing.
func classify(err error) error {
	switch number(err) {
	case errDiskFull, errTableFull, errReadOnly, errReadOnlySession, errReadOnlyInstance, errNoDatabase,
		errLoginDenied, errDatabaseDenied, errTableDenied, errColumnDenied, errProcedureDenied:
		return remote.Reject(err)
	case errNoTable:
		return fmt.Errorf("%w: %w", segment.ErrGone, err)
	}
	if errors.Is(err, mysql.ErrPktTooLarge) {
		return fmt.Errorf("%w: %w", segment.ErrTooLarge, err)
	}
	return err
}

// number returns the server's number for an error, or 0.
func number(err error) uint16 {
	if serverErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return serverErr.Number
	}
	return 0
}
