package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A sender makes the records that the loop appends, and performs the writer's steps.
type sender struct {
	round   *round
	reader  *reader
	instant bool // the segment is a [segment.Instant]

	// unread is the position of the last record that it has appended and never read back.
	unread segment.Position
	// withdrawal is that of a request for a turn, if it has yet to be sent.
	withdrawal []byte
}

// perform takes the writer's steps, from the given one to the last. If they commit a record,
// callers are those whose calls it holds.
func (s *sender) perform(step commit.Step, record *journal.Record, callers []*request) commit.Outcome {
	r := s.reader
	moves, inDoubt := r.moves, false
	for {
		if step.InDoubt != inDoubt && !queue.SetSent(callers, step.InDoubt) && step.Op != commit.End {
			s.round.window.Voided(time.Now())
			return r.writer.Abandon().Outcome
		}
		inDoubt = step.InDoubt

		var a commit.Answer
		switch step.Op {
		case commit.End:
			return step.Outcome
		case commit.Append:
			a.At, a.Err = r.append(step.After, step.Data)
		case commit.Exchange:
			a.At, a.Err = r.exchange(step.Data)
		case commit.Accept:
			s.unread = step.After
			a.Err = r.accept(step.After, record)
		case commit.Read:
			a.Err = r.catchUp()
		case commit.ReadPast:
			a.Err = r.catchUpPast(step.After)
		case commit.Peek:
			a.Err = r.peek()
		case commit.Sleep:
			if retry.Sleep(r.ctx, step.Pause) != nil {
				a.Err = context.Cause(r.ctx)
			}
		}
		a.Moved = r.moves != moves || r.replica.Condition != replica.CaughtUp
		a.Unwanted = !step.InDoubt && !s.round.wanted()
		if step.Op != commit.Accept { // That one does not wait.
			r.now = time.Now()
		}
		if !step.InDoubt && queue.Late(&s.round.window, callers, r.now) {
			a.Moved = true
		}
		step = r.writer.Next(r.now, a)
	}
}

// commit commits a record, which was made from the replica as it is. The replica must have
// caught up. A conditional record gets the report on all that is unreported.
func (s *sender) commit(p commit.Proposal, callers []*request) commit.Outcome {
	r, record := s.reader, p.Record
	if record.Kind.Conditional() {
		record.Link.Revision, record.Report = r.replica.Revision(), r.replica.Ledger.Report(math.MaxInt)
		// Such a record would break the chain for everyone.
		if record.Report.Len() != len(r.cursor.Pending) || r.replica.Reported() != r.cursor.Revision {
			return commit.Fail(fmt.Errorf("internal error: the copy is at revision %d, and the log at %d", record.Link.Revision, r.cursor.Revision))
		}
	}
	o := s.perform(r.writer.Commit(p), record, callers)
	switch {
	case o.Status == commit.Done:
		r.confirmed = p.Start
	case o.Status == commit.Failed:
		// If the handle has stopped, the store knows only that a context has ended.
		o.Err = cmp.Or(context.Cause(r.ctx), o.Err)
	case o.Status == commit.Unknown && retry.Fatal(o.Err):
		_ = r.note(o.Err)
	}
	return o
}

// commitDraft commits the calls of the round's writers, which were tried from start on. orderable
// says that they all could be ordered. If the outcome is [commit.Done], they have their results.
func (s *sender) commitDraft(start time.Time, orderable bool) commit.Outcome {
	r, record, sent := s.reader, &s.reader.replica.Draft.Record, start
	if len(s.round.requests) > 1 {
		sent = time.Now()
	}
	ordered := record.Kind == journal.KindOrdered
	if ordered && r.writer.ReportDue() {
		record.Report = r.replica.Ledger.Report(r.log.MaxRecordSize() - journal.Overhead - record.Batch.Size())
	}
	r.sentAfter = r.cursor.Read
	o := s.commit(commit.Proposal{Record: record, Start: start, Orderable: ordered || orderable}, s.round.writers)
	if o.Status == commit.Done && ordered {
		o = s.awaitResults()
	}
	if o.Status == commit.Done {
		s.round.window.Committed(r.now.Sub(sent))
	} else if o.Err == nil {
		s.round.window.Lost(r.now.Sub(sent))
	}
	return o
}

// awaitResults follows an ordered record that counts. It has run by now, unless the copies
// have to be loaded again first.
func (s *sender) awaitResults() commit.Outcome {
	r := s.reader
	for pace := (retry.Backoff{}); r.replica.Expecting() && r.replica.Condition == replica.Stale; {
		_ = pace.Sleep(r.ctx) // A handle that has stopped fails the read.
		if o := commit.Of(r.catchUp()); o.Status == commit.Failed || r.ctx.Err() != nil {
			return commit.Outcome{Status: commit.Unknown, Err: cmp.Or(context.Cause(r.ctx), o.Err)}
		}
	}
	if r.replica.Expecting() {
		return commit.Outcome{Status: commit.Unknown, Err: cmp.Or(r.replica.Err, errResultsGone)}
	}
	return commit.Outcome{}
}

var errResultsGone = errors.New("the call is in the log, but its results were compacted away")

// ready reports whether a conditional record can be made. If not, it returns the outcome
// of the attempt, and has the next round wait for what is missing.
func (s *sender) ready() (commit.Outcome, bool) {
	r := s.reader
	switch r.replica.Condition {
	case replica.CaughtUp:
		return commit.Outcome{}, true
	case replica.Overdue, replica.Blocked:
		return commit.Fail(r.replica.Err), false
	default:
		r.writer.GiveWay(time.Now())
		return commit.Retry(nil), false
	}
}

// introduce makes the log one that this binary can write to: it upgrades a legacy log, and
// records the binary's schema so that older ones stop compacting. It is Done only if the
// state is as it was, so that a draft is still good.
func (s *sender) introduce() commit.Outcome {
	r := s.reader
	if o, ok := s.ready(); !ok {
		return o
	}
	if r.cursor.Base.Legacy() {
		return again(s.upgrade())
	}
	if !r.replica.Verdict.MustRecord {
		return commit.Outcome{}
	}
	moves := r.moves
	o := s.announce(&journal.Record{Kind: journal.KindSchema, Schema: r.engine.Program.Schema, Supersedes: r.replica.Verdict.Supersedes})
	if o.Status == commit.Done && r.moves == moves+1 && r.replica.Condition == replica.CaughtUp {
		return o
	}
	return again(o)
}

// again returns the outcome for an attempt that had to commit something else first.
func again(o commit.Outcome) commit.Outcome {
	switch o.Status {
	case commit.Done:
		return commit.Retry(nil)
	case commit.Unknown: // Whatever became of that, the attempt's own record was not sent.
		return commit.Fail(o.Err)
	default:
		return o
	}
}

// announce commits a conditional record that holds no calls. After [commit.Again] it may
// be in the log all the same, which its effect will show.
func (s *sender) announce(record *journal.Record) commit.Outcome {
	if o, ok := s.ready(); !ok {
		return o
	}
	return s.commit(commit.Proposal{Record: record, Start: time.Now()}, nil)
}

// upgrade replaces the calls of a legacy log with the state that they lead to. It is an
// origin, so that one conditional record changes the format, reports on the last of those
// calls, and saves every later binary from running them.
func (s *sender) upgrade() commit.Outcome {
	r, start := s.reader, time.Now()
	p, verdict := r.engine.Program, r.replica.Verdict
	if verdict.Lossy != nil {
		return commit.Fail(fmt.Errorf("the log has to be upgraded before it is written to, and %w", verdict.Lossy))
	}
	state, _, err := r.replica.View.Copy()
	if err != nil {
		return commit.Fail(err)
	}
	// It drops no history. The next compaction does, as far as the retention allows.
	head := &journal.Snapshot{Header: r.cursor.AfterOrigin(r.replica.Revision()), Landmarks: r.cursor.Keep(start.UnixNano(), 1)}
	head.Catalog = head.Catalog.With(p.Schema, verdict.Supersedes)
	head.Retention = max(head.Retention, r.engine.opts.Retention)
	return s.commitOrigin(head, start, func(head *journal.Snapshot) ([]byte, error) { return p.Store(head, state, r.cursor.Base.Size) })
}

// commitOrigin commits a snapshot that replaces all before it, if no counted record has
// come since the replica's state.
func (s *sender) commitOrigin(head *journal.Snapshot, start time.Time, encode func(*journal.Snapshot) ([]byte, error)) commit.Outcome {
	r := s.reader
	head.Time, head.Report = r.engine.opts.wall(start), r.replica.Ledger.Report(math.MaxInt)
	encoded, err := encode(head)
	if err != nil {
		return commit.Fail(err)
	}
	like := journal.Record{Writer: journal.NewID()}
	r.cursor.Address(&like)
	parts, err := journal.Split(encoded, like, 0, r.log.MaxRecordSize())
	if err != nil {
		return commit.Fail(err)
	}
	last := len(parts) - 1
	return s.commit(commit.Proposal{Record: &parts[last], Parts: parts[:last], Start: start}, nil)
}

// hasReceipt reports whether a receipt would tell the log anything.
func (s *sender) hasReceipt() bool {
	r := s.reader
	unknown := r.engine.opts.Reinterpret && r.replica.Verdict.MustRecord // Nobody would have the types of its patches.
	return r.writer.OwesReceipt() || len(r.replica.Ledger) > 0 && !r.engine.opts.ReadOnly && !r.cursor.Base.Legacy() && !unknown
}

// sendReceipt reports the outcomes that the replica has found and the log lacks, and
// frees compactors from keeping this writer's last ordered record.
func (s *sender) sendReceipt() error {
	r := s.reader
	if !s.hasReceipt() {
		return nil
	}
	records, err := r.writer.Receipt(r.replica.Ledger.Report(math.MaxInt))
	for i := 0; i < len(records) && err == nil; i++ {
		var at segment.Position
		at, err = r.exchange(records[i].Encode())
		if err == nil && i+1 == len(records) && r.cursor.Read < at {
			err = r.catchUpPast(r.cursor.Read)
		}
	}
	if err == nil {
		r.writer.Receipted()
	}
	return err
}

// withdraw ends the writer's wish to write.
func (s *sender) withdraw() {
	r := s.reader
	if r.writer.Waiting() {
		if data := r.writer.Withdraw(time.Now()); data != nil {
			s.withdrawal = data
		}
	}
	if s.withdrawal == nil {
		return
	}
	// If the store fails, the request expires. If the handle is closing, its shutdown tries again.
	_, err := r.append(segment.Any, s.withdrawal)
	if err == nil || r.ctx.Err() == nil {
		s.withdrawal = nil
	}
}
