package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/syncgen/syncgen/internal/retry"
)

// errUnreplicated is the outcome of a commit that was told to stop waiting for
// its synchronous standby. The server reports success, with only a warning.
var errUnreplicated = errors.New("the wait for a synchronous standby was cancelled, so a failover could lose the commit")

var binaryFormat = []int16{pgx.BinaryFormatCode}

// send runs statements in one round trip. It returns the rows of each one that
// has finished, also when a later one fails.
//
// It speaks the protocol itself because pgx's batches hide a commit's warning,
// and cannot report progress.
func (db *database) send(ctx context.Context, statements ...statement) ([][]row, error) {
	pooled, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer pooled.Release()
	conn := pooled.Conn()

	names := make([]string, len(statements)) // "" is the unnamed statement
	if !db.unprepared {
		for i, s := range statements {
			prepared, err := conn.Prepare(ctx, s.sql, s.sql) // cached by the connection
			if err != nil {
				return nil, err
			}
			names[i] = prepared.Name
		}
	}
	out := conn.PgConn().Frontend()
	for i, s := range statements {
		if db.unprepared {
			out.SendParse(&pgproto3.Parse{Query: s.sql})
		}
		out.SendBind(&pgproto3.Bind{PreparedStatement: names[i], ParameterFormatCodes: binaryFormat, Parameters: s.args, ResultFormatCodes: binaryFormat})
		out.SendExecute(&pgproto3.Execute{})
	}
	out.SendSync(&pgproto3.Sync{})

	// Once a read fails, pgx cancels the statement and the pool drops the connection.
	socket := conn.PgConn().Conn()
	hangUp := func() { _ = socket.Close() }
	stop := context.AfterFunc(ctx, hangUp)
	if out.Flush() != nil {
		hangUp()
	}
	results, err := receive(ctx, conn.PgConn(), len(statements))
	if !stop() || refusal(err) == codeReadOnly { // the next connection may reach a new primary
		closeConn(ctx, conn)
	}
	return results, err
}

// receive reads the answers to a batch of n statements.
func receive(ctx context.Context, conn *pgconn.PgConn, n int) (results [][]row, failure error) {
	results = make([][]row, 0, n)
	var rows []row
	for {
		message, err := conn.ReceiveMessage(context.Background()) // send watches ctx
		if err != nil {
			_ = conn.Close(ctx) // unless pgx is closing it already
			return results, cmp.Or(ctx.Err(), err)
		}
		switch m := message.(type) {
		case *pgproto3.BindComplete:
			// The server buffers its answers, so a long one has begun to arrive.
			retry.Expect(ctx, maxRecordSize)
		case *pgproto3.DataRow:
			retry.Expect(ctx, maxRecordSize)
			r := make(row, len(m.Values))
			for i, value := range m.Values {
				r[i] = bytes.Clone(value)
			}
			rows = append(rows, r)
		case *pgproto3.CommandComplete:
			results, rows = append(results, rows), nil
		case *pgproto3.NoticeResponse:
			if m.Routine == "SyncRepWaitForLSN" {
				failure = errUnreplicated
			}
		case *pgproto3.ErrorResponse:
			failure = cmp.Or(failure, error(pgconn.ErrorResponseToPgError(m)))
		case *pgproto3.ReadyForQuery:
			return results, failure
		}
	}
}
