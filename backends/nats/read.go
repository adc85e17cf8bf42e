package nats

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Page has to tell purged records from the gaps that other logs leave, and
// cannot take a replica's word: one that is catching up may have missed records
// without yet having the cut that dropped them. So a page is taken as it comes
// only if its records prove that none is missing. Otherwise the leader is asked.
func (l *log) Page(ctx context.Context, after segment.Position) (remote.Page, error) {
	for from := after; ; {
		b, err := l.driver.get(ctx, pageOf(l.driver.layout.log(l.epoch, "*"), l.seq(from)+1, l.PageLimit()))
		if err != nil {
			return remote.Page{}, err
		}
		if len(b.messages) == 0 {
			return remote.Page{}, l.checkExists(ctx)
		}
		records, cut, err := l.sift(b.messages)
		if err != nil {
			return remote.Page{}, err
		}
		// A read from 0 needs the cut in any case, which may be on a later page.
		if proven, _ := l.continuity(max(from, cut), records); !proven || from == 0 && b.more {
			s, err := l.state(ctx, l.cutSubject)
			if err != nil {
				return remote.Page{}, err
			}
			cut = s.cut
		}
		if after != 0 && cut > after {
			return remote.Page{}, segment.ErrTruncated
		}
		from = max(from, cut)
		if _, broken := l.continuity(from, records); broken {
			return remote.Page{}, fmt.Errorf("%w: messages after %d on %s have been removed", segment.ErrCorrupt, l.seq(from), l.recSubject)
		}

		// Dropped records linger if they are the last, or not yet purged.
		page := remote.Page{Records: make([]segment.Record, 0, len(records))}
		for _, m := range records {
			if at := l.position(m.seq); at > from {
				page.Records, page.More = append(page.Records, segment.Record{Position: at, Data: m.data}), b.more
			}
		}
		if len(page.Records) > 0 || len(records) == 0 || !b.more {
			return page, nil
		}
	}
}

// sift separates a log's messages into its records and its cut.
func (l *log) sift(messages []message) (records []message, cut segment.Position, err error) {
	records = messages[:0]
	for _, m := range messages {
		switch {
		case m.isTombstone():
			return nil, 0, segment.ErrGone
		case m.subject == l.recSubject:
			records = append(records, m)
		case m.subject == l.cutSubject:
			if cut, err = parseCut(m); err != nil {
				return nil, 0, err
			}
		}
	}
	return records, cut, nil
}

// continuity reports whether the records that follow a position prove that none
// is missing between them, or that one is. A conditional record is stored with
// its expectation, which names the one before. For the others the feed may know.
func (l *log) continuity(after segment.Position, records []message) (proven, broken bool) {
	proven = true
	previous := l.seq(after)
	notices := l.feed.after(previous)
	for _, m := range records {
		for len(notices) > 0 && notices[0].seq < m.seq {
			notices = notices[1:]
		}
		switch {
		case m.seq <= previous+1:
		case len(notices) > 0 && notices[0].seq == m.seq && notices[0].previous <= previous:
		case m.header.Get(jetstream.ExpectedLastSubjSeqSubjHeader) != l.recSubject:
			proven = false
		case number(m.header, jetstream.ExpectedLastSubjSeqHeader) > previous:
			return false, true
		}
		previous = max(previous, m.seq)
	}
	return proven, false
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

	stop, err := l.feed.follow(announce)
	if err != nil {
		return
	}
	defer stop()
	for {
		announce(remote.Unknown)
		select {
		case <-reconnected:
		case <-ctx.Done():
			return
		}
	}
}
