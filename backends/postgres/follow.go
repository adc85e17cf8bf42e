package postgres

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/backends/internal/sweep"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A feed is the [sweep.Source] of a store. It listens for notifications on a
// connection of its own, and its sweeps poll whenever it cannot.
type feed struct {
	driver    *driver
	hub       *sweep.Hub
	watchdog  retry.Watchdog
	listeners atomic.Int32 // one that is ending may overlap with the next
	readOnly  atomic.Bool  // a role that may only read cannot take leases
}

func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	l.driver.feed.hub.Follow(ctx, l.id, announce)
}

// Sweep renews the leases that make writers notify, and then reads the tails,
// which covers every append that did not see a lease.
func (f *feed) Sweep(ctx context.Context, ids []int64) (tails sweep.Tails, pushed bool, err error) {
	if f.listeners.Load() > 0 && !f.readOnly.Load() {
		_, err := f.driver.query(ctx, f.driver.sql.lease, sweep.List(ids))
		if refusal(err) == codeNoPrivilege {
			f.readOnly.Store(true)
		}
		pushed = err == nil
	}
	tails, err = f.driver.tails(ctx, ids)
	return tails, pushed, err
}

// Listen keeps a connection listening until ctx ends. Why one breaks is of no
// interest: whatever else is wrong, a follower finds out when it polls.
func (f *feed) Listen(ctx context.Context) {
	if f.driver.viaPooler {
		return // LISTEN would succeed, but on a session that others then use
	}
	for pace := new(retry.Backoff); pace.Sleep(ctx) == nil; {
		conn, err := f.subscribe(ctx)
		if err != nil {
			continue
		}
		f.listeners.Add(1)
		f.hub.Hurry()
		for err == nil {
			err = f.receive(ctx, conn)
		}
		f.listeners.Add(-1)
		f.hub.Hurry()
		closeConn(ctx, conn)
	}
}

// subscribe takes a connection out of the pool for good, so that listening
// cannot starve a small pool.
func (f *feed) subscribe(ctx context.Context) (conn *pgx.Conn, err error) {
	err = f.watchdog.Do(ctx, func(ctx context.Context) error {
		pooled, err := f.driver.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		conn = pooled.Hijack()
		if _, err = conn.Exec(ctx, "LISTEN "+channel); err != nil {
			closeConn(ctx, conn)
		}
		return err
	})
	return conn, err
}

// receive passes on one notification or, after a silence, tests the connection.
func (f *feed) receive(ctx context.Context, conn *pgx.Conn) error {
	quiet, cancel := context.WithTimeout(ctx, sweep.PushedGap)
	defer cancel()
	notification, err := conn.WaitForNotification(quiet)
	if err != nil {
		return f.watchdog.Do(ctx, conn.Ping)
	}
	if notification == nil {
		return nil // the pool's own OnNotification has taken it
	}
	first, second, _ := strings.Cut(notification.Payload, " ")
	if id, err := strconv.ParseInt(first, 10, 64); err == nil {
		tail, err := strconv.ParseUint(second, 10, 63)
		if err != nil {
			tail = uint64(remote.Unknown)
		}
		f.hub.Announce(id, segment.Position(tail))
	}
	return nil
}

func closeConn(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed in any case
}
