package remote

import (
	"errors"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// rowsAt returns rows of a log that has a record at each multiple of ten.
func rowsAt(positions ...segment.Position) (rows []Row) {
	for _, at := range positions {
		rows = append(rows, Row{segment.Record{Position: at}, at - 10})
	}
	return rows
}

func positionsOf(records []segment.Record) (positions []segment.Position) {
	for _, r := range records {
		positions = append(positions, r.Position)
	}
	return positions
}

func TestPageOfRows(t *testing.T) {
	type positions = []segment.Position
	for name, test := range map[string]struct {
		after segment.Position
		views []View
		want  positions
		more  bool
		err   error
	}{
		"whole":                  {0, []View{{30, 0, rowsAt(10, 20, 30)}}, positions{10, 20, 30}, false, nil},
		"between records":        {19, []View{{30, 0, rowsAt(20, 30)}}, positions{20, 30}, false, nil},
		"at the tail":            {30, []View{{30, 0, nil}}, nil, false, nil},
		"from the truncation":    {0, []View{{30, 20, rowsAt(30)}}, positions{30}, false, nil},
		"truncated":              {19, []View{{30, 20, rowsAt(30)}}, nil, false, segment.ErrTruncated},
		"without links":          {0, []View{{7, 0, []Row{{Record: segment.Record{Position: 7}}}}}, positions{7}, false, nil},
		"gap in the middle":      {0, []View{{40, 0, rowsAt(10, 30, 40)}}, positions{10}, true, nil},
		"gap that passes":        {10, []View{{30, 0, rowsAt(30)}, {30, 0, rowsAt(20, 30)}}, positions{20, 30}, false, nil},
		"two gaps that pass":     {0, []View{{20, 0, rowsAt(20)}, {40, 20, rowsAt(40)}, {40, 20, rowsAt(30, 40)}}, positions{30, 40}, false, nil},
		"gap that lasts":         {10, []View{{30, 0, rowsAt(30)}, {30, 0, rowsAt(30)}}, nil, false, segment.ErrCorrupt},
		"first record is absent": {0, []View{{20, 0, rowsAt(20)}, {20, 0, rowsAt(20)}}, nil, false, segment.ErrCorrupt},
		"last record is absent":  {20, []View{{30, 0, nil}, {30, 0, nil}}, nil, false, segment.ErrCorrupt},
	} {
		looks := 0
		page, err := PageOfRows(test.after, func() (View, error) {
			looks++
			return test.views[looks-1], nil
		})
		if got := positionsOf(page.Records); !slices.Equal(got, test.want) || page.More != test.more || !errors.Is(err, test.err) {
			t.Errorf("%s: got %v, more %t, error %v", name, got, page.More, err)
		}
	}
}

func TestAnchored(t *testing.T) {
	for _, test := range []struct {
		after segment.Position
		rows  []Row
		want  []segment.Position
	}{
		{10, rowsAt(10, 20, 30), []segment.Position{20, 30}},
		{9, rowsAt(10, 20, 40), []segment.Position{10, 20}},
		{10, rowsAt(10, 30), nil},
		{10, rowsAt(30, 40), nil},
	} {
		if got := positionsOf(Anchored(test.after, test.rows)); !slices.Equal(got, test.want) {
			t.Errorf("Anchored(%d, %v) = %v, want %v", test.after, test.rows, got, test.want)
		}
	}
}
