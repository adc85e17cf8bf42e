package nats

import (
	"context"
	"fmt"
	"strconv"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A state describes a log that exists.
type state struct {
	tail   segment.Position
	cut    segment.Position // the last record dropped
	cutSeq uint64           // the message that says so
}

// state is linearizable. It fills in only what the given subjects tell, as the
// last record can be large.
//
// A replica that has caught up from a snapshot may show the barrier, yet lack an
// earlier message that has been replaced since. So the view must also show all
// that the leader had beforehand.
func (l *log) state(ctx context.Context, subjects ...string) (state, error) {
	floors := map[string]uint64{}
	for {
		for _, subject := range subjects {
			last, err := l.driver.leaderLast(ctx, subject)
			if err != nil {
				return state{}, err
			}
			floors[subject] = last
		}
		messages, err := l.driver.view(ctx, append(subjects, l.nameSubject)...)
		if err != nil {
			return state{}, err
		}
		s, err := l.parseState(messages)
		if err != nil || l.seq(s.tail) >= floors[l.recSubject] && s.cutSeq >= floors[l.cutSubject] {
			return s, err
		}
	}
}

func (l *log) parseState(messages []message) (s state, err error) {
	exists := false
	for _, m := range messages {
		switch {
		case m.isTombstone():
			return s, segment.ErrGone
		case m.subject == l.nameSubject:
			exists = true
		case m.subject == l.recSubject:
			s.tail = l.position(m.seq)
		case m.subject == l.cutSubject:
			s.cutSeq = m.seq
			if s.cut, err = parseCut(m); err != nil {
				return s, err
			}
		}
	}
	if !exists {
		return s, segment.ErrGone
	}
	return s, nil
}

func parseCut(m message) (segment.Position, error) {
	cut, err := strconv.ParseUint(string(m.data), 10, 62)
	if err != nil {
		return 0, fmt.Errorf("%w: message %d on %s is not a position", segment.ErrCorrupt, m.seq, m.subject)
	}
	return segment.Position(cut), nil
}
