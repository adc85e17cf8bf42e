package remote

import (
	"context"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// pollGap is the least time between the starts of two polls of a busy store.
const pollGap = time.Second

// freePolls is how many polls may follow a quiet spell without that gap, so
// that a store with only a few followers does not make them wait.
const freePolls = 3

// A poller gathers the handles that want to know their tails, and reads those
// in one call to the driver.
type poller struct {
	store  *Store
	driver Poller // nil if the driver is none

	mu   sync.Mutex
	next *poll     // the one that has not been sent yet, if any
	due  time.Time // when the next would be sent if none were free
}

// A poll is one such call. It is sent after its last handle has joined, and so
// is linearizable for each of them.
type poll struct {
	logs []Log
	done chan struct{}

	// The rest may be read once done is closed.
	tails map[Log]segment.Position
	err   error
}

// join adds a log to the next poll.
func (p *poller) join(log Log) *poll {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next == nil {
		next := &poll{tails: map[Log]segment.Position{}, done: make(chan struct{})}
		ahead := max(time.Until(p.due), 0)
		p.next, p.due = next, time.Now().Add(ahead+pollGap)
		p.store.background(func() { p.send(next, ahead-(freePolls-1)*pollGap) })
	}
	if _, joined := p.next.tails[log]; !joined {
		p.next.logs, p.next.tails[log] = append(p.next.logs, log), Unknown
	}
	return p.next
}

func (p *poller) send(next *poll, delay time.Duration) {
	defer close(next.done)
	_ = retry.Sleep(p.store.life, delay) // the call below reports a closed store
	p.mu.Lock()
	p.next = nil
	p.mu.Unlock()

	seen := make([]segment.Position, len(next.logs))
	for i, log := range next.logs {
		seen[i] = log.Seen()
	}
	next.err = p.store.call(context.Background(), func(ctx context.Context) error {
		tails, err := p.driver.Tails(ctx, next.logs)
		for i, tail := range tails {
			if tail >= seen[i] {
				next.tails[next.logs[i]] = tail
			}
		}
		return err
	})
}

func (h *handle) PollTail(ctx context.Context) (segment.Position, error) {
	if h.store.polls.driver == nil || h.check(ctx) != nil || h.lost.Load() {
		return h.Tail(ctx)
	}
	changed, shared := h.news.next(), h.store.polls.join(h.log)
	select {
	case <-shared.done:
		if shared.err != nil {
			return 0, shared.err
		}
		if tail := shared.tails[h.log]; tail != Unknown {
			h.log.See(tail)
			return tail, nil
		}
	case <-changed: // the follower is idle no longer, and should not wait
	case <-ctx.Done():
	case <-h.life.Done():
	}
	return h.Tail(ctx)
}
