package engine

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// quickCopy is the size of a state up to which Watch copies the local one. Commits wait
	// for that, so a larger one is built from the log.
	quickCopy = 1 << 20
	// keepCopyFor is for how many patches a feed keeps a copy of the state that it no longer needs.
	keepCopyFor = 1000
)

// A Change is one step of a feed. Package runtime documents it.
type Change struct {
	Revision uint64
	State    typed.State
	Update   replica.Update
	Time     time.Time
	Actor    string
	// Ends says that it ends a transaction. If it is an update, it then has that one's Patch.
	Ends  bool
	Patch *Patch
}

// A Patch is what a transaction did.
type Patch struct {
	program *replica.Program
	piece   *journal.Batch
	catalog journal.Catalog
	// midway is set if the feed began inside the piece. Its consumer's copy may then be from
	// there, where the patch does not fit.
	midway *Past
}

// ApplyTo does the same to a state that belongs to no handle.
func (p *Patch) ApplyTo(state typed.State) error {
	if p.midway == nil {
		return p.program.Apply(state, p.piece, p.catalog)
	}
	end, err := p.midway.StateAt(p.piece.End())
	if err == nil {
		state.Struct().Set(end.Struct())
	}
	return err
}

// Watch yields the whole state, then each update, and the whole state again after a gap.
func (p Past) Watch() iter.Seq2[Change, error] { return p.feed(0, false) }

// Changes yields every update after a revision.
func (p Past) Changes(after uint64) iter.Seq2[Change, error] { return p.feed(after, true) }

func (p Past) feed(after uint64, gapless bool) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		f := feed{past: p, gapless: gapless, after: after, yield: yield, decoder: replica.NewDecoder(p.engine.Program)}
		f.watcher = p.engine.watch(p.ctx, true)
		defer f.watcher.stop()
		if err := f.run(); !errors.Is(err, errDeclined) {
			yield(Change{}, err)
		}
	}
}

// errDeclined ends a feed whose consumer wants no more.
var errDeclined = errors.New("declined")

// A feed is one range over Watch or Changes. It yields what the hub passes on, which is
// only ever reported batches. The two differ in how they get over a gap.
type feed struct {
	past    Past
	watcher *watcher
	decoder *replica.Decoder
	yield   func(Change, error) bool
	gapless bool
	after   uint64 // the last revision that was yielded

	// history, if set, is where it last read the log.
	history *journal.History
	// state, if set, is its own copy, from which it gives the calls that it cannot decode.
	// unused counts the patches since the last such.
	state  typed.State
	unused int
}

// run returns the error that ends the feed.
func (f *feed) run() error {
	e, ctx := f.past.engine, f.past.ctx
	if f.gapless {
		f.dropState()
		if err := f.past.reach(f.after); err != nil {
			return err
		}
	}
	for first := true; ctx.Err() == nil; first = false {
		failure := e.failure()
		backlog, gap := f.watcher.take()
		gap = gap || first
		if first && !f.gapless {
			backlog = nil
		}
		for _, d := range backlog {
			passed, err := f.deliver(d)
			if err != nil {
				return err
			} else if !passed {
				gap = true
				break
			}
		}
		if err := f.bridge(gap); err != nil {
			return err
		}
		if failure != nil {
			return failure
		}
		f.watcher.sleep(ctx)
	}
	return ctx.Err()
}

// deliver yields a batch from the hub. It reports false if the whole state has to stand for it.
func (f *feed) deliver(d delivery) (passed bool, err error) {
	if d.batch.Revision > f.after && !f.gapless {
		return false, nil
	}
	if err := f.readLog(d.batch.Revision); err != nil {
		return false, err
	}
	if d.before != nil && f.gapless && f.state == nil && d.batch.Revision == f.after {
		if f.state, err = f.past.engine.Program.Copy(d.before); err != nil {
			return false, err
		}
	}
	return f.yieldBatch(d.batch, d.catalog)
}

// bridge gets over a gap, if there is one.
func (f *feed) bridge(gap bool) error {
	switch {
	case !gap:
		return nil
	case f.gapless:
		if f.state == nil {
			f.watcher.needState() // The hub may have given it one in what it has missed.
		}
		return f.readLog(f.past.engine.hub.reported.Load())
	}
	state, revision, err := f.wholeState()
	if err != nil {
		return err
	}
	return f.yieldChange(Change{Revision: revision, State: state, Ends: true})
}

// wholeState returns a copy of the state that holds only reported calls.
func (f *feed) wholeState() (typed.State, uint64, error) {
	e, ctx := f.past.engine, f.past.ctx
	fromLog := e.View.Size(quickCopy) > quickCopy && e.Err() == nil
	for pace := (retry.Backoff{}); ; fromLog = !fromLog {
		if !fromLog {
			state, revision, err := e.View.Copy()
			if err != nil || revision <= e.hub.reported.Load() {
				return state, revision, Named(e.Name, err)
			}
			continue
		}
		if img, err := journal.Load(ctx, e.log); err == nil && img.Snapshot != nil && !e.Stopped() {
			state, revision, err := e.Program.Replay(ctx, img, img.Cursor.Revision)
			if err == nil && e.WaitUntil(ctx, func() bool { return e.View.Revision() >= revision }) == nil {
				return state, revision, nil
			}
		}
		if err := pace.Sleep(ctx); err != nil {
			return nil, 0, err
		}
		if failure := e.failure(); failure != nil && e.View.Revision() > e.hub.reported.Load() {
			return nil, 0, failure
		}
	}
}

// readLog yields the updates through a revision, at least, from the log.
func (f *feed) readLog(through uint64) error {
	for pace := (retry.Backoff{}); f.after < through; {
		before := f.after
		var yielding error // is no failure of the store, and so is not retried
		err := f.past.patiently(func() (err error) {
			yielding, err = f.readOn(through)
			if errors.Is(err, segment.ErrTruncated) {
				f.history = nil
			}
			return err
		})
		if err == nil && yielding == nil && f.after == before {
			err = pace.Sleep(f.past.ctx)
		}
		if yielding != nil {
			return yielding
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readOn reads towards a revision, as far as the log's tail.
func (f *feed) readOn(through uint64) (yielding, reading error) {
	e := f.past.engine
	landmarks, early := f.past.landmarks(), func(l journal.Landmark) bool { return l.Revision <= f.after }
	if f.history == nil || slices.ContainsFunc(landmarks, func(l journal.Landmark) bool { return early(l) && l.Start > f.history.Cursor.Read }) {
		h, err := journal.OpenHistory(f.past.ctx, e.log, landmarks, early)
		if errors.Is(err, journal.ErrCompacted) && h.Start.TakesRevision && h.Start.Revision == f.after+1 {
			yielding, err = f.yieldOrigin(h.Start), nil
		}
		if yielding != nil || err != nil {
			return yielding, err
		}
		f.history = h
	}
	for event, err := range f.history.ReadToTail(f.past.ctx) {
		if err != nil {
			return nil, err
		}
		cursor := &f.history.Cursor
		cursor.Keys = journal.Keys{} // They are of no use here, and would pile up.
		switch b, s := event.Batch, event.Snapshot; {
		case b != nil && b.End() > f.after:
			yielding = Named(e.Name, e.Program.CheckVersion(cursor.Catalog.Latest(), f.after+1))
			if yielding == nil {
				_, yielding = f.yieldBatch(b, cursor.Catalog)
			}
		case s != nil && s.TakesRevision && s.Revision > f.after:
			yielding = f.yieldOrigin(s)
		}
		if yielding != nil || f.after >= through {
			break
		}
	}
	return yielding, nil
}

// yieldBatch yields the updates of a batch that are new. It reports false at a call that
// it cannot decode, unless the feed has to be gapless.
func (f *feed) yieldBatch(b *journal.Batch, catalog journal.Catalog) (passed bool, err error) {
	for piece := range b.Patches {
		if piece.End() <= f.after {
			continue
		}
		var updates []replica.Update
		for _, call := range piece.Updates {
			updates = append(updates, f.decoder.Decode(piece, call, catalog))
		}
		opaque := slices.Contains(updates, nil)
		if opaque && !f.gapless {
			return false, nil
		}
		patch := &Patch{program: f.past.engine.Program, piece: piece, catalog: catalog}
		if piece.Revision < f.after {
			patch.midway = &f.past
		}
		if err := f.follow(patch, opaque); err != nil {
			return false, err
		}
		for revision, call := range piece.Updates {
			if revision <= f.after {
				continue
			}
			c := Change{Revision: revision, Time: piece.When(), Actor: string(call.Actor), Ends: revision == piece.End()}
			switch {
			case opaque: // Each of its revisions comes as the state after them all.
				c.State, err = patch.program.Copy(f.state)
			case c.Ends:
				c.Update, c.Patch = updates[len(updates)-1], patch
			default:
				c.Update = updates[revision-piece.Revision-1]
			}
			if err == nil {
				err = f.yieldChange(c)
			}
			if err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// follow takes the feed's own copy past a patch, if it has one or needs one.
func (f *feed) follow(patch *Patch, needed bool) (err error) {
	f.unused++
	if needed {
		f.unused = 0
	}
	if f.state != nil && (f.unused > keepCopyFor || patch.ApplyTo(f.state) != nil) {
		f.dropState()
	}
	if f.state == nil && needed {
		f.state, err = f.past.StateAt(patch.piece.End())
	}
	return err
}

func (f *feed) dropState() {
	f.state = nil
	f.watcher.needState()
}

// yieldOrigin yields a snapshot that has replaced the state.
func (f *feed) yieldOrigin(s *journal.Snapshot) error {
	e := f.past.engine
	f.dropState()
	if err := e.Program.CheckVersion(s.Schema.State, s.Revision); err != nil {
		return Named(e.Name, err)
	}
	state, err := e.Program.Load(s.State)
	if err != nil {
		return Named(e.Name, err)
	}
	return f.yieldChange(Change{Revision: s.Revision, State: state, Time: time.Unix(0, s.Time).UTC(), Actor: s.Actor, Ends: true})
}

func (f *feed) yieldChange(c Change) error {
	if err := f.past.ctx.Err(); err != nil {
		return err
	}
	f.after = c.Revision
	if !f.yield(c, nil) {
		return errDeclined
	}
	return nil
}
