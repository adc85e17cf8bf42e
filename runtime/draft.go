package runtime

import (
	"time"

	"github.com/syncgen/syncgen/runtime/wire"
)

// A draft is the record that a round is putting together.
//
// The working copy, if there is one, is always the committed copy plus the
// draft's calls.
type draft[S any] struct {
	working *S // made at the first write

	calls   []call[S]
	marks   []mark[S] // one for each call
	encoded []byte
	now     time.Time
	// spoiled says that the working copy could not be rebuilt, so the round's
	// results are void.
	spoiled error

	tx      Tx[S]
	encoder wire.Encoder
	cloner  wire.Cloner
}

// A mark holds what it takes to undo a call.
type mark[S any] struct {
	offset   int // of the call in the draft's encoding
	captured func(c *wire.Cloner, dst, src *S)
}

// maxKeptDraft bounds the buffer that one huge batch leaves behind.
const maxKeptDraft = 256 << 10

// begin starts an empty draft.
func (d *draft[S]) begin(now time.Time) {
	d.now, d.spoiled = time.Unix(0, now.UnixNano()).UTC(), nil
	if d.encoded = d.encoded[:0]; cap(d.encoded) > maxKeptDraft {
		d.encoded = nil
	}
}

// cut forgets all but the first keep calls, and leaves the working copy alone.
func (d *draft[S]) cut(keep int) {
	if keep < len(d.calls) {
		d.encoded = d.encoded[:d.marks[keep].offset]
		clear(d.calls[keep:])
		clear(d.marks[keep:])
		d.calls, d.marks = d.calls[:keep], d.marks[:keep]
	}
}

// discard takes back the whole draft.
func (s *Synchronizer[S]) discard() { s.undo(0) }

// undo takes back all but the first keep calls. The committed copy is the only
// source of old values, so it takes back every call and applies those again.
func (s *Synchronizer[S]) undo(keep int) {
	if keep >= len(s.calls) {
		return
	}
	if !s.restoreFootprints() {
		s.working = nil
	}
	if s.cut(keep); keep == 0 {
		return
	}
	err := s.makeWorking()
	if err == nil {
		err = s.replayer.applyAgain(s.working, s.calls)
	}
	if err != nil {
		s.spoiled, s.working = err, nil
		s.cut(0)
	}
}

// restoreFootprints copies back each place that the draft's calls can have
// written. It reports false if that takes a whole new copy.
func (s *Synchronizer[S]) restoreFootprints() bool {
	for i := range s.calls {
		if m := s.calls[i].mutator; m.Restore == nil && m.Capture == nil {
			return false
		}
	}
	s.cloner = wire.Cloner{}
	for i := range s.calls {
		if c := &s.calls[i]; c.mutator.Capture != nil {
			s.marks[i].captured(&s.cloner, s.working, s.committed)
		} else {
			c.mutator.Restore(&s.cloner, c.update, s.working, s.committed)
		}
	}
	return s.cloner.Err() == nil
}

// makeWorking makes sure that there is a working copy.
func (s *Synchronizer[S]) makeWorking() error {
	if s.working != nil {
		return nil
	}
	working, err := s.codec.clone(s.committed)
	if err == nil {
		s.working = working
	}
	return err
}
