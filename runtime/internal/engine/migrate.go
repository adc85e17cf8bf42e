package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// graceTime bounds the attempt to unseal after a failure.
const graceTime = 5 * time.Second

// A migration is a task of a handle on the stored version, which brings the log to a later one.
type migration struct {
	loop    *loop
	to      *replica.Program
	convert func(old typed.State) (typed.State, error)

	rehearsed bool
	// sealed says that it may have sealed the log, or has found it so.
	sealed bool
}

// migrate makes one attempt to bring the log to this version. It returns nil if the
// log is worth another look, whoever has changed it.
func (o *opening) migrate(ctx context.Context, img *journal.Image, loaded time.Time) error {
	from, convert, err := o.program.MigrationFrom(img.Cursor.Catalog.Latest().Version, o.initial)
	if err != nil {
		return err
	}
	opts := o.opts
	opts.Manual, opts.migrating = true, true
	e, err := o.start(ctx, from, opts, img, loaded)
	if errors.Is(err, journal.ErrNewer) && ctx.Err() == nil {
		if now, loadErr := journal.Load(ctx, o.seg); loadErr == nil && now.Cursor.Catalog.Latest().Version != from.Schema.State.Version {
			return nil // Another migrator has finished meanwhile.
		}
	}
	if err != nil {
		return err
	}
	defer e.halt()

	m := &migration{loop: &e.loop, to: o.program, convert: convert}
	err = e.run(ctx, m.advance)
	if err == nil {
		return nil
	}
	err = e.cause(err)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	if err := e.run(grace, m.unseal); err != nil {
		o.opts.Logger.Error("syncgen: a failed migration may have left the log sealed, until a process of the new version opens it", "error", err)
	}
	return err
}

// overtaken reads the whole log, and reports whether that has left the stored version.
func (m *migration) overtaken() (bool, error) {
	r := &m.loop.reader
	err := r.confirm()
	return r.cursor.Catalog.Latest().Version != r.engine.Program.Schema.State.Version, err
}

// advance takes the next step: a dry run, which spares the old writers a seal that would
// lead nowhere; the seal, so that they cannot starve it; and the migrated state.
func (m *migration) advance() commit.Outcome {
	r, s := &m.loop.reader, &m.loop.sender
	if overtaken, err := m.overtaken(); overtaken || err != nil {
		return commit.Of(err)
	}
	if err := errors.Join(r.replica.Err, r.replica.Verdict.Lossy); err != nil {
		return commit.Fail(fmt.Errorf("cannot migrate from version %d: %w", r.engine.Program.Schema.State.Version, err))
	}
	if r.cursor.Sealed != 0 {
		m.sealed = true
		return m.finish()
	}
	if !m.rehearsed {
		if _, err := m.encode(&journal.Snapshot{}); err != nil {
			return commit.Fail(err)
		}
		m.rehearsed = true
	}
	m.sealed = true
	return m.seal(s, m.to.Schema.State.Version)
}

// seal seals the log for a version, or unseals it if that is 0. The next attempt finds out
// whether it has.
func (m *migration) seal(s *sender, version int) commit.Outcome {
	if s.reader.cursor.Base.Legacy() {
		return again(s.introduce())
	}
	return again(s.announce(&journal.Record{Kind: journal.KindSeal, Seal: version}))
}

// finish stores the migrated state in a sealed log.
func (m *migration) finish() commit.Outcome {
	r, s, start := &m.loop.reader, &m.loop.sender, time.Now()
	if o, ok := s.ready(); !ok {
		return o
	}
	head := &journal.Snapshot{Header: r.cursor.AfterOrigin(r.replica.Revision() + 1), Landmarks: m.loop.compactor.landmarks(start), TakesRevision: true}
	head.Sealed = 0
	position := r.cursor.Position
	o := s.commitOrigin(head, start, m.encode)
	if o.Status != commit.Done {
		return again(o)
	}
	// The origin ranks at its last part but needs them all, so truncation stops
	// before the first. If it fails, the next compaction makes up for it.
	_ = r.log.Truncate(r.ctx, journal.Through(head.Landmarks, position))
	return o
}

func (m *migration) encode(head *journal.Snapshot) ([]byte, error) {
	state, _, err := m.loop.reader.replica.View.Copy()
	if err == nil {
		state, err = m.convert(state)
	}
	if err != nil {
		return nil, err
	}
	return m.to.StoreFirst(head, state)
}

// unseal follows a failure.
func (m *migration) unseal() commit.Outcome {
	if !m.sealed {
		return commit.Outcome{}
	}
	if overtaken, err := m.overtaken(); overtaken || err != nil || m.loop.reader.cursor.Sealed == 0 {
		return commit.Of(err)
	}
	return m.seal(&m.loop.sender, 0)
}
