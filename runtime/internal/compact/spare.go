package compact

import (
	"github.com/syncgen/syncgen/internal/journal"
)

// LeaveSpare appends a spare of a small state, as its last writer closes. A binary
// whose mutators have changed meanwhile cannot replay the log, and starts from that.
// It is only an offer, so it gives up at the first difficulty.
func (c *Compactor[S]) LeaveSpare() {
	s := c.session
	needed := func() bool {
		cursor := &s.Cursor
		return c.Log().Updates > 0 && cursor.Since.Spared != cursor.Position && len(cursor.Pending) == 0 &&
			c.Obstacle() == nil && s.Replica.Level() && !s.Replica.Verdict().MustRecord
	}
	if !c.wrote || !s.Replica.View.Small() {
		return
	}
	// It is appended on a condition, so that it is the latest state or takes no room.
	const tries = 2
	for range tries {
		if (len(s.Cursor.Pending) > 0 || s.Writer.InCompany()) && s.CatchUp() != nil || !needed() {
			return
		}
		state, _ := s.Replica.Committed()
		encoded, err := s.Program.AppendState(nil, state)
		r := journal.Record{Kind: journal.KindSpare, Link: s.Cursor.Link, Spare: journal.Spare{Schema: s.Program.Schema.ID, State: encoded}}
		if s.Writer.Sign(&r); err != nil || r.MaxSize() > s.Log.MaxRecordSize() {
			return
		}
		if _, err := s.Log.Append(s.Ctx, s.Cursor.Read, r.Encode()); err == nil || s.CatchUp() != nil {
			return
		}
	}
}
