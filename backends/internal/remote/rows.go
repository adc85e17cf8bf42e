package remote

import (
	"fmt"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Row is a record as a table holds it. Its link to the record before it lets a
// read prove that it has skipped nothing, whatever the server has shown it.
type Row struct {
	segment.Record

	// Previous is the position of the record before. It is 0 in a log's first
	// record, and in those that were stored before tables had such a column.
	Previous segment.Position
}

// A View is a log's bounds and some of its rows, as one statement saw them.
type View struct {
	Tail, Truncated segment.Position
	Rows            []Row // in order
}

// PageOfRows is [Log.Page] for a log in a table. The function look returns a view
// with the first rows that follow both after and the truncation.
//
// MariaDB can show a statement one commit without the commit before it. The next
// statement sees both, so only a gap that is found twice means that rows are gone.
func PageOfRows(after segment.Position, look func() (View, error)) (Page, error) {
	for gapAfter := Unknown; ; {
		v, err := look()
		if err != nil {
			return Page{}, err
		}
		from := max(after, v.Truncated)
		records := unbroken(from, v.Rows)
		switch {
		case after != 0 && after < v.Truncated:
			return Page{}, segment.ErrTruncated
		case len(records) > 0:
			return Page{Records: records, More: records[len(records)-1].Position < v.Tail}, nil
		case from >= v.Tail:
			return Page{}, nil
		case from == gapAfter:
			return Page{}, fmt.Errorf("%w: the record after position %d is missing: its row has been deleted, or row-level security hides it", segment.ErrCorrupt, from)
		}
		gapAfter = from
	}
}

// Anchored takes the rows of a table from the position after on, and returns the records
// that follow it, as far as they are sure to have no gap. Rows are deleted oldest first, so
// none was truncated if they begin at after or right behind it, as they do for the runtime.
func Anchored(after segment.Position, rows []Row) []segment.Record {
	switch {
	case len(rows) == 0 || rows[0].Position > after+1:
		return nil
	case rows[0].Position == after:
		rows = rows[1:]
	}
	return unbroken(after, rows)
}

// unbroken returns the records of the rows that follow after, up to the first gap.
func unbroken(after segment.Position, rows []Row) []segment.Record {
	records := make([]segment.Record, 0, len(rows))
	for _, row := range rows {
		if row.Previous > after {
			break
		}
		records = append(records, row.Record)
		after = row.Position
	}
	return records
}
