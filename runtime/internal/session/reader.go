package session

import (
	"context"
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxReadTime bounds a read, which a busy log could keep going for ever.
const maxReadTime = 100 * time.Millisecond

// A Reader is the half of a session that takes records in.
type Reader struct {
	// Ctx is the context of all I/O. It is never one caller's, whose cancellation
	// would then touch another's call.
	Ctx     context.Context
	Log     *retry.Watched
	Instant bool // the segment is a [segment.Instant]
	Program *replica.Program
	Health  *Health
	Config  Config

	Cursor  journal.Cursor
	Replica *replica.Replica
	Writer  *commit.Writer
	// Observer, if set, hears of snapshots.
	Observer Observer

	// Confirmed is when the cursor was last known to be at the tail.
	Confirmed time.Time
	// Replay times the calls since the newest snapshot.
	Replay Stopwatch
	// Unread is the position of the last record that it has appended and never read back.
	Unread segment.Position

	now       time.Time         // a recent reading of the clock
	blockedAt segment.Position  // the tail when a reload last found only newer data
	askedOn   *journal.Snapshot // the newest one when it last asked for another
}

// A Stopwatch implements [replica.Stopwatch].
type Stopwatch struct {
	Total time.Duration

	epoch   time.Time // Measuring from it takes one reading of the clock, not two.
	started time.Duration
}

// Start starts the watch.
func (w *Stopwatch) Start() { w.started = time.Since(w.epoch) }

// Stop adds the time since Start to the total.
func (w *Stopwatch) Stop() { w.Total += time.Since(w.epoch) - w.started }

// An Observer follows what the log says about compaction.
type Observer interface {
	// Saw is told of each part and notice, and of the snapshot that it completes. If
	// audit is set, the committed copy is level and has yet to be compared with that.
	Saw(r *journal.Record, s *journal.Snapshot, audit bool)
}

// Adopt makes an image, which was loaded after start, the reader's view of the log.
func (r *Reader) Adopt(img *journal.Image, start time.Time) error {
	r.Cursor, r.Confirmed, r.blockedAt = img.Cursor, start, 0
	r.Replay.Total, r.now = 0, time.Now()
	if err := r.Replica.Adopt(img, r.now); err != nil {
		return err
	}
	r.Writer.CaughtUp(start)
	return nil
}

// CatchUp reads and applies what the store has after the cursor.
func (r *Reader) CatchUp() error { return r.note(r.read()) }

func (r *Reader) read() error {
	var err error
	if !r.Replica.Outdated() {
		after := r.Cursor.After()
		if err = r.readAfter(after); errors.Is(err, segment.ErrTruncated) && after < r.Cursor.Read && after == r.Cursor.After() {
			err = r.readAfter(r.Cursor.Read) // Only the record that was to be read again may be gone.
		}
	}
	if errors.Is(err, segment.ErrTruncated) || err == nil && r.Replica.Outdated() {
		err = r.reload()
	}
	if err == nil {
		r.askForSnapshot()
	}
	return err
}

func (r *Reader) readAfter(after segment.Position) (err error) {
	r.now = time.Now()
	start, n := r.now, 0
	for stored, readErr := range r.Log.Read(r.Ctx, after) {
		if err = readErr; err == nil {
			err = r.take(stored, n == 0 && after < r.Cursor.Read)
		}
		if n++; err != nil || r.Replica.Outdated() || n%256 == 0 && time.Since(start) > maxReadTime {
			break
		}
	}
	return r.finishRead(err)
}

// exchange appends a record anywhere, and takes in those that come with the answer.
// If the position is not 0, the error is of that second half.
func (r *Reader) exchange(data []byte) (segment.Position, error) {
	after := r.Cursor.After()
	at, records, err := r.Log.Exchange(r.Ctx, after, data)
	switch {
	case err != nil:
		return 0, r.Health.NoteAppend(err)
	case at <= r.Cursor.Read:
		return at, r.note(journal.WentBack("a record was appended at position %d, after this handle read %d", at, r.Cursor.Read))
	}
	for i := 0; i < len(records) && err == nil && !r.Replica.Outdated(); i++ {
		err = r.take(records[i], i == 0 && after < r.Cursor.Read)
	}
	return at, r.note(r.finishRead(err))
}

func (r *Reader) append(after segment.Position, data []byte) (segment.Position, error) {
	at, err := r.Log.Append(r.Ctx, after, data)
	if r.Health.NoteAppend(err) != nil {
		return 0, err
	}
	return at, nil
}

// take moves the cursor past a record from the store, unless it is being read again.
func (r *Reader) take(stored segment.Record, again bool) error {
	if again {
		return r.Cursor.Recognize(stored)
	}
	record, err := journal.Parse(stored)
	if err != nil {
		return err
	}
	return r.consume(stored.Position, &record)
}

// accept takes in a record that this handle has appended on a condition.
func (r *Reader) accept(at segment.Position, record *journal.Record) error {
	if err := r.consume(at, record); err != nil {
		return err
	}
	r.Writer.CaughtUp(r.now)
	return r.Replica.Sync(r.now)
}

// finishRead runs what a read has brought, however that ended.
func (r *Reader) finishRead(err error) error {
	now := time.Now()
	if interrupt := r.Replica.Sync(now); interrupt != nil {
		return interrupt
	}
	if errors.Is(err, journal.ErrNewer) {
		r.Replica.Block(err)
		return nil // A snapshot may have passed it already.
	}
	if err == nil {
		r.Writer.CaughtUp(now)
	}
	return err
}

// consume moves the cursor past a record, and acts on it.
func (r *Reader) consume(at segment.Position, record *journal.Record) error {
	// Batches are run by the catalog that they were logged under.
	if record.Kind == journal.KindSchema || record.Kind == journal.KindOrigin {
		if err := r.Replica.Sync(time.Now()); err != nil {
			return err
		}
	}
	e, err := r.Cursor.Advance(at, record)
	if err != nil {
		return err
	}
	r.Writer.Saw(record, e, r.now)
	switch {
	case e.Batch != nil:
		r.Replica.Push(e.Batch)
	case e.Spare != nil:
		// The batches before it, even in this same read, may stall the replica.
		if err := r.Replica.Sync(time.Now()); err != nil {
			return err
		}
		if r.Replica.Rescues(r.Cursor.Revision) {
			r.Replica.Distrust(false)
		}
	case record.Kind == journal.KindVeto:
		r.Replica.Reconsider()
	case record.Kind.Conditional():
		r.Replica.Rejudge()
	}

	audit := false
	if e.Snapshot != nil {
		now := time.Now()
		if err := r.Replica.Sync(now); err != nil {
			return err
		}
		audit, r.Replay.Total = r.Replica.Meet(e.Snapshot, now), 0
	}
	if r.Observer != nil && (e.Snapshot != nil || record.Kind == journal.KindPart || record.Kind == journal.KindNotice) {
		r.Observer.Saw(record, e.Snapshot, audit)
	}
	return nil
}

// catchUpPast is CatchUp for a cursor that is said to be behind. If there is
// nothing to read it asks for the tail, since reads may lag.
func (r *Reader) catchUpPast(at segment.Position) error {
	if err := r.CatchUp(); err != nil || r.Cursor.Read > at {
		return err
	}
	return r.note(r.readThroughTail())
}

// Confirm brings the committed copy through the tail as it is now, unless it is stalled.
func (r *Reader) Confirm() error {
	start := time.Now()
	err := r.readThroughTail()
	for number, pace := r.Cursor.Count, (retry.Backoff{}); err == nil && r.Replica.Awaits(number); {
		const maxPause = 50 * time.Millisecond
		if err = retry.Sleep(r.Ctx, min(pace.Next(), maxPause)); err == nil {
			err = r.read()
		}
	}
	if err == nil {
		r.Confirmed, r.now = start, time.Now()
	}
	return r.note(err)
}

func (r *Reader) readThroughTail() error {
	tail, err := r.Log.Tail(r.Ctx)
	if err == nil && tail < r.Cursor.Read {
		err = journal.WentBack("it ends at position %d, after this handle read %d", tail, r.Cursor.Read)
	}
	for pace := (retry.Backoff{}); err == nil && (r.Cursor.Read < tail || r.Replica.Outdated()); {
		before := r.Cursor.Read
		if err = r.read(); err == nil && r.Cursor.Read == before {
			err = journal.AwaitLag(r.Ctx, r.Log, &pace, tail)
		}
	}
	return err
}

// reload starts over from the newest snapshot.
func (r *Reader) reload() error {
	start := time.Now()
	var tail segment.Position
	if errors.Is(r.Replica.Stall(), journal.ErrNewer) && r.Replica.Outdated() {
		var err error
		if tail, err = r.Log.Tail(r.Ctx); err != nil {
			return err
		} else if tail == r.blockedAt {
			return r.Replica.Stall()
		}
	}
	img, err := journal.Reload(r.Ctx, r.Log, &r.Cursor)
	switch {
	case errors.Is(err, journal.ErrNoRecords):
		return journal.ErrNoRecords // It may be lag, which is no reason to stop for good.
	case errors.Is(err, journal.ErrNewer):
		r.Replica.Block(err)
		r.blockedAt = tail
		return err
	case err != nil:
		return err
	}
	if err := img.Cursor.Continues(&r.Cursor); err != nil {
		return err
	}
	if img.Cursor.Mark() > r.Cursor.Mark() {
		r.Writer.Skipped()
	}
	for r.Replica.Swallows(img.Snapshot) {
		if err := r.reachBack(img.Cursor.Read); err == nil {
			break
		} else if !errors.Is(err, segment.ErrTruncated) {
			return err
		}
	}
	return r.Adopt(img, start)
}

// reachBack gets the results of the ordered record in flight, which lies before a
// position, from an earlier snapshot if there is one. Compactors keep one for ten seconds.
func (r *Reader) reachBack(through segment.Position) error {
	oldest, err := journal.Oldest(r.Ctx, r.Log)
	if err != nil || r.Replica.Swallows(oldest) {
		return err
	}
	img := journal.NewImage(oldest)
	var own *journal.Batch
	for e, err := range img.Cursor.Events(r.Ctx, r.Log, through) {
		if err != nil {
			return err
		}
		if own == nil {
			if img.Add(e); e.Batch != nil && r.Replica.Expects(e.Batch) {
				own = e.Batch
			}
		}
		if own != nil && !own.Unreported {
			break
		}
	}
	return r.Replica.Revisit(img, time.Now())
}

// askForSnapshot asks the processes that agree with a writer, when this one does not.
// It asks again only after a snapshot that has not helped.
func (r *Reader) askForSnapshot() {
	stall := r.Replica.Stall()
	if stall == nil || !errors.Is(stall, replica.ErrDiverged) || r.Config.ReadOnly || r.askedOn == r.Cursor.Base || r.Cursor.Since.Requested {
		return
	}
	request := journal.Record{Kind: journal.KindRequest}
	r.Writer.Sign(&request)
	if _, err := r.append(segment.Any, request.Encode()); err == nil || segment.Definite(err) {
		r.askedOn = r.Cursor.Base
	}
}

// note is [Health.Note], but an error that the context's end has caused says nothing of the store.
func (r *Reader) note(err error) error {
	if err != nil && r.Ctx.Err() != nil {
		return err
	}
	return r.Health.Note(err)
}

// Now returns the time of the last exchange with the store.
func (r *Reader) Now() time.Time { return r.now }
