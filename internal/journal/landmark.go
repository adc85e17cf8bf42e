package journal

import (
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxLandmarks bounds the earlier snapshots that a snapshot lists. A reader of
// history starts at one of them, and a log is truncated at one of them.
const maxLandmarks = 64

// A Landmark says where a snapshot is.
type Landmark struct {
	Start    segment.Position
	Revision uint64 // of its state
	Time     int64
}

// Landmark returns where s is.
func (s *Snapshot) Landmark() Landmark { return Landmark{s.Start, s.StateRevision(), s.Time} }

// Kept returns the snapshots that the log keeps while s is the newest, oldest first.
func (s *Snapshot) Kept() []Landmark { return append(slices.Clip(s.Landmarks), s.Landmark()) }

// Landmarks returns the snapshots that the log is known to keep, oldest first.
func (c *Cursor) Landmarks() []Landmark { return c.Base.Kept() }

// Keep returns the landmarks for a snapshot that is made now. The log must keep a
// whole snapshot before the oldest record that is needed, and all that follows it.
// A record is needed if it is within the retention, or at or after held.
// If there are no landmarks, the new snapshot is all that the log has to keep.
func (c *Cursor) Keep(now int64, held segment.Position) []Landmark {
	if c.Retention == 0 && held == 0 {
		return nil
	}
	kept := c.Landmarks()
	// All that lies before a snapshot is older than it, whatever the clocks of earlier
	// snapshots said. A time that goes back is not believed, nor is one yet to come.
	first, believed := 0, int64(0)
	for i, l := range kept {
		if held != 0 && l.Start >= held {
			break
		}
		credible := l.Time >= believed && l.Time <= now
		if credible {
			believed = l.Time
		}
		if c.Retention == 0 || credible && l.Time <= now-int64(c.Retention) {
			first = i
		}
	}
	kept = kept[first:]
	if len(kept) <= maxLandmarks {
		return kept
	}

	// Dropping the one whose neighbours are closest keeps the rest evenly spread.
	gap := func(i int) int64 { return kept[i+1].Time - kept[i-1].Time }
	closest := 1
	for i := 2; i < len(kept)-1; i++ {
		if gap(i) < gap(closest) {
			closest = i
		}
	}
	return slices.Delete(kept, closest, closest+1)
}

func readLandmarks(in *cbor.Reader) []Landmark {
	return readList(in, func() Landmark {
		in.Tuple(3)
		return Landmark{Start: segment.Position(in.Uint()), Revision: in.Uint(), Time: in.Int()}
	})
}

// Through returns how far a log can be truncated, given a snapshot's landmarks and start.
func Through(landmarks []Landmark, start segment.Position) segment.Position {
	if len(landmarks) > 0 {
		return landmarks[0].Start
	}
	return start
}
