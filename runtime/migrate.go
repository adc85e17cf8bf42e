package runtime

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Migration is for generated code. It leads to S from earlier versions.
type Migration[S any] interface {
	attach(m *migrator, img *journal.Image) (read func() (S, error), err error)
}

// MigrateFrom is for generated code. It makes a [Migration] of a function.
func MigrateFrom[Old, New any](old *Schema[Old], migrate func(Old) (New, error)) Migration[New] {
	return migration[Old, New]{old, migrate}
}

type migration[Old, New any] struct {
	old *Schema[Old]
	fn  func(Old) (New, error)
}

// attach gives m a session at the version that the log is stored in. It returns a
// function that converts that session's state.
func (step migration[Old, New]) attach(m *migrator, img *journal.Image) (func() (New, error), error) {
	p, err := newProgram(step.old, sameFields[Old](m.initial))
	if err != nil {
		return nil, err
	}
	version := p.Schema.State.Version
	var read func() (Old, error)
	switch stored := img.Cursor.Catalog.Latest().Version; {
	case stored == version:
		read, err = attachSession(m, p, img)
	case stored > version || step.old.Previous == nil:
		err = errNoMigration(stored)
	default:
		read, err = step.old.Previous.attach(m, img)
	}
	return func() (next New, err error) {
		old, err := read()
		if err != nil {
			return next, err
		}
		if next, err = step.run(p, old); err != nil {
			err = fmt.Errorf("the migration from version %d failed, and nothing was changed: %w", version, err)
		}
		return next, err
	}, err
}

func (step migration[Old, New]) run(p *replica.Program[Old], old Old) (_ New, err error) {
	defer catch(&err)
	for _, prepare := range []func(*Old){step.old.MakeMaps, p.SetLocal, p.Rebuild} {
		if prepare != nil {
			prepare(&old)
		}
	}
	return step.fn(old)
}

func errNoMigration(stored int) error {
	return fmt.Errorf("%w: it is at version %d, and this binary has no //syncgen:migrate function from there", ErrIncompatible, stored)
}

// sameFields returns a T with those of another struct's fields that it has too, by name
// and type. An earlier version gets its local fields so.
func sameFields[T any](from reflect.Value) *T {
	to := new(T)
	for f, value := range reflect.ValueOf(to).Elem().Fields() {
		if source, ok := from.Type().FieldByName(f.Name); ok && source.Type == f.Type && len(source.Index) == 1 {
			reflect.NewAt(f.Type, value.Addr().UnsafePointer()).Elem().
				Set(reflect.NewAt(f.Type, from.Field(source.Index[0]).Addr().UnsafePointer()).Elem())
		}
	}
	return to
}

// oldSession is a session of the stored version, whatever its type.
type oldSession interface {
	Insist(attempt func() session.Result) error
	Confirm() error
	Announce(r *journal.Record) session.Result
	CommitOrigin(encoded []byte, attempt uint64, p commit.Proposal, callers session.Callers) commit.Step
}

// A migrator makes one attempt to bring a log to a version.
type migrator struct {
	// ctx is the opener's. life outlasts it by graceTime, so that a seal is not left behind.
	ctx, life context.Context
	endLife   context.CancelFunc
	seg       segment.Segment
	opts      options
	initial   reflect.Value

	old    oldSession
	cursor *journal.Cursor
	from   int // the stored version
}

// graceTime bounds the attempt to unseal after a failure.
const graceTime = 5 * time.Second

// errOvertaken means that another migrator has changed the log meanwhile.
var errOvertaken = errors.New("overtaken by another migrator")

func attachSession[S any](m *migrator, p *replica.Program[S], img *journal.Image) (read func() (S, error), err error) {
	s := session.New(m.ctx, m.seg, p, session.Config{Reinterpret: m.opts.reinterpret, Logger: m.opts.logger})
	m.old, m.cursor, m.from = s, &s.Cursor, p.Schema.State.Version
	err = s.Adopt(img, time.Now())
	s.Ctx = m.life
	return func() (S, error) {
		if err := errors.Join(s.Replica.Stall(), s.Replica.Verdict().Lossy); err != nil {
			return *new(S), fmt.Errorf("cannot migrate from version %d: %w", m.from, err)
		}
		state, _, err := s.Replica.View.Copy()
		return *state, err
	}, err
}

// insist repeats an attempt on the log as it is now, unless that has left the stored version.
func (m *migrator) insist(ctx context.Context, attempt func() session.Result) error {
	return m.old.Insist(func() session.Result {
		if err := ctx.Err(); err != nil {
			return session.Result{Err: err}
		}
		if err := m.old.Confirm(); err != nil {
			return session.FromStore(err)
		}
		if m.cursor.Catalog.Latest().Version != m.from {
			return session.Result{Err: errOvertaken}
		}
		return attempt()
	})
}

// setSeal seals the log for a version, or unseals it if that is 0.
func (m *migrator) setSeal(ctx context.Context, version int) error {
	return m.insist(ctx, func() session.Result {
		if (m.cursor.Sealed == 0) == (version == 0) {
			return session.Result{}
		}
		return m.old.Announce(&journal.Record{Kind: journal.KindSeal, Seal: version})
	})
}

// migrate makes one attempt to bring the log to this version. It returns nil if the
// log is worth another look, whoever has changed it.
func (o *opening[S]) migrate(ctx context.Context, img *journal.Image) error {
	if o.schema.Previous == nil {
		return errNoMigration(img.Cursor.Catalog.Latest().Version)
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, cancel) })()
	m := &migrator{ctx: ctx, life: life, endLife: cancel, seg: o.seg, opts: o.opts, initial: reflect.ValueOf(&o.initial).Elem()}
	read, err := o.schema.Previous.attach(m, img)
	if err != nil {
		return err
	}
	convert := func(format int) (*journal.Snapshot, []byte, error) {
		state, err := read()
		if err != nil {
			return nil, nil, err
		}
		now := time.Now().UnixNano()
		head := &journal.Snapshot{Header: m.cursor.AfterOrigin(0), Time: now, Landmarks: m.cursor.Keep(now, m.cursor.Writers.OldestHeld(0, 0))}
		head.Format = format
		encoded, err := encodeOrigin(o.schema, o.program, head, state)
		return head, encoded, err
	}

	if img.Cursor.Sealed == 0 {
		// The dry run spares the old writers a seal that would lead nowhere.
		err := m.insist(ctx, func() session.Result {
			settings, err := o.settings(&m.cursor.Header, false)
			if settings != nil {
				_, _, err = convert(settings.Format)
			} else if err == nil {
				_, _, err = convert(m.cursor.Format)
			}
			return session.Result{Err: err}
		})
		if err != nil {
			return ignoreOvertaken(err)
		}
		err = m.setSeal(ctx, o.program.Schema.State.Version)
		if err != nil {
			return m.giveUp(err)
		}
	}
	return m.giveUp(m.insist(ctx, func() session.Result {
		if m.cursor.Sealed == 0 {
			return session.Result{Err: errOvertaken}
		}
		if r := o.configure(&m.cursor.Header, m.old.Announce); r != (session.Result{}) {
			return r
		}
		return m.writeOrigin(convert)
	}))
}

// writeOrigin makes one attempt to store the migrated state in a sealed log. It commits
// only if no counted record has come since the state was read.
func (m *migrator) writeOrigin(convert func(format int) (*journal.Snapshot, []byte, error)) session.Result {
	start, position := time.Now(), m.cursor.Position
	head, encoded, err := convert(m.cursor.Format)
	if err != nil {
		return session.Result{Err: err}
	}
	done := m.old.CommitOrigin(encoded, journal.NewID(), commit.Proposal{Start: start}, m)
	if !done.Committed() {
		return session.Retry(done)
	}
	// The origin ranks at its last part but needs them all, so truncation stops
	// before the first. If it fails, the next compaction makes up for it.
	_ = m.seg.Truncate(m.ctx, journal.Through(head.Landmarks, position))
	return session.Result{}
}

// SetSent and Waiting implement [session.Callers].
func (m *migrator) SetSent(bool) bool { return true }
func (m *migrator) Waiting() bool     { return m.ctx.Err() == nil }

// giveUp unseals the log after an error, if there is one, and returns what migrate is to.
func (m *migrator) giveUp(err error) error {
	if err = ignoreOvertaken(err); err == nil {
		return nil
	}
	defer time.AfterFunc(graceTime, m.endLife).Stop()
	if err := ignoreOvertaken(m.setSeal(m.life, 0)); err != nil {
		m.opts.logger.Error("syncgen: a failed migration may have left the log sealed, until a process of the new version opens it", "error", err)
	}
	return err
}

func ignoreOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}
