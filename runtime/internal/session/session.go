// Package session connects the pure parts of a handle to the store: it moves the
// cursor, feeds the replica, and performs the writer's steps. A session belongs to one
// goroutine at a time: an opener, a migrator, or whoever has the driver's role.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Config holds what a session needs from the handle's options.
type Config struct {
	ReadOnly, Reinterpret bool
	Logger                *slog.Logger
	// Awaited is for [retry.Watch], and the others for [replica.Config].
	Awaited func() bool
	Publish func(*journal.Batch)
	Retract func(after uint64)
}

// A Session is one handle's place in a log.
type Session struct {
	Reader

	// failing says that the last attempt met an error from the store.
	failing bool
	pace    retry.Backoff

	record     journal.Record // room for the next batch's
	withdrawal []byte         // of a request for a turn, if it has yet to be sent
}

// New returns a session whose I/O runs under ctx. Its first call must be Adopt.
func New(ctx context.Context, seg segment.Segment, p *replica.Program, config Config) *Session {
	_, instant := seg.(segment.Instant)
	s := &Session{Reader: Reader{
		Ctx: ctx, Log: retry.Watch(seg, config.Awaited), Instant: instant, Program: p,
		Health: NewHealth(config.Logger), Config: config, Replay: Stopwatch{epoch: time.Now()},
	}}
	s.Writer = commit.NewWriter(&s.Cursor, journal.NewID(), instant)
	s.Replica = replica.New(p, &s.Cursor, replica.Config{
		Reinterpret: config.Reinterpret, MaxRecord: seg.MaxRecordSize(), Logger: config.Logger,
		Interrupt: func() error { return s.Ctx.Err() }, Publish: config.Publish, Retract: config.Retract, Stopwatch: &s.Replay,
	})
	return s
}

// A Result is how an attempt has ended.
type Result struct {
	// Again asks for another attempt. Err is then the store's error, if it has failed.
	Again bool
	Err   error
}

// FromStore returns the result of an attempt that has ended with an error from the
// store, or with none.
func FromStore(err error) Result {
	return Result{Again: err != nil && !retry.Permanent(err) && !errors.Is(err, journal.ErrNewer), Err: err}
}

// Conclude notes the result of an attempt, so that the next one is paced, and returns it.
func (s *Session) Conclude(r Result) Result {
	if r.Again && r.Err != nil {
		s.failing = true
	} else if !r.Again && !s.failing {
		s.pace = retry.Backoff{}
	}
	return r
}

// Prompt reports whether an attempt can start without a call of Pause.
func (s *Session) Prompt() bool { return !s.failing && s.Writer.Unhindered() }

// Pause does one of the waits that stand before the next attempt, and reports whether
// none was left. writing says that the attempt may be a write, and orderable that it may be ordered.
func (s *Session) Pause(writing, orderable bool, callers Callers) (ready bool) {
	switch {
	case s.Ctx.Err() != nil:
		return true
	case s.failing:
		s.failing = false
		return s.pace.Sleep(s.Ctx) != nil
	case s.Config.ReadOnly || !writing && !s.Writer.Losing():
		return true
	}
	now := time.Now()
	if _, wait := s.Writer.FirstTurn(now); wait > 0 && s.Writer.OwesReceipt() && len(s.Cursor.Catalog) > 1 {
		_ = s.SendReceipts() // Whoever has the turn may be unable to run this binary's calls without.
	}
	done := s.perform(s.Writer.Await(now, orderable, s.Replica.Awaits(s.Cursor.Count)), callers)
	r := s.Conclude(FromStore(done.Err))
	return done.Outcome == commit.Ready || r.Err != nil && !r.Again
}

// Insist repeats an attempt, with all due waits, until it is final. It is for an owner
// of the session that has no queue.
func (s *Session) Insist(attempt func() Result) error {
	defer s.Withdraw()
	for {
		if err := s.Ctx.Err(); err != nil {
			return retry.Explain(err, s.Health.Trouble())
		}
		if !s.Prompt() && !s.Pause(true, false, nil) {
			continue
		}
		if r := s.Conclude(attempt()); !r.Again {
			return r.Err
		}
	}
}

// Callers are those who wait for a record.
type Callers interface {
	// SetSent tells them whether it may be in the log. It reports false if one has
	// left, so that it must not be sent.
	SetSent(sent bool) bool
	// Waiting reports whether any is left.
	Waiting() bool
}

// perform takes the writer's steps, from the given one to the last, which it returns.
func (s *Session) perform(step commit.Step, callers Callers) commit.Step {
	changes, inDoubt := s.Replica.Changes(), false
	for {
		if step.InDoubt != inDoubt && callers != nil && !callers.SetSent(step.InDoubt) && step.Op != commit.Done {
			return s.Writer.Abandon()
		}
		inDoubt = step.InDoubt

		var a commit.Answer
		switch step.Op {
		case commit.Done:
			return step
		case commit.Append:
			a.At, a.Err = s.append(step.After, step.Data)
		case commit.Exchange:
			a.At, a.Err = s.exchange(step.Data)
		case commit.Read:
			a.Err = s.CatchUp()
		case commit.ReadPast:
			a.Err = s.catchUpPast(step.After)
		case commit.Peek:
			if a.Err = s.read(); a.Err != nil {
				_ = s.note(a.Err)
			}
		case commit.Sleep:
			if retry.Sleep(s.Ctx, step.Pause) != nil {
				a.Err = context.Cause(s.Ctx)
			}
		}
		a.Moved = s.Replica.Changes() != changes || !s.Replica.Level()
		a.Unwanted = step.Op != commit.Append && step.Op != commit.Exchange && callers != nil && !callers.Waiting()
		s.now = time.Now()
		step = s.Writer.Next(s.now, a)
	}
}

// Commit commits a record, which was made from the replica as it is, and takes it in.
// A record that is not a batch cannot carry a report, and so needs [Session.Settle] first.
func (s *Session) Commit(p commit.Proposal, bodies []replica.Body, callers Callers) commit.Step {
	r := p.Record
	if r.Kind.Conditional() {
		// Such a record would break the chain for everyone.
		if _, r.Link.Revision = s.Replica.Committed(); len(s.Cursor.Pending) == 0 && r.Link.Revision != s.Cursor.Revision {
			return commit.Step{Outcome: commit.Failed, Err: fmt.Errorf("internal error: the copy is at revision %d, and the log at %d", r.Link.Revision, s.Cursor.Revision)}
		}
	}
	first := s.Writer.Commit(p.Start, p)
	s.Replica.Expect(r.Writer, r.Seq, bodies)
	done := s.perform(first, callers)
	switch done.Outcome {
	case commit.Appended:
		s.Confirmed, s.Unread = p.Start, done.At
		if err := s.accept(done.At, r); err != nil {
			done.Outcome, done.Err = commit.Unknown, s.note(err)
		}
	case commit.Counted:
		s.Confirmed = p.Start
	case commit.Failed:
		return s.failed(done.Err)
	case commit.Unknown:
		if retry.Fatal(done.Err) {
			_ = s.note(done.Err)
		}
	default:
	}
	return done
}

// failed returns the end of a commit that has failed for certain. If the handle has
// stopped, the store knows only that a context has ended, so the reason replaces its error.
func (s *Session) failed(err error) commit.Step {
	return commit.Step{Outcome: commit.Failed, Err: cmp.Or(context.Cause(s.Ctx), err)}
}

// AwaitResults returns how the calls of an ordered record that has counted ended at
// their place. If they are nil, the error is the reason, or nil if a snapshot has
// swallowed the record.
func (s *Session) AwaitResults() ([]replica.Result, error) {
	for pace := (retry.Backoff{}); ; {
		if results, ok := s.Replica.Results(); ok {
			return results, nil
		}
		if !s.Replica.Outdated() {
			return nil, cmp.Or(context.Cause(s.Ctx), s.Replica.Stall())
		}
		if err := pace.Sleep(s.Ctx); err != nil {
			return nil, context.Cause(s.Ctx)
		}
		if r := FromStore(s.CatchUp()); r.Err != nil && !r.Again {
			return nil, r.Err
		}
	}
}

// Settle makes sure that the replica has had every counted record, and that all are
// reported, as they must be before a conditional record that carries no report. If it
// had anything to do, it reports false, and the attempt is to be made again.
func (s *Session) Settle() (settled bool, _ Result) {
	switch {
	case s.Replica.Stall() != nil:
		return false, Result{Err: s.Replica.Stall()}
	case s.Replica.Level() && len(s.Cursor.Pending) == 0:
		return true, Result{}
	}
	s.Writer.GiveWay(time.Now())
	r := FromStore(s.SendReceipts())
	if r.Err == nil {
		r = FromStore(s.CatchUp())
	}
	if r.Err == nil && len(s.Cursor.Pending) > 0 {
		s.Writer.Outrun(time.Now())
	}
	r.Again = r.Again || r.Err == nil
	return false, r
}

// Announce makes one attempt to commit a conditional record that holds no calls.
// Unless it fails for good, the result asks for another attempt, which should find the
// record's effect in the log.
func (s *Session) Announce(r *journal.Record) Result {
	if settled, result := s.Settle(); !settled {
		return result
	}
	return Retry(s.Commit(commit.Proposal{Record: r, Start: time.Now()}, nil, nil))
}

// Retry returns the result that asks for another attempt after a commit, unless that
// has failed for good.
func Retry(done commit.Step) Result {
	final := done.Outcome == commit.Failed || done.Outcome == commit.Unknown
	return Result{Again: !final && (done.Err == nil || FromStore(done.Err).Again), Err: done.Err}
}

// CommitOrigin appends an encoded origin in parts, and commits the last if no counted
// record has come since the replica's state. The log must be settled.
func (s *Session) CommitOrigin(encoded []byte, attempt uint64, p commit.Proposal, callers Callers) commit.Step {
	like := journal.Record{Writer: attempt}
	s.Cursor.Address(&like)
	parts, err := journal.Split(encoded, like, 0, s.Log.MaxRecordSize())
	if err != nil {
		return commit.Step{Outcome: commit.Failed, Err: err}
	}
	last := len(parts) - 1
	for i := range last {
		data := parts[i].Encode()
		err := retry.Do(s.Ctx, func() (err error) {
			if callers.Waiting() {
				_, err = s.append(segment.Any, data)
			}
			return err
		})
		if err != nil {
			return s.failed(err)
		}
	}
	if !callers.Waiting() {
		return commit.Step{Outcome: commit.Abandoned}
	}
	p.Record = &parts[last]
	return s.Commit(p, nil, callers)
}

// DraftRecord returns the record for the replica's draft, with its report. That is
// valid until the next call. If the report does not fit, the result is nil.
func (s *Session) DraftRecord(ordered bool) *journal.Record {
	r := &s.record
	*r = journal.Record{Format: s.Cursor.Format, Kind: journal.KindUpdates, Batch: s.Replica.Draft.Batch()}
	if ordered {
		r.Kind = journal.KindOrdered
	}
	if len(s.Cursor.Pending) == 0 || ordered && !s.Writer.ReportDue() {
		return r
	}
	room := s.Log.MaxRecordSize() - r.MaxSize()
	reports := s.Replica.Reports(room)
	if len(reports) > 0 && reports[0].Size() <= room {
		r.Report = reports[0]
	}
	if !ordered && r.Report.Len() < len(s.Cursor.Pending) {
		return nil
	}
	return r
}

// SendReceipts reports the outcomes that the replica has found and the log lacks, and
// frees compactors from keeping this writer's last ordered record.
func (s *Session) SendReceipts() error {
	reports := s.Replica.Reports(s.Log.MaxRecordSize() - journal.Overhead(s.Cursor.Format))
	if len(reports) == 0 && s.Writer.OwesReceipt() {
		reports = []journal.Report{{}}
	}
	receipts := make([][]byte, len(reports))
	for i := range reports {
		receipts[i] = s.Writer.Receipt(reports[i])
	}
	for _, receipt := range receipts {
		if _, err := s.exchange(receipt); err != nil {
			return err
		}
	}
	s.Writer.Receipted()
	return nil
}

// Withdraw ends the writer's wish to write.
func (s *Session) Withdraw() {
	if data := s.Writer.Withdraw(time.Now()); data != nil {
		s.withdrawal = data
	}
	if s.withdrawal == nil {
		return
	}
	// If the store fails, the request expires. If the handle is closing, Part tries again.
	if _, err := s.append(segment.Any, s.withdrawal); err == nil || s.Ctx.Err() == nil {
		s.withdrawal = nil
	}
}

// Part leaves nothing in the log that others would have to wait out. It runs under a
// context of its own, once the handle has stopped.
func (s *Session) Part(ctx context.Context) {
	s.Ctx = ctx
	if s.Withdraw(); s.Writer.OwesReceipt() && s.CatchUp() == nil {
		_ = s.SendReceipts() // If this fails, the next writer reports.
	}
}
