package postgres

import (
	"context"
	"errors"
	"fmt"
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
		return 0, l.diagnose(ctx)
	case answer[0][0] == nil:
		return 0, segment.ErrGone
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
	results, err := l.driver.send(ctx,
		begin, l.appending(sql.appendUnflushed, l.Seen(), data), commit,
		begin, bind(sql.following, bigint(l.id), bigint(after), bigint(l.PageLimit()/exchangeShare)), bind(sql.flush, bigint(l.id)), commit)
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
	found := remote.Anchored(after, records(results[4]))
	for i, r := range found {
		if r.Data == nil && r.Position == at {
			found[i].Data = slices.Clone(data)
		} else if r.Data == nil {
			return at, found[:i], nil
		}
	}
	return at, found, nil
}

// records takes the position and the data from the first columns of rows.
func records(rows []row) []segment.Record {
	records := make([]segment.Record, len(rows))
	for i, r := range rows {
		records[i] = segment.Record{Position: r.position(0), Data: r[1]}
	}
	return records
}

// read runs a query, and returns its rows once all that it saw is durable.
func (l *log) read(ctx context.Context, sql string, args ...[]byte) ([]row, error) {
	id, seen := bigint(l.id), bigint(l.Seen())
	return l.driver.transact(ctx, statement{sql, append([][]byte{id, seen}, args...)}, bind(l.driver.sql.flushIfNew, id, seen))
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	rows, err := l.read(ctx, l.driver.sql.page, bigint(after), bigint(l.PageLimit()))
	if err != nil {
		return remote.Page{}, err
	}
	if len(rows) == 0 {
		return remote.Page{}, l.diagnose(ctx)
	}
	switch tail, truncated := rows[0].position(2), rows[0].position(3); {
	case after != 0 && after < truncated:
		return remote.Page{}, segment.ErrTruncated
	case rows[0][0] != nil:
		return remote.Page{Records: records(rows), More: rows[len(rows)-1].position(0) < tail}, nil
	case max(after, truncated) < tail:
		return remote.Page{}, fmt.Errorf("%w: rows of syncgen_records have been deleted, or row-level security hides them", segment.ErrCorrupt)
	}
	return remote.Page{}, nil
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
	sql, id := l.driver.sql, bigint(l.id)
	_, err := l.driver.transact(ctx, bind(untimed), bind(sql.dropHead, id), bind(sql.dropRecords, id))
	return err
}
