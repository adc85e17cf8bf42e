package postgres

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	maxRecordSize = 4 << 20

	// maxStride bounds the random step from one position to the next. A standby
	// that is promoted without the last records is then most unlikely to give
	// their positions to others, which would hide the loss.
	maxStride = 1 << 20
)

type log struct {
	remote.Mark
	driver *driver
	id     int64
}

func (l *log) MaxRecordSize() int { return maxRecordSize }

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	sql, condition := l.driver.sql.appendAt, after
	if after == segment.Any {
		sql, condition = l.driver.sql.appendAny, l.Seen()
	}
	if data == nil {
		data = []byte{} // nil is NULL
	}
	rows, err := l.driver.query(ctx, sql, bigint(l.id), bigint(condition), bigint(1+rand.Int64N(maxStride)), data)
	switch {
	case err != nil:
		return 0, err
	case rows[0][0] == nil:
		return 0, segment.ErrGone
	case rows[0].position(0) != 0:
		return rows[0].position(0), nil
	case after == segment.Any:
		return 0, l.diagnose(ctx)
	}
	return 0, segment.ErrConflict
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	rows, err := l.driver.query(ctx, l.driver.sql.page, bigint(l.id), bigint(l.Seen()), bigint(after))
	switch {
	case err != nil:
		return remote.Page{}, err
	case len(rows) == 0:
		return remote.Page{}, l.diagnose(ctx)
	case after != 0 && after < rows[0].position(1):
		return remote.Page{}, segment.ErrTruncated
	case rows[0][2] == nil:
		return remote.Page{}, nil
	}
	records := make([]segment.Record, len(rows))
	for i, r := range rows {
		records[i] = segment.Record{Position: r.position(2), Data: r[3]}
	}
	return remote.Page{Records: records, More: records[len(rows)-1].Position < rows[0].position(0)}, nil
}

func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	rows, err := l.driver.query(ctx, l.driver.sql.head, bigint(l.id), bigint(l.Seen()))
	switch {
	case err != nil:
		return 0, err
	case rows[0].bool(0):
		return 0, l.driver.standby()
	case rows[0][1] == nil:
		return 0, segment.ErrGone
	case !rows[0].bool(2):
		return 0, remote.ErrLost
	}
	return rows[0].position(1), nil
}

// diagnose says why a statement did not find the log intact.
func (l *log) diagnose(ctx context.Context) error {
	if _, err := l.Tail(ctx); err != nil {
		return err
	}
	return errors.New("the pool's connections disagree about the log: do they all lead to the primary?")
}

// Truncate hides the records first and deletes them afterwards, so that appends
// do not wait for the deletion. The next call makes up for one that is missed.
func (l *log) Truncate(ctx context.Context, through segment.Position) error {
	rows, err := l.driver.query(ctx, l.driver.sql.cut, bigint(l.id), bigint(l.Seen()), bigint(through))
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return l.diagnose(ctx)
	}
	_, err = l.driver.query(ctx, l.driver.sql.discard, bigint(l.id), rows[0][0])
	return err
}

// Delete takes two statements, so that the second sees the record of an append
// that the first had to wait for.
func (l *log) Delete(ctx context.Context) error {
	id := [][]byte{bigint(l.id)}
	_, err := l.driver.transact(ctx, statement{l.driver.sql.dropHead, id}, statement{l.driver.sql.dropRecords, id})
	return err
}
