package runtime

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// rejudge brings the verdict up to date with the cursor's catalog.
func (s *Synchronizer[S]) rejudge() {
	was := s.verdict
	switch s.verdict = judge(s.cursor.Catalog, s.codec.stored); {
	case s.verdict.unusable != nil:
		s.setStall(s.verdict.unusable)
	case was.unusable != nil:
		s.mustReload = true
	}
}

// replay applies another handle's batch to both copies.
func (s *Synchronizer[S]) replay(b *journal.Batch) {
	if s.stall != nil {
		return
	}
	calls, err := s.replayer.decodeBatch(b, s.cursor.Catalog)
	if err != nil {
		s.setStall(err)
		return
	}
	s.applyCommitted(b, func() error { return s.replayer.apply(s.committed, calls) })
	if s.working != nil && s.replayer.applyAgain(s.working, calls) != nil {
		s.working = nil
	}
}

// applyCommitted has apply bring the committed copy past a batch, which readers
// then see all at once.
func (s *Synchronizer[S]) applyCommitted(b *journal.Batch, apply func() error) {
	s.view.Lock()
	err := apply()
	if err == nil {
		s.revision += uint64(b.Count)
	} else {
		s.repair()
	}
	s.view.Unlock()

	if err != nil {
		s.cut(0)
		s.setStall(err)
		s.stalledAt = b.Revision
		s.publish(nil)
		return
	}
	s.publish(b)
}

// repair rebuilds a committed copy in which a batch failed half way. This is the
// one time that readers wait for I/O: there is no sound copy to give them.
func (s *Synchronizer[S]) repair() {
	img, err := load(s.ctx, s.seg)
	if err == nil && img.Snapshot != nil && judge(img.Cursor.Catalog, s.codec.stored).unusable == nil {
		state, revision, _ := s.quietReplayer().restore(img.Snapshot, batchesThrough(img.Batches, s.revision), img.Cursor.Catalog)
		if state != nil && revision >= s.revision {
			s.committed, s.revision = state, revision
			return
		}
	}
	s.opts.logger.Error("syncgen: the log is out of reach, so local reads include part of a call that failed to replay", "error", err)
}

// batchesThrough returns the batches that begin before a revision.
func batchesThrough(batches []journal.Batch, revision uint64) []journal.Batch {
	for i := range batches {
		if batches[i].Revision >= revision {
			return batches[:i]
		}
	}
	return batches
}

// setStall stops the committed copy where it is.
func (s *Synchronizer[S]) setStall(err error) {
	if s.stall == nil {
		s.opts.logger.Warn("syncgen: the local copy cannot follow the log", "error", err)
	}
	s.stall, s.stalledAt, s.working = err, s.revision, nil
	s.epoch++
}

// reload starts over from the newest snapshot.
func (s *Synchronizer[S]) reload() error {
	start := time.Now()
	img, err := journal.Load(s.ctx, s.seg)
	if errors.Is(err, journal.ErrNoRecords) {
		return journal.ErrNoRecords // it may be lag, which is no reason to stop for good
	} else if err != nil {
		return err
	}
	if c := &img.Cursor; c.Identity != s.cursor.Identity || c.Read < s.cursor.Read || c.Revision < s.cursor.Revision ||
		c.Position == s.cursor.Position && c.Link != s.cursor.Link {
		return errWentBack(fmt.Sprintf("it is at revision %d, and does not continue this handle's revision %d", c.Revision, s.cursor.Revision))
	}
	if err := s.adopt(img); err != nil {
		s.setStall(err)
	}
	s.confirmedAt(start)
	s.publish(nil)
	return nil
}

// adopt makes an image the handle's view of the log. It returns the reason, if
// there is one, why the committed copy could not be brought up to it.
func (s *Synchronizer[S]) adopt(img *journal.Image) error {
	s.cut(0)
	s.cursor, s.working, s.mustReload = img.Cursor, nil, false
	s.epoch++
	if s.verdict = judge(s.cursor.Catalog, s.codec.stored); s.verdict.unusable != nil {
		return s.verdict.unusable
	}
	state, revision, err := s.replayer.restore(img.Snapshot, img.Batches, s.cursor.Catalog)
	s.replayer.release()
	if state != nil && revision >= s.revision {
		s.view.Lock()
		s.committed, s.revision = state, revision
		s.view.Unlock()
	}
	if err == nil {
		s.stall = nil
	}
	return err
}
