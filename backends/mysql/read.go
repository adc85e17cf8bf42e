package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	v, err := l.head(ctx)
	return v.Tail, err
}

func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	return remote.PageOfRows(after, func() (remote.View, error) { return l.look(ctx, after) })
}

func (l *log) head(ctx context.Context) (remote.View, error) {
	return l.read(ctx, fmt.Sprintf(l.driver.sql.head, l.id, l.Seen()))
}

// look returns a view with the first rows that follow both after and the truncation.
func (l *log) look(ctx context.Context, after segment.Position) (remote.View, error) {
	from, through, count := after, after+l.span(), remote.PageRecords
	for {
		v, err := l.read(ctx, fmt.Sprintf(l.driver.sql.page, l.id, l.Seen(), from, through, count))
		switch {
		case err != nil:
			return v, err
		case from < v.Truncated && after != 0:
			v.Rows = nil
			return v, nil
		case from < v.Truncated:
			from, through, count = v.Truncated, v.Truncated+l.span(), remote.PageRecords
		case len(v.Rows) == 0 && through < v.Tail:
			through, count = v.Tail, 1 // the next record is larger than a page
		default:
			return v, nil
		}
	}
}

// read runs the statement head or page, and checks the state of the log.
func (l *log) read(ctx context.Context, statement string) (v remote.View, err error) {
	var (
		row         remote.Row // the head's row has the tail and the truncation in its place
		kind, state int        // a record's row has the kind 0
	)
	err = l.db.each(ctx, statement, func() {
		if kind == 0 {
			v.Rows = append(v.Rows, row)
		} else {
			v.Tail, v.Truncated, state = row.Position, row.Previous, kind
		}
	}, (*uint64)(&row.Position), (*uint64)(&row.Previous), &kind, &row.Data)
	if err != nil {
		return remote.View{}, err
	}
	switch state {
	case stateSound:
		// A union promises no order.
		slices.SortFunc(v.Rows, func(a, b remote.Row) int { return cmp.Compare(a.Position, b.Position) })
		return v, nil
	case stateReplica:
		return remote.View{}, l.db.replica()
	case stateLost:
		return remote.View{}, remote.ErrLost
	case stateUnflushed:
		return remote.View{}, errors.New("the last record's commit has not finished")
	}
	return remote.View{}, segment.ErrGone
}
