package postgres

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	maxRecordSize = 4 << 20

	// maxStride bounds the random step from one position to the next. A standby
	// that is promoted without the last records is then most unlikely to give
	// their positions to others, which would hide the loss.
	maxStride = 1 << 20

	// discardRows is the most rows that one statement of a truncation deletes.
	discardRows = 2048

	// An exchange reads at most so many records, each of at most this share of a page.
	exchangeRecords, exchangeShare = 128, 16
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
	rows, err := l.driver.transact(ctx, l.appending(sql, condition, data))
	if err != nil {
		return 0, err
	}
	return l.landed(ctx, rows)
}

func (l *log) appending(sql string, condition segment.Position, data []byte) statement {
	if data == nil {
		data = []byte{} // nil is NULL
	}
	return bind(sql, bigint(l.id), bigint(condition), bigint(2+rand.Int64N(maxStride-2)), data)
}

// landed interprets the answer to an append.
func (l *log) landed(ctx context.Context, answer []row) (segment.Position, error) {
	switch {
	case len(answer) == 0:
		return 0, l.diagnoseAppend(ctx)
	case answer[0][0] == nil:
		return 0, segment.ErrGone
	case answer[0].int(0) < 0:
		return 0, errLossy
	case answer[0].position(0) == 0:
		return 0, segment.ErrConflict
	}
	return answer[0].position(0), nil
}

// Exchange commits its record without waiting for the disk, which frees the
// log's row for the next writer at once, and then waits in the transaction that
// reads. Writers in many processes so share one flush. Meanwhile the record is
// visible but not durable: its even position tells other readers to wait too.
func (l *log) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	sql := l.driver.sql
	results, err := l.driver.send(ctx, slices.Concat(
		[]statement{begin, l.appending(sql.appendUnflushed, l.Seen(), data), commit},
		[]statement{begin, bind(sql.following, bigint(l.id), bigint(after), bigint(l.PageLimit()/exchangeShare))},
		flushing(bind(sql.flush, bigint(l.id))),
		[]statement{commit})...)
	switch {
	case err != nil && len(results) < 3:
		return 0, nil, classify(err)
	case err != nil:
		return 0, nil, err // the record is in the log, but may not be durable
	}
	at, err := l.landed(ctx, results[1])
	if err != nil {
		return 0, nil, err
	}
	found := remote.Anchored(after, recordRows(results[4]))
	for i, r := range found {
		if r.Data == nil && r.Position == at {
			found[i].Data = slices.Clone(data)
		} else if r.Data == nil {
			return at, found[:i], nil
		}
	}
	return at, found, nil
}

// recordRows takes the position, the previous one and the data from the first columns of rows.
func recordRows(rows []row) []remote.Row {
	found := make([]remote.Row, len(rows))
	for i, r := range rows {
		found[i] = remote.Row{Record: segment.Record{Position: r.position(0), Data: r[2]}, Previous: r.position(1)}
	}
	return found
}

// read runs a query, and returns its rows once all that it saw is durable.
func (l *log) read(ctx context.Context, sql string, args ...[]byte) ([]row, error) {
	id, seen := bigint(l.id), bigint(l.Seen())
	query := statement{sql, append([][]byte{id, seen}, args...)}
	return l.driver.inBlock(ctx, append([]statement{query}, flushing(bind(l.driver.sql.flushIfNew, id, seen))...)...)
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	return remote.PageOfRows(after, func() (remote.View, error) {
		rows, err := l.read(ctx, l.driver.sql.page, bigint(after), bigint(l.PageLimit()))
		if err != nil {
			return remote.View{}, err
		}
		if len(rows) == 0 {
			return remote.View{}, l.diagnose(ctx)
		}
		v := remote.View{Tail: rows[0].position(3), Truncated: rows[0].position(4)}
		if rows[0][0] != nil {
			v.Rows = recordRows(rows)
		}
		return v, nil
	})
}

func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	rows, err := l.read(ctx, l.driver.sql.head)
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

// diagnoseAppend says why an unconditional append added nothing.
func (l *log) diagnoseAppend(ctx context.Context) error {
	if err := l.driver.checkDurable(ctx); err != nil {
		return err
	}
	return l.diagnose(ctx)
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
	if err := l.driver.checkDurable(ctx); err != nil {
		return err
	}
	rows, err := l.driver.query(ctx, l.driver.sql.cut, bigint(l.id), bigint(l.Seen()), bigint(through))
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return l.diagnose(ctx)
	}
	return l.discard(ctx, rows[0].position(0))
}

// discard deletes rows in steps that are small enough for any statement_timeout.
func (l *log) discard(ctx context.Context, through segment.Position) error {
	for done, step := segment.Position(0), discardRows; done < through; {
		retry.Allow(ctx, remote.Timeout)
		rows, err := l.driver.query(ctx, l.driver.sql.discard, bigint(l.id), bigint(done), bigint(through), bigint(step))
		switch {
		case refusal(err) == codeCancelled && step > 1:
			step /= 2
		case err != nil:
			return err
		default:
			done = rows[0].position(0)
		}
	}
	return nil
}

// Delete is one transaction, so that it leaves no rows that nothing refers to.
// Its last statement sees the record of an append that the one before waited for.
func (l *log) Delete(ctx context.Context) error {
	if err := l.driver.checkDurable(ctx); err != nil {
		return err
	}
	sql, id := l.driver.sql, bigint(l.id)
	_, err := l.driver.transact(ctx, bind(untimed), bind(sql.dropHead, id), bind(sql.dropRecords, id))
	return err
}
