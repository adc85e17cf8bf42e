package nats

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

type log struct {
	remote.Mark
	driver        *driver
	digest, epoch string

	nameSubject, recSubject, cutSubject string

	named uint64 // the sequence of the name's message
	birth uint64 // the sequence that stands for position 0

	feed      feed
	confirmed atomic.Pointer[confirmation]
	spelling  atomic.Pointer[string] // of the name subject, if not the plain one
}

func (d *driver) newLog(digest, epoch string) *log {
	return &log{
		driver:      d,
		digest:      digest,
		epoch:       epoch,
		nameSubject: d.layout.name(digest, epoch),
		recSubject:  d.layout.log(epoch, "rec"),
		cutSubject:  d.layout.log(epoch, "cut"),
		feed:        feed{driver: d, subject: d.layout.news(epoch)},
	}
}

func (l *log) seq(p segment.Position) uint64        { return l.birth + uint64(p) }
func (l *log) position(seq uint64) segment.Position { return segment.Position(seq - l.birth) }

func (l *log) MaxRecordSize() int { return l.driver.maxRecordSize }

// records asks for up to n records that follow a position.
func (l *log) records(after segment.Position, n int) query {
	q := pageOf(l.recSubject, l.seq(after)+1, l.PageLimit())
	q.Batch = n
	return q
}

func (l *log) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	return l.append(ctx, after, data, "")
}

// append takes the record's [copyHeader] too, which may be empty.
func (l *log) append(ctx context.Context, after segment.Position, data []byte, copied string) (segment.Position, error) {
	if err := l.driver.checkDeclared(ctx); err != nil {
		return 0, err
	}
	l.driver.keepSpare()
	for {
		var seq uint64
		err := l.driver.persist(ctx, len(data)+len(copied), func(ctx context.Context) (err error) {
			if after == segment.Any {
				seq, err = l.appendAny(ctx, data, copied)
			} else {
				seq, err = l.appendAfter(ctx, after, data)
			}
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

// appendAny expects the log's name, which holds until the log is deleted. Writers
// on a cluster would turn each other away if they all spelled it alike: see [expect].
func (l *log) appendAny(ctx context.Context, data []byte, copied string) (uint64, error) {
	spelling := cmp.Or(l.spelling.Load(), &l.nameSubject)
	header := expect(*spelling, l.named)
	if copied != "" {
		header.Set(copyHeader, copied)
	}
	seq, err := l.driver.publishOnce(ctx, l.recSubject, header, data)
	if code(err) == codeInFlight {
		l.spelling.Store(new(l.driver.layout.nameAlias(l.digest, l.epoch)))
	}
	return seq, err
}

// appendAfter reports a conflict only on the evidence of a later record.
func (l *log) appendAfter(ctx context.Context, after segment.Position, data []byte) (uint64, error) {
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
	c, layout := confirmation{tail: l.Seen(), session: l.driver.session.Load()}, l.driver.layout
	err := l.driver.persist(ctx, 0, func(ctx context.Context) (err error) {
		c.through, err = l.driver.publishOnce(ctx, layout.sync(), replacing(expect(layout.recAlias(l.epoch), l.seq(c.tail))), nil)
		if isMismatch(err) || isFull(err) || code(err) == codeInFlight {
			return nil
		}
		return err
	})
	if err == nil && c.through == 0 {
		var s state
		s, err = l.state(ctx, l.recSubject)
		c.tail, c.through = s.tail, l.seq(s.tail)
	}
	if err != nil {
		return 0, err
	}
	l.confirmed.Store(&c)
	return c.tail, nil
}
