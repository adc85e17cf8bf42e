package postgres

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// renewEvery is well within the time that a lease has left when it is renewed.
	renewEvery = 10 * time.Second

	// pollEvery paces the sweeps while notifications cannot be had.
	pollEvery = 100 * time.Millisecond

	// sweepGap lets one sweep serve many followers that start together.
	sweepGap = 50 * time.Millisecond
)

// followers are the logs of a store that are being followed. While there are
// any, one feed serves them all.
type followers struct {
	mu      sync.Mutex
	byID    map[int64]map[*follower]struct{}
	feed    *feed
	running sync.WaitGroup
}

type follower struct{ announce func(segment.Position) }

// A feed listens for notifications on a connection of its own. It also sweeps:
// it renews the leases that make writers notify, and then reads the tails,
// which covers every append that did not see a lease.
type feed struct {
	*driver
	stop      context.CancelFunc
	sweepNow  chan struct{}
	listening atomic.Bool
}

func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	f := &follower{announce}
	l.driver.addFollower(l.id, f)
	<-ctx.Done()
	l.driver.followers.remove(l.id, f)
}

func (d *driver) addFollower(id int64, f *follower) {
	fs := &d.followers
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(fs.byID) == 0 {
		ctx, stop := context.WithCancel(context.Background())
		feed := &feed{driver: d, stop: stop, sweepNow: make(chan struct{}, 1)}
		fs.byID, fs.feed = map[int64]map[*follower]struct{}{}, feed
		fs.running.Go(func() { feed.keepSweeping(ctx) })
		// Behind a pooler LISTEN succeeds, but on a session that others then use.
		if !d.viaPooler {
			fs.running.Go(func() { feed.keepListening(ctx) })
		}
	}
	if fs.byID[id] == nil {
		fs.byID[id] = map[*follower]struct{}{}
	}
	fs.byID[id][f] = struct{}{}
	fs.feed.hurry()
}

func (fs *followers) remove(id int64, f *follower) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if delete(fs.byID[id], f); len(fs.byID[id]) == 0 {
		delete(fs.byID, id)
	}
	if len(fs.byID) == 0 {
		fs.feed.stop()
	}
}

func (fs *followers) announce(id int64, tail segment.Position) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for f := range fs.byID[id] {
		f.announce(tail)
	}
}

// unknownTails returns an entry for each followed log, and the ids as a list.
func (fs *followers) unknownTails() (tails map[int64]segment.Position, list []byte) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	tails = make(map[int64]segment.Position, len(fs.byID))
	ids := make([]string, 0, len(fs.byID))
	for id := range fs.byID {
		tails[id] = remote.Unknown
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	return tails, []byte(strings.Join(ids, ","))
}

func (f *feed) hurry() {
	select {
	case f.sweepNow <- struct{}{}:
	default:
	}
}

func (f *feed) keepSweeping(ctx context.Context) {
	mayLease := true
	for pause := pollEvery; ; {
		select {
		case <-f.sweepNow:
		case <-time.After(pause - sweepGap):
		case <-ctx.Done():
			return
		}
		lease := mayLease && f.listening.Load()
		switch err := f.sweep(ctx, lease); {
		case lease && refusal(err) == codeNoPrivilege:
			mayLease, pause = false, pollEvery // a role that may only read has to poll
		case err != nil:
			pause = time.Second // Wait reports the trouble when it looks for itself
		case lease:
			pause = renewEvery
		default:
			pause = pollEvery
		}
		select {
		case <-time.After(sweepGap):
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) sweep(ctx context.Context, lease bool) error {
	ctx, cancel := context.WithTimeout(ctx, remote.Timeout)
	defer cancel()
	tails, ids := f.followers.unknownTails()
	if lease {
		if _, err := f.query(ctx, f.sql.lease, ids); err != nil {
			return err
		}
	}
	rows, err := f.query(ctx, f.sql.tails, ids)
	if err != nil {
		return err
	}
	for _, r := range rows {
		tails[r.int(0)] = r.position(1)
	}
	for id, tail := range tails {
		f.followers.announce(id, tail)
	}
	return nil
}
