package replica

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/digest"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Config says how a replica treats what it cannot reproduce, and whom it tells.
type Config struct {
	// Reinterpret accepts this binary's own replay.
	Reinterpret bool
	// Strict accepts no replay that may differ from the writer's, even where a
	// running program has to.
	Strict bool
	// MaxRecord is the store's limit on a record.
	MaxRecord int

	Logger *slog.Logger
	// Interrupt, if set, is asked before each call that is replayed. Its error ends the replay.
	Interrupt func() error
	// Publish, if set, is told of each batch that the committed copy has taken in,
	// with its outcome. A nil batch means that the copy has been replaced.
	Publish func(b *journal.Batch)
	// Retract, if set, is told that the updates after a revision, which have been
	// published, are not those of the log.
	Retract func(after uint64)
	// Stopwatch, if set, is running while calls run on the committed copy.
	Stopwatch Stopwatch
}

// A Stopwatch lets the replica's owner time some of its work.
type Stopwatch interface {
	Start()
	Stop()
}

// A Replica follows a cursor with typed copies. Apart from View, it belongs to one
// goroutine at a time.
type Replica struct {
	View  *View
	Draft Draft

	config Config
	cursor *journal.Cursor
	// copies has a view of its own while it is being brought up from a snapshot.
	copies   copies
	replayer replayer
	verdict  Verdict

	backlog []*journal.Batch // counted, and not yet run
	ledger  ledger

	// stall says why the committed copy has stopped, before the batch stalledOn if
	// there is one. The cursor goes on, in search of a snapshot beyond it.
	stall      error
	stalledOn  *journal.Batch
	unreported bool // stalledOn was
	// outdated says that the copies must be made afresh from the log, and wrong that
	// they may then go back.
	outdated, wrong bool

	changes, retractions, traces uint64
}

// New returns a replica that has no state until Adopt is called. It reads the cursor,
// and never moves it.
func New(p *Program, cursor *journal.Cursor, config Config) *Replica {
	r := &Replica{View: &View{program: p}, config: config, cursor: cursor}
	r.copies = copies{program: p, view: r.View, trust: newTrust(), stale: r.reportStale, stopwatch: config.Stopwatch}
	r.replayer = replayer{
		config: &r.config, cursor: cursor, copies: &r.copies,
		decoder: NewDecoder(p, config.Logger), peers: map[journal.SchemaID]*digest.Peer{},
	}
	r.Draft = Draft{exact: &r.copies, on: &r.copies, rehearsal: copies{program: p, trust: r.copies.trust}}
	return r
}

func (r *Replica) reportStale(ids []string) {
	r.traces++
	r.config.Logger.Error("syncgen: undoing a call left a trace, so the generated code does not match its mutator; "+
		"run go generate again. Until then each failure of it copies the whole state", "updates", ids)
}

// Verdict returns what this binary may do with the log.
func (r *Replica) Verdict() *Verdict { return &r.verdict }

// Stall returns the reason, if there is one, why the committed copy has stopped.
func (r *Replica) Stall() error { return r.stall }

// Outdated reports whether the replica needs a new image of the log before it is used.
func (r *Replica) Outdated() bool { return r.outdated }

// Level reports whether the committed copy has had all the records that the cursor has.
func (r *Replica) Level() bool {
	return len(r.backlog) == 0 && r.stall == nil && !r.outdated && r.copies.view == r.View
}

// Awaits reports whether the replica is waiting for a report on a record up to a number.
func (r *Replica) Awaits(number uint64) bool {
	return len(r.backlog) > 0 && (r.backlog[0].Number <= number || r.copies.view != r.View)
}

// Changes returns a number that rises whenever a transaction might come out differently.
func (r *Replica) Changes() uint64 { return r.changes }

// Divergences counts the times that a copy was found to differ from what it should be.
func (r *Replica) Divergences() uint64 { return r.replayer.divergences + r.traces }

// Doubts rises each time that the committed copy may have been wrong. A trace that a
// rollback has left in the working copy is no such time.
func (r *Replica) Doubts() uint64 { return r.replayer.divergences + r.retractions }

// TakeDebt reports whether, since the last call, the copy has come to hold what others
// cannot replay. It then owes them a snapshot.
func (r *Replica) TakeDebt() (owes bool) {
	owes, r.replayer.owes = r.replayer.owes, false
	return owes
}

// Committed returns the committed copy and its revision, for the replica's owner to read.
func (r *Replica) Committed() (typed.State, uint64) { return r.View.state, r.View.revision }

// Rest gives up the copies that only further calls need.
func (r *Replica) Rest() {
	r.Draft.Discard()
	r.Draft.EndRehearsal()
	r.copies.drop()
}

// Adopt starts over from an image, whose cursor the caller has made the replica's own.
// It returns only the error of [Config.Interrupt].
func (r *Replica) Adopt(img *journal.Image, now time.Time) error {
	r.outdated, r.stall = false, nil
	if r.Rejudge(); r.stall != nil {
		return nil //nolint:nilerr // A stall is no interruption.
	}
	err := r.restart(img.Snapshot, img.Batches, now)
	if spare, batches := img.Spare(); spare != nil && r.Rescues(spare.Revision) {
		err = r.restart(spare, batches, now)
	}
	r.Rest()
	return err
}

// Rescues reports whether a spare at a revision would end the stall.
func (r *Replica) Rescues(revision uint64) bool {
	return errors.Is(r.stall, ErrDiverged) && r.stalledOn != nil && revision > r.stalledOn.Revision
}

// restart builds new copies, which readers see once they are as new as the old ones.
func (r *Replica) restart(s *journal.Snapshot, batches []*journal.Batch, now time.Time) error {
	r.Rest()
	if r.changes++; len(r.ledger.entries) > 0 {
		r.retractions++ // Its outcomes will never be checked, so no snapshot may rest on them.
	}
	r.stall, r.stalledOn, r.outdated, r.ledger = nil, nil, false, ledger{}
	p := r.copies.program
	state, err := p.Load(s.State)
	if err != nil {
		r.stop(err, nil)
		return nil
	}
	r.copies.view = &View{program: p, state: state, revision: s.StateRevision()}
	r.copies.digests = digest.New(p.Schema.State.Type, p.Zero)
	r.copies.trust.setSize(len(s.State), s.StateRevision())
	r.backlog = slices.Clone(batches)
	return r.Sync(now)
}

// Rejudge follows a conditional record that has no calls, and may have changed the catalog.
func (r *Replica) Rejudge() {
	was := r.verdict
	r.changes++
	switch r.verdict = judge(r.cursor.Catalog, r.copies.program.Schema); {
	case r.verdict.Unusable != nil:
		r.stop(r.verdict.Unusable, nil)
	case was.Unusable != nil:
		r.outdated = true
	}
}

// Reconsider follows a veto, which may have taken away the call that the replica has stalled on.
func (r *Replica) Reconsider() {
	r.changes++
	r.outdated = r.outdated || r.stall != nil && r.unreported
}

// Block stops the replica at something that the cursor cannot read.
func (r *Replica) Block(err error) {
	r.stop(err, nil)
	r.outdated = true
}

// Distrust says that the committed copy differs from a snapshot, which wins.
func (r *Replica) Distrust(alarm bool) {
	if r.outdated = true; alarm {
		r.replayer.divergences++
	}
}

// Meet takes in a new snapshot, and reports whether the committed copy is still to
// be compared with it.
func (r *Replica) Meet(s *journal.Snapshot, now time.Time) (audit bool) {
	switch {
	case r.verdict.Unusable != nil:
	case s.Origin && !r.outdated:
		_ = r.restart(s, nil, now) // There is no replay to interrupt.
	case r.stall != nil:
		r.outdated = r.outdated || s.Revision > r.stalledAt()
	default:
		return r.Level()
	}
	return false
}

func (r *Replica) stalledAt() uint64 {
	if r.stalledOn != nil {
		return r.stalledOn.Revision
	}
	return r.View.revision
}

// stop stalls the replica.
func (r *Replica) stop(err error, on *journal.Batch) {
	r.Rest()
	r.changes++
	r.stall, r.stalledOn, r.unreported, r.backlog = err, on, on != nil && on.Unreported, nil
}

// Push takes in a batch that the cursor has counted. It runs at the next Sync, so
// that a report or a veto in the same read is known by then.
func (r *Replica) Push(b *journal.Batch) {
	if r.changes++; r.stall == nil {
		r.backlog = append(r.backlog, b)
	}
}

// Sync checks the reports that have come, and runs the batches that can be run. It
// returns only the error of [Config.Interrupt].
func (r *Replica) Sync(now time.Time) (err error) {
	r.copies.trust.now = now
	if r.stall != nil && r.unreported && !r.stalledOn.Unreported {
		r.outdated = true
	}
	if b, difference := r.ledger.check(r.replayer.compare, r.unpublish); b != nil && !r.wrong {
		r.retract(b, difference)
	}

	done := 0
	for done < len(r.backlog) && !r.outdated {
		var ran bool
		if ran, err = r.run(r.backlog[done], now); !ran {
			break
		}
		done++
	}
	if r.stall == nil {
		r.backlog = slices.Delete(r.backlog, 0, done)
	}

	// Copies that have had the whole log are right, even if the old ones got further:
	// those have run a call whose veto was compacted away.
	whole := len(r.backlog) == 0 && r.stall == nil && !r.outdated
	if own := r.copies.view; own != r.View && err == nil && (own.revision >= r.View.revision || r.wrong || whole) {
		if own.revision < r.View.revision && whole {
			r.unpublish(own.revision)
		}
		r.View.set(own.state, own.revision)
		r.copies.view, r.wrong = r.View, false
		r.publish(nil)
	}
	return err
}

// retract gives up copies that have had a batch with another outcome than the log's.
func (r *Replica) retract(b *journal.Batch, difference string) {
	r.outdated, r.wrong = true, true
	if r.retractions++; len(b.Vetoed) > 0 {
		r.config.Logger.Warn("syncgen: an operator has marked a call as failed that has run here, so the local copy is made afresh from the log",
			"updates", updateIDs(b), "revision", b.Revision+1)
		return
	}
	r.replayer.divergences++
	r.config.Logger.Error("syncgen: the local copy has diverged from a report and is made afresh from the log; a mutator is not deterministic",
		"updates", updateIDs(b), "revision", b.Revision+1, "difference", difference)
}

// run takes one batch to the committed copy, and reports whether it could.
func (r *Replica) run(b *journal.Batch, now time.Time) (ran bool, interrupt error) {
	own, drafted := r.replayer.expected.matches(b), r.Draft.on == &r.copies && r.Draft.Len() > 0
	outcome := *b
	if outcome.Revision = r.copies.view.revision; !own || !drafted {
		if drafted {
			r.Draft.Discard()
		}
		if b.Unreported && b.Schema != r.copies.program.Schema.ID && !r.ledger.overdue(b, now) {
			return false, nil
		}
		if err := r.replayer.replay(&outcome, now); err != nil {
			if r.copies.drop(); r.config.Interrupt == nil || r.config.Interrupt() == nil {
				r.stop(err, b)
				return false, nil
			}
			return false, r.config.Interrupt()
		}
	}

	if r.changes++; !r.copies.commit(outcome.End()) {
		r.replayer.reportUnrepeated(&outcome, own)
	}
	switch {
	case !own || drafted:
		r.Draft.follow(r.copies.ran)
	case len(outcome.Failed) == 0:
		r.Draft.drift += b.Count
	}
	if own && (drafted || len(outcome.Failed) == 0) {
		r.Draft.landed()
	}
	r.copies.forget(0)
	if own {
		r.replayer.expected.done = true
	}
	if b.Unreported {
		r.ledger.add(b, &outcome)
	}
	if r.copies.view == r.View && r.config.Publish != nil {
		r.replayer.published = outcome
		r.publish(&r.replayer.published)
		r.replayer.published = journal.Batch{}
	}
	return true, nil
}

func (r *Replica) publish(b *journal.Batch) {
	if r.config.Publish != nil {
		r.config.Publish(b)
	}
}

func (r *Replica) unpublish(after uint64) {
	if r.config.Retract != nil {
		r.config.Retract(after)
	}
}

// Expect says that the draft is being sent as a writer's record. If it is ordered,
// bodies has one for each call, to run it at its place. Writer 0 ends the expectation.
func (r *Replica) Expect(writer, seq uint64, bodies []Body) {
	e := &r.replayer.expected
	*e = expected{writer: writer, seq: seq, bodies: bodies, results: slices.Grow(e.results[:0], len(bodies))[:len(bodies)]}
}

// Results returns how the expected calls ended at their place, if they have got there.
func (r *Replica) Results() (results []Result, ok bool) {
	return r.replayer.expected.results, r.replayer.expected.done
}

// Reports returns this replica's outcomes of the unreported batches that it has run,
// in as many pieces of room bytes as they take.
func (r *Replica) Reports(room int) []journal.Report {
	if r.outdated {
		return nil
	}
	return r.ledger.reports(r.copies.program.Schema.ID, room)
}

// Agrees reports whether no difference has been tolerated since the newest snapshot.
func (r *Replica) Agrees() bool { return r.replayer.loggedAt != r.cursor.Base }

// Outcome returns an unreported batch with the outcome that this replica has found,
// or nil if it has not run the batch, or that is reported.
func (r *Replica) Outcome(number uint64) *journal.Batch {
	if r.outdated {
		return nil
	}
	return r.ledger.outcome(number)
}
