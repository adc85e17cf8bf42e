package postgres

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// keepListening listens until ctx ends. The sweeps poll whenever it does not.
func (f *feed) keepListening(ctx context.Context) {
	retry := remote.Backoff{Next: pollEvery, Max: 5 * time.Second}
	for {
		if f.listen(ctx); retry.Pause(ctx) != nil {
			return
		}
	}
}

// listen returns when its connection breaks. Why it did is of no interest:
// whatever else is wrong, Wait finds out when it looks for itself.
func (f *feed) listen(ctx context.Context) {
	conn, err := f.subscribe(ctx)
	if err != nil {
		return
	}
	defer closeConn(ctx, conn)

	f.listening.Store(true)
	f.hurry()
	for err == nil {
		err = f.receive(ctx, conn)
	}
	f.listening.Store(false)
	f.hurry()
}

// subscribe takes a connection out of the pool for good, so that listening
// cannot starve a small pool.
func (f *feed) subscribe(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, remote.Timeout)
	defer cancel()
	pooled, err := f.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		closeConn(ctx, conn)
		return nil, err
	}
	return conn, nil
}

// receive passes on one notification or, after a silence, tests the connection.
func (f *feed) receive(ctx context.Context, conn *pgx.Conn) error {
	quiet, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	notification, err := conn.WaitForNotification(quiet)
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, remote.Timeout)
		defer cancel()
		return conn.Ping(ctx)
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
		f.followers.announce(id, segment.Position(tail))
	}
	return nil
}

func closeConn(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed in any case
}
