package runtime

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A migrator makes one attempt to bring a log to a version.
type migrator struct {
	// ctx is the opener's. life outlasts it by graceTime, so that a seal is not left behind.
	ctx, life context.Context
	endLife   context.CancelFunc
	seg       segment.Segment
	opts      options
	initial   reflect.Value

	old    *session.Session
	cursor *journal.Cursor
	from   int // the stored version
}

// graceTime bounds the attempt to unseal after a failure.
const graceTime = 5 * time.Second

// errOvertaken means that another migrator has changed the log meanwhile.
var errOvertaken = errors.New("overtaken by another migrator")

// attach starts the session of the stored version.
func (m *migrator) attach(p *program, img *journal.Image) error {
	s := session.New(m.ctx, m.seg, &p.Program, session.Config{Reinterpret: m.opts.reinterpret, Logger: m.opts.logger})
	m.old, m.cursor, m.from = s, &s.Cursor, p.Schema.State.Version
	err := s.Adopt(img, time.Now())
	s.Ctx = m.life
	return err
}

// read returns a copy of that session's state.
func (m *migrator) read() (typed.State, error) {
	r := m.old.Replica
	if err := errors.Join(r.Stall(), r.Verdict().Lossy); err != nil {
		return nil, fmt.Errorf("cannot migrate from version %d: %w", m.from, err)
	}
	state, _, err := r.View.Copy()
	return state, err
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
func (o *opening) migrate(ctx context.Context, img *journal.Image) error {
	if o.program.previous == nil {
		return errNoMigration(img.Cursor.Catalog.Latest().Version)
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, cancel) })()
	m := &migrator{ctx: ctx, life: life, endLife: cancel, seg: o.seg, opts: o.opts, initial: o.initial.Struct()}
	read, err := o.program.previous.attach(m, img)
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
		encoded, err := o.program.encodeOrigin(head, state)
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
