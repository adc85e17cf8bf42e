package timeline

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Entries yields the entries that a query selects, oldest first. It starts at the nearest
// retained snapshot, and holds one state in memory. An error comes last.
func (l *Log) Entries(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		q.Changes = q.Changes || len(q.Path) > 0
		r := reader{log: l, query: q, yield: yield, done: q.After}
		err := r.awaitReports(ctx)
		if err == nil {
			err = r.run(ctx)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

// errStopped unwinds a reader that has nothing more to yield.
var errStopped = errors.New("stopped")

// A reader turns a log's records into entries.
type reader struct {
	log   *Log
	query Query
	yield func(Entry, error) bool

	history *journal.History // nil if the log must be loaded again
	// base is the snapshot that began the version being read, and types are those since.
	// active are the schemas that have made patches since.
	base   *journal.Snapshot
	active []journal.SchemaID
	types  *typing
	filter filter
	// state is at the revision reached. It is nil unless changes are wanted and known, and
	// is right only within the query's path.
	state   *State
	reached uint64
	// done is the last revision accounted for, and marked the number of the last batch that
	// was yielded while unreported.
	done, marked uint64
}

func (r *reader) run(ctx context.Context) error {
	err := r.checkPath()
	if err == nil {
		err = r.start(ctx, r.log.Image)
	}
	for errors.Is(err, segment.ErrTruncated) {
		err = r.restart(ctx)
	}
	switch {
	case err != nil:
		return err
	case r.query.Follow:
		return r.follow(ctx)
	}
	return r.unreported()
}

// awaitReports waits a little for the outcomes of the log's last calls if changes are
// wanted. Those calls would otherwise all count as possible changes to any path.
func (r *reader) awaitReports(ctx context.Context) error {
	l, q := r.log, &r.query
	if !q.Changes || q.Follow || l.Unreported() == 0 || q.Through != 0 && q.Through <= l.Image.Cursor.Revision {
		return nil
	}
	later, reported, err := l.awaitReports(ctx)
	if reported {
		q.Through = cmp.Or(q.Through, later.Image.Cursor.Revision)
	}
	r.log = later
	return err
}

// checkPath refuses a path that the state's type cannot have, such as a mistyped field.
func (r *reader) checkPath() error {
	if len(r.query.Path) == 0 {
		return nil
	}
	s, err := newState(r.log.currentTyping(), 0, r.log.Image.Snapshot.State)
	if err == nil {
		_, err = s.locate(r.query.Path)
	}
	return err
}

func (r *reader) restart(ctx context.Context) error {
	l, err := Open(ctx, r.log.Segment)
	if err != nil {
		return err
	}
	return r.start(ctx, l.Image)
}

// start yields what is new in a log as of an image.
func (r *reader) start(ctx context.Context, img *journal.Image) error {
	h := journal.NewHistory(r.log.Segment, img.Snapshot)
	if img.Snapshot.StateRevision() > r.done || img.Cursor.Base.Legacy() {
		var err error
		h, err = journal.OpenHistory(ctx, r.log.Segment, img.Cursor.Landmarks(), func(l journal.Landmark) bool { return l.Revision <= r.done })
		if err != nil && !errors.Is(err, journal.ErrCompacted) {
			return err
		}
	}
	r.history = h
	if err := r.adopt(h.Start); err != nil {
		return err
	}
	return r.read(ctx, img.Cursor.Read)
}

func (r *reader) read(ctx context.Context, through segment.Position) error {
	for event, err := range r.history.Read(ctx, through) {
		switch s := event.Snapshot; {
		case err != nil:
		case event.Batch != nil:
			err = r.batch(event.Batch)
		case s != nil && (s.Origin || r.query.Changes && r.state == nil && s.StateRevision() == r.reached):
			err = r.adopt(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adopt goes on from a snapshot, and yields what that shows to have happened: a gap, a
// migration, or a rewrite in an earlier format.
func (r *reader) adopt(s *journal.Snapshot) (err error) {
	before, previous := r.state, r.base
	r.base, r.active, r.reached, r.state = s, nil, s.StateRevision(), nil
	r.retype(s.Catalog)
	if r.query.Changes {
		r.state, err = newState(r.types, r.reached, s.State)
		if err != nil {
			return err
		}
		r.state.Time = time.Unix(0, s.Time).UTC()
	}

	e := Entry{
		First: r.reached, Last: r.reached, Time: time.Unix(0, s.Time).UTC(),
		Calls: []Call{{Revision: r.reached, Actor: s.Actor}},
	}
	if previous != nil && previous.Schema.State.Version != s.Schema.State.Version {
		e.Kind, e.From, e.To = Migration, previous.Schema.State.Version, s.Schema.State.Version
	} else if s.TakesRevision && !s.Legacy() {
		e.Kind, e.To = Migration, s.Schema.State.Version
	}
	lost := r.reached
	if s.TakesRevision {
		lost--
	}
	if lost > r.done {
		if err := r.emit(Entry{Kind: Gap, First: r.done + 1, Last: lost}); err != nil {
			return err
		}
		before = nil
	}
	if isNew := r.reached > r.done || e.Kind == Migration && !s.TakesRevision && r.reached == r.done; !isNew {
		return nil
	}
	if before != nil {
		_, old := before.find(r.query.Path)
		path, now := r.state.find(r.query.Path)
		e.Changes = slices.Collect(render.DiffAt(path, old, now))
		if len(e.Changes) == 0 && len(r.query.Path) > 0 {
			return r.pass(e.Last)
		}
	}
	return r.emit(e)
}

func (r *reader) retype(catalog journal.Catalog) {
	r.types = r.log.typing(r.base, catalog, r.active...)
	r.filter = filter{r.query.Path, map[filterStep][]byte{}}
	if r.state != nil {
		r.state.typing = r.types
	}
}

func (r *reader) batch(b *journal.Batch) error {
	// A catalog is never changed in place. The cursor's may be that of the next version already.
	if now := r.history.Cursor.Catalog; &now[0] != &r.types.catalog[0] && now.Latest().Version == r.base.Schema.State.Version {
		r.retype(now)
	}
	if !slices.Contains(r.active, b.PatchedBy) {
		r.active = append(r.active, b.PatchedBy)
		r.retype(r.types.catalog)
	}
	if !b.Unreported {
		r.reached = b.End()
	}
	if b.Legacy {
		r.state = nil
	}
	for piece := range b.Patches {
		if err := r.piece(piece); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) piece(piece *journal.Batch) error {
	isNew := piece.End() > r.done
	if r.state == nil || piece.Unreported {
		if !isNew {
			return nil
		}
		return r.emitPiece(piece, nil, nil)
	}
	t := newTransition(r.state, piece, &r.filter)
	if !isNew {
		return t.finish()
	}
	changes, more := t.begin()
	switch {
	case t.err != nil:
		return t.err
	case len(changes) == 0 && len(r.query.Path) > 0:
		return r.pass(piece.End())
	}
	err := r.emitPiece(piece, changes, more)
	return cmp.Or(t.finish(), err)
}

// emitPiece leaves out the calls that have been accounted for.
func (r *reader) emitPiece(piece *journal.Batch, changes []render.Difference, more iter.Seq[render.Difference]) error {
	e := r.types.entry(piece)
	e.Changes, e.More = changes, more
	if e.First <= r.done {
		e.Calls, e.First = e.Calls[r.done+1-e.First:], r.done+1
	}
	return r.emit(e)
}

func (r *reader) emit(e Entry) error {
	if r.query.Through != 0 && e.First > r.query.Through || !r.yield(e, nil) {
		return errStopped
	}
	if errors.Is(e.Unknown, ErrUnreported) {
		return nil // It comes again with its outcome.
	}
	return r.pass(e.Last)
}

// pass accounts for the revisions through one.
func (r *reader) pass(revision uint64) error {
	r.done = revision
	if r.query.Through != 0 && r.done >= r.query.Through {
		return errStopped
	}
	return nil
}

// unreported yields the calls that wait for their outcomes, each once.
func (r *reader) unreported() error {
	for _, b := range r.history.Cursor.Pending {
		if b.Number <= r.marked {
			continue
		}
		if err := r.batch(b); err != nil {
			return err
		}
		r.marked = b.Number
	}
	return nil
}

// follow rides out the store's failures until ctx ends.
func (r *reader) follow(ctx context.Context) error {
	var pace retry.Backoff
	failing := false
	for ctx.Err() == nil {
		if r.query.Idle != nil {
			r.query.Idle()
		}
		switch err := r.step(ctx); {
		case err == nil || ctx.Err() != nil && !errors.Is(err, errStopped):
			pace, failing = retry.Backoff{}, false
		case errors.Is(err, segment.ErrTruncated):
			r.history = nil
		case errors.Is(err, errStopped) || retry.Fatal(err) || errors.Is(err, journal.ErrNewer):
			return err
		default:
			if !failing && r.query.Trouble != nil {
				r.query.Trouble(err)
			}
			failing = true
			_ = pace.Sleep(ctx) // The loop's condition sees the same error.
		}
	}
	return ctx.Err()
}

// step waits for more of the log, and yields it.
func (r *reader) step(ctx context.Context) error {
	if r.history == nil {
		return r.restart(ctx)
	}
	pending, start := r.history.Cursor.Pending, time.Now()
	awaitsReport := len(pending) > 0 && pending[len(pending)-1].Number > r.marked
	if err := journal.Await(ctx, r.log.Segment, r.history.Cursor.Read); err != nil {
		return err
	}
	tail, err := r.log.Segment.Tail(ctx)
	if err != nil {
		return err
	}
	if awaitsReport && tail <= r.history.Cursor.Read && time.Since(start) >= reportPatience {
		return r.unreported()
	}
	return r.read(ctx, tail)
}
