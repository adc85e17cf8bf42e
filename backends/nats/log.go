package nats

import (
	"context"
	"errors"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

type log struct {
	remote.Mark
	driver *driver
	epoch  string

	nameSubject, recSubject, cutSubject string

	named uint64 // the sequence of the name's message
	birth uint64 // the sequence that stands for position 0
}

func (d *driver) newLog(digest, epoch string) *log {
	return &log{
		driver:      d,
		epoch:       epoch,
		nameSubject: d.layout.name(digest, epoch),
		recSubject:  d.layout.log(epoch, "rec"),
		cutSubject:  d.layout.log(epoch, "cut"),
	}
}

func (l *log) seq(p segment.Position) uint64        { return l.birth + uint64(p) }
func (l *log) position(seq uint64) segment.Position { return segment.Position(seq - l.birth) }

func (l *log) MaxRecordSize() int { return l.driver.maxRecordSize }

// records asks for up to n records that follow a position.
func (l *log) records(after segment.Position, n int) query {
	q := pageOf(l.recSubject, l.seq(after)+1)
	q.Batch = n
	return q
}

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	for {
		var seq uint64
		err := l.driver.persist(ctx, func(ctx context.Context) (err error) {
			seq, err = l.appendOnce(ctx, after, data)
			return err
		})
		if err == nil {
			return l.position(seq), nil
		}
		if !isMismatch(err) {
			return 0, err
		}
		// The log is gone, or after is beyond its tail, or the leader is stale.
		s, err := l.state(ctx, l.recSubject)
		if err != nil {
			return 0, err
		}
		if after != segment.Any && after != s.tail {
			return 0, segment.ErrConflict
		}
	}
}

// appendOnce reports a conflict only on the evidence of a later record.
func (l *log) appendOnce(ctx context.Context, after segment.Position, data []byte) (uint64, error) {
	if after == segment.Any {
		// This expectation holds until the log is deleted.
		return l.driver.publishOnce(ctx, l.recSubject, expect(l.nameSubject, l.named), data)
	}
	seq, err := l.driver.publishOnce(ctx, l.recSubject, expect(l.recSubject, l.seq(after)), data)
	if mismatch, ok := errors.AsType[*mismatchError](err); ok && mismatch.last > l.seq(after) {
		return 0, segment.ErrConflict
	}
	if code(err) == codeInFlight {
		// The write in flight may yet fail, so this is no conflict. But a busy
		// writer nearly always has one, and would keep us from any other answer.
		if b, err := l.driver.getOnce(ctx, l.records(after, 1)); err == nil && len(b.messages) > 0 {
			return 0, segment.ErrConflict
		}
	}
	return seq, err
}

// Tail first tries a barrier that expects the tail last seen, which takes one
// round trip and fetches no record. Spelling the subject with a wildcard keeps
// that barrier and the appends from turning each other away.
func (l *log) Tail(ctx context.Context) (segment.Position, error) {
	seen, layout := l.Seen(), l.driver.layout
	var confirmed bool
	err := l.driver.persist(ctx, func(ctx context.Context) error {
		_, err := l.driver.publishOnce(ctx, layout.sync(), replacing(expect(layout.recAlias(l.epoch), l.seq(seen))), nil)
		if confirmed = err == nil; isMismatch(err) || code(err) == codeInFlight {
			return nil
		}
		return err
	})
	if confirmed || err != nil {
		return seen, err
	}
	s, err := l.state(ctx, l.recSubject)
	return s.tail, err
}
