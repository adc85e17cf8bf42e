package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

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
	at, records, err := l.append(ctx, none, int64(after), data)
	return at, remote.Anchored(after, records), err
}

// span is the range of positions that holds a page's worth of bytes.
func (l *log) span() segment.Position { return segment.Position(l.PageLimit()) * perByte }

func (l *log) append(ctx context.Context, expected, readAfter int64, data []byte) (segment.Position, []segment.Record, error) {
	stride := int64(len(data))*perByte + 1 + rand.Int64N(maxStride)
	call := fmt.Appendf(nil, l.driver.sql.append, l.id, expected, l.Seen(), stride, readAfter, readAfter+stride+int64(l.span()))
	statement := string(append(base64.StdEncoding.AppendEncode(call, data), "'))"...))

	answer, records, err := l.call(ctx, statement)
	if number(err) == errNoProcedure { // mysqldump leaves it out by default
		if err := l.driver.createProcedure(ctx); err != nil {
			return 0, nil, fmt.Errorf("creating the procedure, which is missing: %w", err)
		}
		answer, records, err = l.call(ctx, statement)
	}
	switch {
	case err != nil:
		return 0, nil, err
	case answer > 0:
		return segment.Position(answer), records, nil
	case answer == answerGone:
		return 0, nil, segment.ErrGone
	case answer == answerReplica:
		return 0, nil, remote.Reject(l.driver.replica())
	case answer == answerRefused && expected != none:
		return 0, nil, segment.ErrConflict
	}
	if _, err := l.Tail(ctx); err != nil {
		return 0, nil, err
	}
	return 0, nil, errors.New("the pool's connections disagree about the log: do they all lead to the primary?")
}

// call runs the procedure. Once that has answered, a later failure only means
// fewer records, and must not make the statement be sent again.
func (l *log) call(ctx context.Context, statement string) (answer int64, records []segment.Record, err error) {
	var answered bool
	err = l.driver.run(ctx, func(conn *sql.Conn) error {
		err := queryOn(ctx, conn, statement, func(rows *sql.Rows) error {
			if err := scan(ctx, rows, func() { answered = true }, &answer, new(sql.RawBytes)); err != nil || !rows.NextResultSet() {
				return err
			}
			var at uint64
			var data []byte
			return scan(ctx, rows, func() { records = append(records, segment.Record{Position: segment.Position(at), Data: data}) }, &at, &data)
		})
		if answered && err != nil {
			return errors.New(err.Error()) // which hides its number
		}
		return err
	})
	if answered {
		return answer, records, nil
	}
	return 0, nil, cmp.Or(err, errors.New("the procedure gave no answer"))
}

// A view is a log's head and some of its records, as of one moment.
type view struct {
	tail, truncated segment.Position
	records         []segment.Record
}

// read runs the statement head or page, and checks the state of the log.
func (l *log) read(ctx context.Context, statement string) (v view, err error) {
	var (
		position, truncated uint64
		kind, state         int // a record's row has the kind 0
		data                []byte
	)
	err = l.driver.each(ctx, statement, func() {
		if kind == 0 {
			v.records = append(v.records, segment.Record{Position: segment.Position(position), Data: data})
		} else {
			v.tail, v.truncated, state = segment.Position(position), segment.Position(truncated), kind
		}
	}, &position, &truncated, &kind, &data)
	if err != nil {
		return view{}, err
	}
	switch state {
	case stateSound:
		// A union promises no order.
		slices.SortFunc(v.records, func(a, b segment.Record) int { return cmp.Compare(a.Position, b.Position) })
		return v, nil
	case stateReplica:
		return view{}, l.driver.replica()
	case stateLost:
		return view{}, remote.ErrLost
	case stateUnflushed:
		return view{}, errors.New("the last record's commit has not finished")
	}
	return view{}, segment.ErrGone
}

func (l *log) head(ctx context.Context) (view, error) {
	return l.read(ctx, fmt.Sprintf(l.driver.sql.head, l.id, l.Seen()))
}

func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	v, err := l.head(ctx)
	return v.tail, err
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	from, through, count := after, after+l.span(), remote.PageRecords
	for {
		v, err := l.read(ctx, fmt.Sprintf(l.driver.sql.page, l.id, l.Seen(), from, through, count))
		switch {
		case err != nil:
			return remote.Page{}, err
		case from < v.truncated && after != 0:
			return remote.Page{}, segment.ErrTruncated
		case from < v.truncated:
			from, through, count = v.truncated, v.truncated+l.span(), remote.PageRecords
		case len(v.records) > 0:
			return remote.Page{Records: v.records, More: v.records[len(v.records)-1].Position < v.tail}, nil
		case from >= v.tail:
			return remote.Page{}, nil
		case through < v.tail:
			through, count = v.tail, 1 // the next record is larger than a page
		default:
			return remote.Page{}, fmt.Errorf("%w: rows have been deleted from the table of records", segment.ErrCorrupt)
		}
	}
}
