package engine

import (
	"context"
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// maxReadTime bounds a read, which a busy log could keep going for ever.
	maxReadTime = 100 * time.Millisecond
	// minLag is how many bytes a handle reads before it asks whether it is far behind.
	minLag = 64 << 10
)

// A reader takes records in: it moves the cursor, and feeds the replica and the watchers.
type reader struct {
	engine *Engine
	// ctx is that of all the loop's I/O. It is never one caller's, whose cancellation
	// would then touch another's call.
	ctx context.Context
	log *retry.Watched

	cursor  journal.Cursor
	replica *replica.Replica
	writer  *commit.Writer
	// schedule has what the log has said of other processes' snapshots.
	schedule schedule
	// sightings say for how long it has known of other writers' records.
	sightings sightings
	auditor   auditor

	// now is a recent reading of the clock, and confirmed is when the cursor was last
	// known to be at the tail.
	now, confirmed time.Time
	// moves rises whenever a transaction might come out differently.
	moves       uint64
	divergences uint64
	// applying is the time spent on the batches since the newest snapshot.
	applying time.Duration

	// lag is how many bytes it has read since it was last at the tail, and lagLimit how
	// many it reads before it next looks for a snapshot to jump to.
	lag, lagLimit int
	// sentAfter is how far it had read when it sent its last batch.
	sentAfter segment.Position
	// stuckAt is the tail when a reload last met a record of a newer format.
	stuckAt segment.Position
	// awaitedSince is when callers began to wait for a report.
	awaitedSince time.Time
}

// errFarBehind ends a read that would cost more than a reload.
var errFarBehind = errors.New("far behind")

// refusesWrites says why nothing can be logged, or is nil.
func (r *reader) refusesWrites() error {
	switch {
	case r.engine.opts.ReadOnly:
		return ErrReadOnly
	case r.cursor.Sealed != 0:
		return replica.Sealed(r.cursor.Sealed)
	}
	return nil
}

// catchUp reads and applies what the store has after the cursor. A wait for a report can
// run out only at the tail.
func (r *reader) catchUp() error {
	if r.replica.Condition == replica.Behind {
		return r.confirm()
	}
	return r.note(r.read())
}

// peek is catchUp while appends fail, so that its success does not show that the store is well.
func (r *reader) peek() error {
	if err := r.read(); err != nil {
		return r.note(err)
	}
	return nil
}

// catchUpPast is catchUp for a cursor that is said to be behind. If there is
// nothing to read it asks for the tail, since reads may lag.
func (r *reader) catchUpPast(at segment.Position) error {
	if err := r.catchUp(); err != nil || r.cursor.Read > at {
		return err
	}
	return r.confirm()
}

// confirm reads through the tail as it is now.
func (r *reader) confirm() error {
	start := time.Now()
	tail, err := r.log.Tail(r.ctx)
	if err != nil {
		return r.note(err)
	}
	return r.readThrough(tail, r.cursor.Read, start)
}

// readThrough reads through a tail that the log had after start, when the cursor had
// already read a position.
func (r *reader) readThrough(tail, read segment.Position, start time.Time) (err error) {
	if tail < read {
		err = journal.WentBack("it ends at position %d, after this handle read %d", tail, read)
	}
	r.now = start
	for pace := (retry.Backoff{}); err == nil && (r.cursor.Read < tail || r.replica.Condition == replica.Stale); {
		before := r.cursor.Read
		err = r.read()
		if err == nil && r.cursor.Read == before {
			err = journal.AwaitLag(r.ctx, r.log, &pace, tail)
		}
	}
	if err == nil && start.After(r.confirmed) {
		r.confirmed = start
	}
	if err == nil && r.replica.Condition == replica.Behind {
		r.replica.Confirm(start)
		r.sync() // Its wait may have run out.
	}
	return r.note(err)
}

// awaitReport pauses, and looks for a report that callers are waiting for.
func (r *reader) awaitReport() error {
	const minPause, maxPause = 500 * time.Microsecond, 50 * time.Millisecond
	if r.awaitedSince.IsZero() {
		r.awaitedSince = time.Now()
	}
	_ = retry.Sleep(r.ctx, min(max(time.Since(r.awaitedSince)/4, minPause), maxPause)) // A handle that has stopped fails the read.
	return r.catchUp()
}

func (r *reader) read() (err error) {
	if r.replica.Condition != replica.Stale {
		after := r.cursor.After()
		err = r.readAfter(after)
		if errors.Is(err, segment.ErrTruncated) && after < r.cursor.Read && after == r.cursor.After() {
			err = r.readAfter(r.cursor.Read) // Only the record that was to be read again may be gone.
		}
	}
	return r.recover(err)
}

// recover follows a read. It starts over if the cursor or the replica cannot go on.
func (r *reader) recover(err error) error {
	if errors.Is(err, segment.ErrTruncated) || errors.Is(err, journal.ErrNewer) || errors.Is(err, errFarBehind) ||
		err == nil && r.replica.Condition == replica.Stale {
		return r.reload()
	}
	return err
}

func (r *reader) readAfter(after segment.Position) (err error) {
	r.now = time.Now()
	start, n, whole := r.now, 0, true
	for stored, readErr := range r.log.Read(r.ctx, after) {
		err = readErr
		if err == nil {
			err = r.take(stored, n == 0 && after < r.cursor.Read)
		}
		if err == nil {
			err = r.checkLag(len(stored.Data))
		}
		n++
		if err != nil || r.replica.Condition == replica.Stale || n%256 == 0 && time.Since(start) > maxReadTime {
			whole = false
			break
		}
	}
	return r.finishRead(err, whole)
}

// checkLag returns errFarBehind if the reader has read as much as a reload would, and the
// log has a snapshot that is still ahead of it. Without a retention, truncation says so.
func (r *reader) checkLag(bytes int) error {
	r.lag += bytes
	if r.cursor.Retention == 0 || r.lag < max(r.lagLimit, r.cursor.Base.Size, minLag) || r.replica.Expecting() {
		return nil
	}
	r.lagLimit = 2 * r.lag
	tail, err := r.log.Tail(r.ctx)
	if err != nil {
		return err
	}
	hint, err := journal.Hint(r.ctx, r.log, tail)
	if err == nil && hint > r.cursor.Read {
		return errFarBehind
	}
	return err
}

// finishRead applies what a read has brought, however that ended. whole says that it was
// all that the store offered.
func (r *reader) finishRead(err error, whole bool) error {
	r.now = time.Now()
	r.sightings.note(r.cursor.Read, r.now)
	r.sync()
	if err == nil && whole {
		r.lag, r.lagLimit = 0, 0
		r.writer.CaughtUp(r.now)
		audit(r)
	}
	return err
}

func (r *reader) append(after segment.Position, data []byte) (segment.Position, error) {
	at, err := r.log.Append(r.ctx, after, data)
	if r.engine.health.noteAppend(err) != nil {
		return 0, err
	}
	return at, nil
}

// exchange appends a record anywhere, and takes in those that come with the answer.
// If the position is not 0, the error is of that second half.
func (r *reader) exchange(data []byte) (segment.Position, error) {
	after := r.cursor.After()
	at, records, err := r.log.Exchange(r.ctx, after, data)
	switch {
	case err != nil:
		return 0, r.engine.health.noteAppend(err)
	case at <= r.cursor.Read:
		return at, r.note(journal.WentBack("a record was appended at position %d, after this handle read %d", at, r.cursor.Read))
	}
	for i := 0; i < len(records) && err == nil && r.replica.Condition != replica.Stale; i++ {
		err = r.take(records[i], i == 0 && after < r.cursor.Read)
	}
	return at, r.note(r.recover(r.finishRead(err, true)))
}

// accept takes in a record that this handle has appended on a condition.
func (r *reader) accept(at segment.Position, record *journal.Record) error {
	if err := r.consume(at, record); err != nil {
		return r.note(err)
	}
	r.writer.CaughtUp(r.now)
	r.sync()
	return nil
}

// take moves the cursor past a record from the store, unless it is being read again.
func (r *reader) take(stored segment.Record, again bool) error {
	if again {
		return r.cursor.Recognize(stored)
	}
	record, err := journal.Parse(stored)
	if err != nil {
		return err
	}
	return r.consume(stored.Position, &record)
}

// consume moves the cursor past a record, and acts on it.
func (r *reader) consume(at segment.Position, record *journal.Record) error {
	position, retention := r.cursor.Position, r.cursor.Retention
	e, err := r.cursor.Advance(at, record)
	if err != nil {
		return err
	}
	if r.cursor.Position != position || r.cursor.Retention != retention {
		r.moves++
	}
	r.writer.Saw(record, e, r.now)
	switch {
	case e.Batch != nil:
		r.replica.Push(e.Batch)
	case record.Kind == journal.KindVeto:
		r.replica.OnVeto()
	case record.Kind == journal.KindSchema:
		r.sync()
		r.replica.OnCatalog()
	case e.Snapshot != nil && e.Snapshot.Origin:
		r.sync()
		return r.load(&journal.Image{Snapshot: e.Snapshot})
	case e.Snapshot != nil:
		r.applying = 0
		r.replica.OnSnapshot(e.Snapshot)
		r.auditor.saw(e.Snapshot, r.schedule.attempt)
		r.schedule.completed(r.now)
	case record.Kind == journal.KindPart || record.Kind == journal.KindNotice:
		r.schedule.saw(record, r.now)
	}
	return nil
}

// sync takes the replica as far towards the cursor as it can go, and tells the watchers.
func (r *reader) sync() {
	hub, revision := r.engine.hub, r.replica.Revision()
	changed := false
	for more := true; more; {
		var before typed.State
		if hub.feeding() {
			before = hub.prepare(r.replica.Next(), r.cursor.Catalog)
		}
		var final *journal.Batch
		final, more = r.replica.Advance(r.now)
		if final != nil {
			hub.publish(final, r.cursor.Catalog, before)
		}
		changed = changed || more
	}
	r.logFindings()
	if !changed {
		return
	}
	hub.wake()
	if r.replica.Revision() != revision {
		r.moves++ // A report moves the copy, though it is no record that counts.
		r.applying, r.awaitedSince = r.applying+time.Since(r.now), time.Time{}
	}
}

func (r *reader) logFindings() {
	for _, f := range r.replica.TakeFindings() {
		r.divergences++
		r.engine.opts.Logger.Error("syncgen: "+f.Message, "updates", f.Updates, "revision", f.Revision)
	}
}

// reload starts over from the newest snapshot.
func (r *reader) reload() error {
	start := time.Now()
	var tail segment.Position
	if r.stuckAt != 0 {
		var err error
		if tail, err = r.log.Tail(r.ctx); err != nil {
			return err
		} else if tail == r.stuckAt {
			return r.replica.Err
		}
	}
	img, err := journal.Reload(r.ctx, r.log, &r.cursor)
	switch {
	case errors.Is(err, journal.ErrNoRecords):
		return journal.ErrNoRecords // It may be lag, which is no reason to stop for good.
	case errors.Is(err, journal.ErrNewer):
		r.replica.Block(err)
		r.stuckAt = max(tail, r.cursor.Read)
		return err
	case err != nil:
		return err
	}
	if err := img.Cursor.Continues(&r.cursor); err != nil {
		return err
	}
	if img.Cursor.Revision > r.cursor.Head() {
		r.writer.Skipped(start)
	}
	for r.replica.Covers(img.Snapshot) {
		earlier, err := r.reachBack(img)
		if err == nil {
			return r.adopt(earlier, start)
		} else if !errors.Is(err, segment.ErrTruncated) {
			return err
		}
	}
	return r.adopt(img, start)
}

// reachBack returns the same log as img, but from a snapshot before the ordered record in
// flight, whose callers need it to be run. Compactors keep one for ten seconds.
func (r *reader) reachBack(img *journal.Image) (*journal.Image, error) {
	h, err := journal.OpenHistory(r.ctx, r.log, img.Cursor.Landmarks(), func(l journal.Landmark) bool { return l.Start <= r.sentAfter })
	switch {
	case err != nil && !errors.Is(err, journal.ErrCompacted):
		return nil, err
	case r.replica.Covers(h.Start):
		return img, nil
	}
	return h.Image(r.ctx, img.Cursor.Read)
}

// adopt makes an image, which was loaded after start, the reader's view of the log.
func (r *reader) adopt(img *journal.Image, start time.Time) error {
	r.cursor, r.confirmed, r.stuckAt, r.lag, r.lagLimit = img.Cursor, start, 0, 0, 0
	r.writer.CaughtUp(start)
	r.sightings.note(r.cursor.Read, time.Now())
	return r.load(img)
}

func (r *reader) load(img *journal.Image) error {
	r.moves++
	r.now, r.applying, r.auditor.next = time.Now(), 0, nil
	err := r.replica.Load(r.ctx, img, r.now)
	r.logFindings()
	r.engine.hub.reset(r.replica.Reported())
	return err
}

// note is [health.note], but an error that the context's end has caused says nothing of the store.
func (r *reader) note(err error) error {
	if err != nil && r.ctx.Err() != nil {
		return err
	}
	return r.engine.health.note(err)
}
