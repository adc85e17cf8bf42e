package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// Timeout is how long a silent server is waited for. A driver needs it only
	// to configure its client library: its own calls are timed for it.
	Timeout = retry.Patience

	// bulkTime is allowed on top for a call whose work grows with the data.
	bulkTime = time.Minute
)

// errInterrupted is the outcome of an attempt that Close cut short. It must
// not leave Append as ErrClosed, which promises that nothing was written.
var errInterrupted = errors.New("interrupted by Close")

// A scope is the lifetime of a store or a handle.
type scope struct {
	engine   string
	watchdog *retry.Watchdog // the store's
	life     context.Context
	end      context.CancelFunc
}

func newScope(engine string) scope {
	life, end := context.WithCancel(context.Background())
	return scope{engine, new(retry.Watchdog), life, end}
}

// child returns a scope that ends with s at the latest.
func (s scope) child() scope {
	s.life, s.end = context.WithCancel(s.life)
	return s
}

// check says why a call must not start.
func (s scope) check(ctx context.Context) error {
	if s.life.Err() != nil {
		return segment.ErrClosed
	}
	return ctx.Err()
}

// attempt runs try until it returns, falls silent, or ctx or the scope ends. It
// reports a context's error only for ctx, so a caller can tell its own deadline
// from a silent server.
func (s scope) attempt(ctx context.Context, try func(context.Context) error) error {
	scoped, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	err := s.watchdog.Do(scoped, try)
	if err == nil {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // a server can notice the deadline before our timer does
	}
	switch {
	case segment.Definite(err):
	case ctx.Err() != nil:
		return ctx.Err()
	case s.life.Err() != nil:
		return errInterrupted
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		err = errors.New(err.Error()) // a context of the client library's own
	}
	if strings.HasPrefix(err.Error(), s.engine+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", s.engine, err)
}

// call is attempt for everything but an append.
func (s scope) call(ctx context.Context, try func(context.Context) error) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	err := s.attempt(ctx, try)
	if errors.Is(err, errInterrupted) {
		return segment.ErrClosed
	}
	return err
}

// Dial lets ctx end the wait for a client library that takes no context. A
// connection that is made too late is discarded.
func Dial[C any](ctx context.Context, dial func() (C, error), discard func(C)) (conn C, err error) {
	type result struct {
		conn C
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := dial()
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				discard(conn)
			}
		}
	}()
	select {
	case r := <-done:
		return r.conn, r.err
	case <-ctx.Done():
		return conn, ctx.Err()
	}
}
