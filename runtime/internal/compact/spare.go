package compact

import (
	"github.com/syncgen/syncgen/internal/journal"
)

// LeaveSpare appends a spare of a small state, as its last writer closes under the default
// policy. A binary whose mutators have changed meanwhile cannot replay the log, and starts
// from that. It is only an offer, so it gives up at the first difficulty.
func (c *Compactor) LeaveSpare() {
	if c.config.Default && c.wrote && c.session.Replica.View.Small() && c.offerSpare() {
		c.offerSpare()
	}
}

// offerSpare reports whether it is worth another try. The spare is appended on a
// condition, so that it is the latest state or takes no room.
func (c *Compactor) offerSpare() (again bool) {
	s, cursor := c.session, &c.session.Cursor
	if (len(cursor.Pending) > 0 || s.Writer.InCompany()) && s.CatchUp() != nil {
		return false
	}
	if c.Log().Updates == 0 || cursor.Since.Spared == cursor.Position || len(cursor.Pending) > 0 || !c.fit() {
		return false
	}
	state, _ := s.Replica.Committed()
	encoded, err := s.Program.AppendState(nil, state)
	r := journal.Record{Kind: journal.KindSpare, Link: cursor.Link, Spare: journal.Spare{Schema: s.Program.Schema.ID, State: encoded}}
	if s.Writer.Sign(&r); err != nil || r.MaxSize() > s.Log.MaxRecordSize() {
		return false
	}
	_, err = s.Log.Append(s.Ctx, cursor.Read, r.Encode())
	return err != nil && s.CatchUp() == nil
}
