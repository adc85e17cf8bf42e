package runtime

import (
	"bytes"
	"log/slog"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A snapshot up to this size is audited before the read that found it returns. A
// larger one would hold up writes, so it is audited in the background.
const maxInlineAudit = 1 << 20

// audit compares the committed copy with what another process's snapshot leads
// to. If they differ, a mutator is not deterministic or its body has changed, and
// the snapshot wins: it is what every later opener will see.
func (s *Synchronizer[S]) audit(snapshot *journal.Snapshot) {
	through, catalog := s.cursor.Position, s.cursor.Catalog
	if snapshot.Size <= maxInlineAudit {
		if s.differs(s.committed, through, snapshot, catalog) {
			s.replaceCopy(snapshot)
		}
		return
	}
	if s.auditing {
		return
	}
	state, err := s.codec.clone(s.committed)
	if err != nil {
		s.replaceCopy(snapshot) // no snapshot holds such a state
		return
	}
	s.auditing = true
	s.background.Go(func() {
		differs := s.differs(state, through, snapshot, catalog)
		_ = s.do(func() error { // fails only if the handle has stopped
			if s.auditing = false; differs {
				s.replaceCopy(snapshot)
				_ = s.catchUp() // if this fails, the next round reloads
			}
			return nil
		})
	})
}

func (s *Synchronizer[S]) replaceCopy(snapshot *journal.Snapshot) {
	s.opts.logger.Error("syncgen: the local copy has diverged from a snapshot and is replaced by it; "+
		"a mutator is not deterministic, or processes run different bodies of it", "revision", snapshot.Revision)
	s.mustReload = true
}

// differs reports whether state, as of a position, is known to differ from the
// snapshot brought up to that position. When the store or this binary cannot
// tell, the next snapshot will.
func (s *Synchronizer[S]) differs(state *S, through segment.Position, snapshot *journal.Snapshot, catalog journal.Catalog) bool {
	var batches []journal.Batch
	if journal.Reread(s.ctx, s.seg, snapshot.Position, snapshot.Link, through, func(b journal.Batch) { batches = append(batches, b) }) != nil {
		return false
	}
	ours, err := wire.EncodeState(make([]byte, 0, len(snapshot.State)), state, s.codec.Encode)
	if err != nil {
		return len(batches) == 0
	}
	if len(batches) == 0 && bytes.Equal(ours, snapshot.State) {
		return false
	}
	expected, _, err := s.quietReplayer().restore(snapshot, batches, catalog)
	if err != nil {
		return true // the copy got through what a new opener cannot
	}
	theirs, err := wire.EncodeState(make([]byte, 0, len(ours)), expected, s.codec.Encode)
	return err != nil || !bytes.Equal(ours, theirs)
}

// quietReplayer returns a replayer for calls that have been replayed, and warned
// about, before.
func (s *Synchronizer[S]) quietReplayer() *replayer[S] {
	return &replayer[S]{codec: s.codec, logger: slog.New(slog.DiscardHandler)}
}
