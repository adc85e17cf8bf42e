package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *core) Changes(ctx context.Context, after uint64) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		f := changeFeed{
			history: history{s, ctx}, after: after, yield: yield,
			decoder: replica.NewDecoder(&s.program.Program, slog.New(slog.DiscardHandler)),
		}
		if f.run(); f.err != nil {
			yield(change{}, f.err)
		}
	}
}

// A changeFeed is one range over Changes.
type changeFeed struct {
	history
	decoder *replica.Decoder
	yield   func(change, error) bool
	after   uint64 // the last revision that was yielded
	guessed uint64 // and the last one of an unreported batch

	// cursor, if set, is where it last read the log. held are the batches from there
	// that it has not yielded, since the first of them is unreported.
	cursor *journal.Cursor
	held   []*journal.Batch

	// Either ends the feed.
	declined bool
	err      error
}

func (f *changeFeed) ended() bool { return f.declined || f.err != nil }

// run yields what the handle passes on, and reads from the log what that has missed.
func (f *changeFeed) run() {
	w := f.watch(f.ctx, true)
	defer w.Stop()
	f.err = f.reach(f.after)
	for first := true; !f.ended(); first = false {
		failure := f.failure()
		batches, gap := w.Take()
		if sound := w.Sound(); sound < f.guessed {
			f.err = named(f.name, fmt.Errorf("%w: revisions after %d were yielded before their outcome was recorded, "+
				"and the log has recorded another; discard them, and resume from there", ErrDiverged, sound))
			return
		}
		for _, b := range batches {
			if f.readLog(b.Revision); !f.ended() {
				f.yieldBatch(b, f.decoder.Accepted)
			}
		}
		if gap || first {
			f.readLog(f.Revision())
		}
		if f.ended() {
			return
		}
		if f.err = failure; f.err == nil {
			w.Sleep(f.ctx)
			f.err = f.ctx.Err()
		}
	}
}

// readLog yields the updates through a revision, at least, from the log.
func (f *changeFeed) readLog(through uint64) {
	for pace := (retry.Backoff{}); f.after < through && !f.ended(); {
		before := f.after
		err := f.patiently(func() error {
			err := f.readOn(through)
			if errors.Is(err, segment.ErrTruncated) {
				f.cursor = nil
			}
			return err
		})
		if err == nil && len(f.held) > 0 && !f.ended() {
			err = f.yieldUnreported()
		}
		if err == nil && f.after == before {
			err = pace.Sleep(f.ctx)
		}
		if err != nil && !f.ended() {
			f.err = err
		}
	}
}

// readOn reads towards a revision, as far as the log's tail.
func (f *changeFeed) readOn(through uint64) error {
	landmarks, early := f.landmarks(), func(l journal.Landmark) bool { return l.Revision <= f.after }
	if f.cursor == nil || slices.ContainsFunc(landmarks, func(l journal.Landmark) bool { return early(l) && l.Start > f.cursor.Read }) {
		s, err := journal.Find(f.ctx, f.log, landmarks, early)
		if errors.Is(err, ErrCompacted) && s.Rewrite && s.Revision == f.after+1 {
			f.yieldRewrite(s)
		} else if err != nil {
			return err
		}
		cursor, backlog := journal.NewCursor(s)
		f.cursor, f.held = &cursor, backlog
	}
	if f.yieldReported(); f.ended() || f.after >= through {
		return nil
	}
	tail, err := f.log.Tail(f.ctx)
	if err != nil {
		return err
	}
	for e, err := range f.cursor.Events(f.ctx, f.log, tail) {
		if err != nil {
			return err
		}
		if f.cursor.Keys = (journal.Keys{}); e.Batch != nil { // They are of no use here, and would pile up.
			f.held = append(f.held, e.Batch)
		}
		if f.yieldReported(); e.Snapshot != nil && e.Snapshot.Rewrite && e.Snapshot.Revision > f.after && !f.ended() {
			f.yieldRewrite(e.Snapshot)
		}
		if f.ended() || f.after >= through {
			break
		}
	}
	return nil
}

func (f *changeFeed) yieldReported() {
	for ; len(f.held) > 0 && !f.held[0].Unreported && !f.ended(); f.held = f.held[1:] {
		b := f.held[0]
		f.yieldBatch(b, func(call journal.Call) (replica.Update, error) {
			if err := f.checkVersion(call.Revision); err != nil {
				return nil, err
			}
			_, u, err := f.decoder.Decode(b, call, f.cursor.Catalog)
			return u, err
		})
	}
}

// yieldUnreported yields the batches at the log's end that the handle has run.
func (f *changeFeed) yieldUnreported() error {
	for _, held := range f.held {
		b, err := f.outcome(held)
		if err != nil || b == nil || b.Revision > f.after || f.ended() {
			return err
		}
		f.yieldBatch(b, f.decoder.Accepted)
	}
	return nil
}

func (f *changeFeed) yieldBatch(b *journal.Batch, decode func(journal.Call) (replica.Update, error)) {
	if b.End() <= f.after {
		return
	}
	for call := range b.Calls {
		if call.Revision <= f.after {
			continue
		}
		if b.Unreported {
			f.guessed = call.Revision
		}
		u, err := decode(call)
		if err == nil && u == nil {
			err = fmt.Errorf("%w: revision %d calls %s, which this binary has dropped", ErrIncompatible, call.Revision, call.ID)
		}
		if f.err = named(f.name, err); f.err != nil || !f.yieldChange(changeOf(b, call, u)) {
			return
		}
	}
}

func (f *changeFeed) yieldRewrite(s *journal.Snapshot) {
	state, err := typed.State(nil), errVersion(s.Schema.State.Version, f.program.Schema.State.Version, s.Revision)
	if err == nil {
		state, err = f.program.Load(s.State)
	}
	if f.err = named(f.name, err); f.err == nil {
		f.yieldChange(change{Revision: s.Revision, State: state, Time: time.Unix(0, s.Time).UTC(), Actor: s.Actor})
	}
}

func (f *changeFeed) yieldChange(c change) (more bool) {
	if f.err = f.ctx.Err(); f.err == nil {
		f.after, f.declined = c.Revision, !f.yield(c, nil)
	}
	return !f.ended()
}

func (f *changeFeed) checkVersion(revision uint64) error {
	return errVersion(f.cursor.Catalog.Latest().Version, f.program.Schema.State.Version, revision)
}

func errVersion(then, now int, revision uint64) error {
	if then == now {
		return nil
	}
	return fmt.Errorf("%w: at revision %d it was at version %d, and this binary is at %d", ErrIncompatible, revision, then, now)
}
