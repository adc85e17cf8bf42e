package compact

import (
	"context"
	"math"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/digest"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A snapshot up to this size is audited before the read that found it returns. A
// larger one would hold up writes, so it is audited in the background. Among writers in
// company, who would all be held up at once, that begins sooner.
const (
	maxInlineAudit     = 1 << 20
	maxInlineInCompany = 64 << 10
)

// audit compares the committed copy with what another process's snapshot leads to.
// This finds what digests are too cheap to. If they differ the snapshot wins: it is
// what every later opener will see.
func (c *Compactor) audit(snapshot *journal.Snapshot) {
	s := c.session
	state, _ := s.Replica.Committed()
	position, read, catalog := s.Cursor.Position, s.Cursor.Read, s.Cursor.Catalog
	compare := func(ctx context.Context, state typed.State) digest.Likeness {
		img := journal.NewImage(snapshot)
		err := img.Extend(ctx, s.Log, position)
		if err == nil && len(img.Cursor.Pending) > 0 {
			err = img.Extend(ctx, s.Log, read) // for their reports
		}
		if img.Cursor.Catalog = catalog; err != nil {
			return digest.Equal // When the store cannot tell, the next snapshot will.
		}
		return c.compare(state, img)
	}
	if snapshot.Size <= maxInlineInCompany || snapshot.Size <= maxInlineAudit && !s.Writer.Ordered() {
		c.conclude(snapshot, compare(s.Ctx, state))
		return
	}
	if c.auditing {
		return
	}
	state, err := s.Program.Copy(state)
	if err != nil {
		c.conclude(snapshot, digest.Different) // No snapshot holds such a state.
		return
	}
	c.auditing = true
	c.config.Go(func() {
		likeness := compare(s.Health.Life, state)
		_ = c.config.Do(func() error { // It fails only if the handle has stopped.
			c.auditing = false
			if c.conclude(snapshot, likeness); likeness != digest.Equal {
				_ = s.CatchUp() // If this fails, the next round reloads.
			}
			return nil
		})
	})
}

func (c *Compactor) compare(state typed.State, img *journal.Image) digest.Likeness {
	s := c.session
	expected, _, err := replica.Replay(s.Program, img, math.MaxUint64, replica.Config{Reinterpret: s.Config.Reinterpret, MaxRecord: s.Log.MaxRecordSize()})
	if err != nil {
		return digest.Different // The copy got through what a new opener cannot.
	}
	return replica.Compare(s.Program, state, expected)
}

func (c *Compactor) conclude(snapshot *journal.Snapshot, likeness digest.Likeness) {
	switch likeness {
	case digest.Different:
		c.session.Config.Logger.Error("syncgen: the local copy has diverged from a snapshot and is replaced by it; "+
			"a mutator is not deterministic, or processes run different bodies of it", "revision", snapshot.Revision)
		c.session.Replica.Distrust(true)
	case digest.Equivalent: // A map that a struct has gained is nil here, and empty there.
		c.session.Replica.Distrust(false)
	case digest.Equal:
	}
}
