package mysql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Truncate hides the records first and deletes them afterwards, so that appends
// do not wait for the deletion. The next call makes up for one that is missed.
func (l *log) Truncate(ctx context.Context, through segment.Position) error {
	d := l.driver
	if err := d.checkDurable(ctx); err != nil {
		return err
	}
	v, err := l.head(ctx)
	if err != nil {
		return err
	}
	// The cut is always the position of a record, the last one dropped.
	var cut uint64
	if _, err := l.db.one(ctx, fmt.Sprintf(d.sql.lastThrough, l.id, min(max(through, v.Truncated), v.Tail)), &cut); err != nil || cut == 0 {
		return err
	}
	if err := l.db.exec(ctx, fmt.Sprintf(d.sql.cut, l.id, cut)); err != nil {
		return err
	}
	return d.discard(ctx, l.id, segment.Position(cut))
}

// Delete frees the name first, which fences the handles. It then removes the rows
// of this log, and of any other whose deletion was interrupted.
func (l *log) Delete(ctx context.Context) error {
	d := l.driver
	if err := d.checkDurable(ctx); err != nil {
		return err
	}
	if err := l.db.exec(ctx, fmt.Sprintf(d.sql.bury, l.id)); err != nil {
		return err
	}
	var id int64
	var ids []int64
	if err := d.db.each(ctx, d.sql.buried, func() { ids = append(ids, id) }, &id); err != nil {
		return err
	}
	for _, id := range ids {
		if err := d.discard(ctx, id, remote.MaxPosition); err != nil {
			return err
		}
		if err := d.db.exec(ctx, fmt.Sprintf(d.sql.dropHead, id)); err != nil {
			return err
		}
	}
	return nil
}

// discard deletes records in short steps, as a deletion also locks the gaps
// beside its rows, where other appends may want to land.
func (d *driver) discard(ctx context.Context, id int64, through segment.Position) error {
	for deleted := int64(remote.PageRecords); deleted == remote.PageRecords; {
		retry.Allow(ctx, remote.Timeout)
		err := d.db.about(id).write(ctx, func(conn *sql.Conn) error {
			result, err := conn.ExecContext(ctx, fmt.Sprintf(d.sql.discard, id, through))
			if err == nil {
				deleted, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
