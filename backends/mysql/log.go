package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	maxRecordSize = 4 << 20

	// A record moves the tail by perByte for each of its bytes, so a range of
	// positions bounds the size of a page.
	perByte = 1 << 10

	// maxStride bounds a random step on top of that. A replica that is promoted
	// without the last records is then most unlikely to give their positions to
	// others, which would hide the loss.
	maxStride = 1 << 19

	// none stands for an argument of the procedure that does not apply.
	none = -1
)

type log struct {
	remote.Mark
	driver *driver
	db     database
	id     int64
}

func (l *log) MaxRecordSize() int { return l.driver.maxRecordSize }

func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	l.driver.hub.Follow(ctx, l.id, announce)
}

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	expected := int64(none)
	if after != segment.Any {
		expected = int64(after)
	}
	at, _, err := l.append(ctx, expected, none, data)
	return at, err
}

func (l *log) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	at, rows, err := l.append(ctx, none, int64(after), data)
	return at, remote.Anchored(after, rows), err
}

// span is the range of positions that holds a page's worth of bytes.
func (l *log) span() segment.Position { return segment.Position(l.PageLimit()) * perByte }

func (l *log) append(ctx context.Context, expected, readAfter int64, data []byte) (segment.Position, []remote.Row, error) {
	stride := int64(len(data))*perByte + 1 + rand.Int64N(maxStride)
	call := fmt.Appendf(nil, l.driver.sql.append, l.id, expected, l.Seen(), stride, readAfter, readAfter+stride+int64(l.span()), l.driver.acceptLoss)
	statement := string(append(base64.StdEncoding.AppendEncode(call, data), "'))"...))

	answer, rows, err := l.call(ctx, statement)
	if number(err) == errNoProcedure { // mysqldump leaves it out by default
		if err := l.driver.createProcedure(ctx); err != nil {
			return 0, nil, fmt.Errorf("creating the procedure, which is missing: %w", err)
		}
		answer, rows, err = l.call(ctx, statement)
	}
	switch {
	case err != nil:
		return 0, nil, err
	case answer > 0:
		return segment.Position(answer), rows, nil
	case answer == answerGone:
		return 0, nil, segment.ErrGone
	case answer == answerReplica:
		return 0, nil, remote.Reject(l.db.replica())
	case answer == answerLossy:
		return 0, nil, cmp.Or(l.driver.checkDurable(ctx), errors.New("the server's flush settings are changing"))
	case answer == answerRefused && expected != none:
		return 0, nil, segment.ErrConflict
	}
	if _, err := l.Tail(ctx); err != nil {
		return 0, nil, err
	}
	return 0, nil, errors.New("the pool's connections disagree about the log: do they all lead to the primary?")
}

// call runs the procedure. Once that has answered, a later failure only means
// fewer rows, and must not make the statement be sent again.
func (l *log) call(ctx context.Context, statement string) (answer int64, found []remote.Row, err error) {
	var answered bool
	err = l.db.write(ctx, func(conn *sql.Conn) error {
		err := query(ctx, conn, statement, func(rows *sql.Rows) error {
			if err := scan(ctx, rows, func() { answered = true }, &answer); err != nil || !rows.NextResultSet() {
				return err
			}
			var row remote.Row
			return scan(ctx, rows, func() { found = append(found, row) }, (*uint64)(&row.Position), (*uint64)(&row.Previous), &row.Data)
		})
		if answered && err != nil {
			return errors.New(err.Error()) // which hides its number
		}
		return err
	})
	if answered {
		return answer, found, nil
	}
	return 0, nil, cmp.Or(err, errors.New("the procedure gave no answer"))
}
