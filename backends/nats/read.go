package nats

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Page has to tell purged records from the gaps that other logs leave. A cut is
// stored after the records that it drops and before they are purged, so a scan
// that reaches the end of its replica has met any cut that concerns it. A scan
// that stops short asks for the cut afterwards.
func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	if after != 0 {
		page, cut, err := l.scan(ctx, after)
		if err == nil && cut > after {
			return remote.Page{}, segment.ErrTruncated
		}
		return page, err
	}
	for {
		page, cut, err := l.scan(ctx, after)
		if err != nil {
			return remote.Page{}, err
		}
		// Dropped records linger if they are the last, or not yet purged.
		page.Records = slices.DeleteFunc(page.Records, func(r segment.Record) bool { return r.Position <= cut })
		if len(page.Records) > 0 || !page.More {
			return page, nil
		}
		after = cut
	}
}

// scan returns the records that are stored after a position, and a cut that
// covers any that are missing among them.
func (l *log) scan(ctx context.Context, after segment.Position) (page remote.Page, cut segment.Position, err error) {
	b, err := l.driver.get(ctx, pageOf(l.driver.layout.log(l.epoch, "*"), l.seq(after)+1))
	if err != nil {
		return page, 0, err
	}
	if len(b.messages) == 0 {
		return page, 0, l.checkExists(ctx)
	}
	page.Records = make([]segment.Record, 0, len(b.messages))
	for _, m := range b.messages {
		switch {
		case m.isTombstone():
			return page, 0, segment.ErrGone
		case m.subject == l.recSubject:
			page.Records = append(page.Records, segment.Record{Position: l.position(m.seq), Data: m.data})
		case m.subject == l.cutSubject:
			if cut, err = parseCut(m); err != nil {
				return page, 0, err
			}
		}
	}
	if !b.more {
		return page, cut, nil
	}
	page.More = len(page.Records) > 0
	s, err := l.state(ctx, l.cutSubject)
	return page, s.cut, err
}

// checkExists tells a quiet log from a deleted one without writing. It asks the
// leader, so that a follower on a server that is cut off comes to notice.
func (l *log) checkExists(ctx context.Context) error {
	last, err := l.driver.leaderLast(ctx, l.nameSubject)
	if err == nil && last != l.named {
		_, err = l.state(ctx)
	}
	return err
}

func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	conn := l.driver.conn
	reconnected := conn.StatusChanged(nats.CONNECTED)
	defer conn.RemoveStatusListener(reconnected)

	sub, err := conn.Subscribe(l.driver.layout.news(l.epoch), func(m *nats.Msg) {
		if seq := number(m.Header, jetstream.SequenceHeader); seq > l.birth && m.Header.Get(deletedHeader) == "" {
			announce(l.position(seq))
		} else {
			announce(remote.Unknown)
		}
	})
	if err != nil {
		return
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the subscription has ended
	for {
		announce(remote.Unknown)
		select {
		case <-reconnected:
		case <-ctx.Done():
			return
		}
	}
}
