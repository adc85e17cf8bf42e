package nats

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Truncate stores the cut and then purges. It keeps the last record, which
// the next append expects.
func (l *log) Truncate(ctx context.Context, through segment.Position) error {
	if err := l.driver.checkDeclared(ctx); err != nil {
		return err
	}
	for {
		s, err := l.state(ctx, l.recSubject, l.cutSubject)
		if err != nil {
			return err
		}
		cut, err := l.lastThrough(ctx, s, through)
		if err != nil {
			return err
		}
		if cut > s.cut {
			header := replacing(expect(l.cutSubject, s.cutSeq))
			err := l.driver.publishCut(ctx, l.cutSubject, header, strconv.AppendUint(nil, uint64(cut), 10))
			if isMismatch(err) {
				continue
			}
			if err != nil {
				return err
			}
		}
		if err := l.driver.purge(ctx, l.recSubject, l.seq(min(cut+1, s.tail))); err != nil {
			return err
		}
		l.driver.keepSpare()
		return nil
	}
}

// lastThrough returns where the cut is to be: at the last record up to through.
// A cut in the gap behind that record would fail a read that skips nothing.
func (l *log) lastThrough(ctx context.Context, s state, through segment.Position) (segment.Position, error) {
	if through <= s.cut {
		return s.cut, nil
	}
	if through >= s.tail {
		return s.tail, nil
	}
	if next, err := l.following(ctx, through-1, 1); err != nil || l.position(next[0].seq) == through {
		return through, err
	}
	for cut := s.cut; ; {
		next, err := l.following(ctx, cut, remote.PageRecords)
		if err != nil {
			return 0, err
		}
		for _, m := range next {
			if l.position(m.seq) > through {
				return cut, nil
			}
			cut = l.position(m.seq)
		}
	}
}

// following returns up to n of the messages that are known to follow a
// position, from a replica that has one at least.
func (l *log) following(ctx context.Context, after segment.Position, n int) ([]message, error) {
	var b batch
	q := l.records(after, n)
	err := l.driver.persist(ctx, q.bytes(), func(ctx context.Context) (err error) {
		if b, err = l.driver.getOnce(ctx, q); err == nil && len(b.messages) == 0 {
			return errAgain
		}
		return err
	})
	return b.messages, err
}

// Delete fences unconditional appends and hides the name. From then on whoever
// looks the name up helps to finish.
func (l *log) Delete(ctx context.Context) error {
	if err := l.driver.checkDeclared(ctx); err != nil {
		return err
	}
	if err := l.bury(ctx, l.nameSubject); err != nil {
		return err
	}
	return l.sweep(ctx)
}

// sweep removes a log whose name is buried. The tombstone comes first because a
// purge alone does not stop an append that is in flight.
func (l *log) sweep(ctx context.Context) error {
	if err := l.bury(ctx, l.recSubject); err != nil {
		return err
	}
	if err := l.driver.purge(ctx, l.driver.layout.log(l.epoch, "*"), 0); err != nil {
		return err
	}
	return l.driver.purge(ctx, l.nameSubject, 0)
}

// bury replaces a subject's messages with a tombstone. If there is no room for
// that, there is none for an append either, and a purge is fence enough.
func (l *log) bury(ctx context.Context, subject string) error {
	_, err := l.driver.publish(ctx, subject, replacing(nats.Header{deletedHeader: {"true"}}), nil)
	if isFull(err) {
		return l.driver.purge(ctx, subject, 0)
	}
	return err
}
