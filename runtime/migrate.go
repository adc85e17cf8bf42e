package runtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Migration is for generated code. It leads to S from earlier versions.
type Migration[S any] interface {
	// attach opens the log at the version it is stored in.
	attach(p place, img *journal.Image) (oldLog, func(context.Context) (S, point, error), error)
}

// MigrateFrom is for generated code. It makes a [Migration] of a function.
func MigrateFrom[Old, New any](old *Schema[Old], migrate func(Old) (New, error)) Migration[New] {
	return migration[Old, New]{old, migrate}
}

type migration[Old, New any] struct {
	old *Schema[Old]
	fn  func(Old) (New, error)
}

func (m migration[Old, New]) attach(p place, img *journal.Image) (oldLog, func(context.Context) (New, point, error), error) {
	c, err := newCodec(m.old)
	if err != nil {
		return nil, nil, err
	}
	log, read, err := attachAtOrBefore(p, c, img)
	return log, func(ctx context.Context) (next New, at point, err error) {
		old, at, err := read(ctx)
		if err != nil {
			return next, at, err
		}
		if next, err = m.run(old); err != nil {
			err = fmt.Errorf("the migration from version %d failed, and nothing was changed: %w", c.desc.Version, err)
		}
		return next, at, err
	}, err
}

func (m migration[Old, New]) run(old Old) (_ New, err error) {
	defer catch(&err)
	return m.fn(old)
}

// attachAtOrBefore opens a log that is at c's version or an earlier one. It
// returns the handle, and a function that gives the latest value in c's version.
func attachAtOrBefore[S any](p place, c *codec[S], img *journal.Image) (oldLog, func(context.Context) (S, point, error), error) {
	switch stored := img.Cursor.Catalog.Latest().Version; {
	case stored == c.desc.Version:
		s, err := attach(p, c, img, time.Time{})
		if err != nil {
			return nil, nil, err
		}
		return s, s.readForMigration, nil
	case stored > c.desc.Version || c.Previous == nil:
		return nil, nil, fmt.Errorf("%w: it is at version %d, and this binary has no //syncgen:migrate function from there",
			ErrIncompatible, stored)
	}
	log, read, err := c.Previous.attach(p, img)
	return log, func(ctx context.Context) (S, point, error) {
		state, at, err := read(ctx)
		if err == nil && c.MakeMaps != nil {
			c.MakeMaps(&state)
		}
		return state, at, err
	}, err
}

// A point is where in the log a value was read.
type point struct {
	header   journal.Header
	position segment.Position
}

// An oldLog is a handle of the stored version, whatever its type.
type oldLog interface {
	setSeal(ctx context.Context, version int) error
	commitOrigin(ctx context.Context, last *journal.Record, on journal.Link) error
	halt()
}

// errOvertaken means that another migrator has changed the log meanwhile.
var errOvertaken = errors.New("overtaken by another migrator")

// unsealTime bounds the attempt to unseal after a failure.
const unsealTime = 5 * time.Second

// migrate makes one attempt to bring the log to c's version. It returns nil if
// the log is worth another look, whoever has changed it.
func migrate[S any](ctx context.Context, p place, c *codec[S], img *journal.Image) error {
	p.opts.policy, p.opts.logger = Never(), slog.New(migratorLog{p.opts.logger.Handler()})
	log, read, err := attachAtOrBefore(p, c, img)
	if err != nil {
		return err
	}
	defer log.halt()
	convert := func() ([]byte, point, error) {
		state, at, err := read(ctx)
		if err != nil {
			return nil, at, err
		}
		encoded, err := c.origin(at.header, state)
		return encoded, at, err
	}

	if img.Cursor.Sealed == 0 {
		// The dry run spares the old writers a seal that would lead nowhere.
		if _, _, err := convert(); err != nil {
			return ignoreOvertaken(err)
		}
		err = log.setSeal(ctx, c.desc.Version)
	}
	if err == nil {
		err = writeOrigin(ctx, p.seg, log, convert)
	}
	if err = ignoreOvertaken(err); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unsealTime)
		defer cancel()
		if err := ignoreOvertaken(log.setSeal(ctx, 0)); err != nil {
			p.opts.logger.Error("syncgen: a failed migration may have left the log sealed, until a process of the new version opens it", "error", err)
		}
	}
	return err
}

// A migratorLog leaves out the warning that the old version's handle has met
// newer code. Either the migration has landed, or it fails with that error.
type migratorLog struct{ slog.Handler }

func (h migratorLog) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if err, ok := attr.Value.Any().(error); ok && r.Level == slog.LevelWarn && errors.Is(err, ErrNewerSchema) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}

func ignoreOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// writeOrigin stores the migrated state in a sealed log.
func writeOrigin(ctx context.Context, seg segment.Segment, log oldLog, convert func() ([]byte, point, error)) error {
	encoded, at, err := convert()
	if err != nil {
		return err
	}
	if at.header.Sealed == 0 {
		return errOvertaken
	}
	parts, err := journal.Split(encoded, at.header.Identity, journal.NewID(), 0, seg.MaxRecordSize())
	if err != nil {
		return err
	}
	last := len(parts) - 1
	for i := range last {
		if err := journal.AppendAny(ctx, seg, &parts[i]); err != nil {
			return err
		}
	}
	if err := log.commitOrigin(ctx, &parts[last], at.header.Link); err != nil {
		return err
	}
	// The origin ranks at its last part but needs them all, so truncation stops
	// before the first. If it fails, the next compaction makes up for it.
	_ = seg.Truncate(ctx, at.position)
	return nil
}

// asOld runs a task unless the log has left this handle's version.
func (s *Synchronizer[S]) asOld(ctx context.Context, task func() error) error {
	return unnamed(s.submit(ctx, work[S]{task: func() error {
		if err := s.confirm(); err != nil {
			return again(err)
		}
		if s.cursor.Catalog.Latest().Version != s.codec.desc.Version {
			return errOvertaken
		}
		return task()
	}}))
}

func (s *Synchronizer[S]) readForMigration(ctx context.Context) (none S, _ point, _ error) {
	var state *S
	var at point
	err := s.asOld(ctx, func() (err error) {
		if err := errors.Join(s.stall, s.verdict.lossy); err != nil {
			return fmt.Errorf("cannot migrate from version %d: %w", s.codec.desc.Version, err)
		}
		at = point{s.cursor.CloneHeader(), s.cursor.Position}
		state, err = s.codec.clone(s.committed)
		return err
	})
	if err != nil {
		return none, point{}, err
	}
	return *state, at, nil
}

// setSeal seals the log for a version, or unseals it if that is 0.
func (s *Synchronizer[S]) setSeal(ctx context.Context, version int) error {
	return s.asOld(ctx, func() error {
		if (s.cursor.Sealed == 0) == (version == 0) {
			return nil
		}
		return s.commit(&journal.Record{Kind: journal.KindSeal, Seal: version}, time.Now())
	})
}

// commitOrigin appends a migration's last part, if no conditional record has
// come since the one that the migration read.
func (s *Synchronizer[S]) commitOrigin(ctx context.Context, last *journal.Record, on journal.Link) error {
	return s.asOld(ctx, func() error {
		if s.cursor.Link != on {
			return errOvertaken
		}
		return s.commit(last, time.Now())
	})
}
