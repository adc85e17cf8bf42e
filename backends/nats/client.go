package nats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// requestTimeout bounds one request. NATS does not report a lost one.
const requestTimeout = remote.Timeout / 2

// JetStream's error codes.
const (
	codeAccountFull   jetstream.ErrorCode = 10002
	codeUnavailable   jetstream.ErrorCode = 10008
	codeServerFull    jetstream.ErrorCode = 10023
	codeTooLarge      jetstream.ErrorCode = 10054
	codeWrongSequence jetstream.ErrorCode = 10071
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeSealed        jetstream.ErrorCode = 10109
	codeInFlight      jetstream.ErrorCode = 10164
)

// errAgain makes persist repeat a request that has had no effect.
var errAgain = errors.New("the stream is not ready")

// errDisconnected ends the wait for a reply that can no longer come.
var errDisconnected = errors.New("the connection was lost")

// A client makes requests to one stream.
type client struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	layout   layout
	ownsConn bool

	session atomic.Pointer[session]
	close   func()
}

// A session lasts until the connection is next lost.
type session struct {
	ctx   context.Context
	end   context.CancelFunc
	leave sync.Once
}

func newClient(conn *nats.Conn, stream string, ownsConn bool) (*client, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	c := &client{conn: conn, js: js, layout: layout(stream), ownsConn: ownsConn}
	c.newSession()

	lost, closed := conn.StatusChanged(nats.RECONNECTING), make(chan struct{})
	go func() {
		for {
			select {
			case <-lost:
				c.newSession()
			case <-closed:
				return
			}
		}
	}()
	c.close = func() {
		closed <- struct{}{}
		conn.RemoveStatusListener(lost)
	}
	return c, nil
}

func (c *client) newSession() {
	s := new(session)
	s.ctx, s.end = context.WithCancel(context.Background())
	if old := c.session.Swap(s); old != nil {
		old.end()
	}
}

// persist repeats a request for as long as it provably has no effect: it was
// not sent, nobody was there to take it, or it was turned away unexamined.
func (c *client) persist(ctx context.Context, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	session := c.session.Load()
	defer context.AfterFunc(session.ctx, cancel)()

	var reason error
	for pace := (remote.Backoff{Next: 100 * time.Microsecond, Max: 50 * time.Millisecond}); ; {
		err := request(bounded)
		if transient(err) {
			if reason, err = err, pace.Pause(bounded); err == nil {
				continue
			}
		}
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, context.Canceled):
			err = errDisconnected
		case errors.Is(err, context.DeadlineExceeded):
			err = c.timeout(reason)
			// The server may be cut off from its cluster, which it does not say.
			if c.ownsConn && c.conn.IsConnected() {
				session.leave.Do(func() { _ = c.conn.ForceReconnect() }) // fails only on a closed connection
			}
		}
		return err
	}
}

func transient(err error) bool {
	return errors.Is(err, errAgain) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) ||
		errors.Is(err, nats.ErrReconnectBufExceeded) || code(err) == codeInFlight || code(err) == codeUnavailable
}

// timeout explains a request that has run out of time. It does not wrap the
// reason, which says nothing about the last try.
func (c *client) timeout(reason error) error {
	message := fmt.Sprintf("stream %s gave no answer within %v", c.layout, requestTimeout)
	switch last := c.conn.LastError(); {
	case errors.Is(last, nats.ErrPermissionViolation):
		message += ": " + last.Error()
	case errors.Is(reason, nats.ErrReconnectBufExceeded):
		message += ": not connected"
	case reason != nil:
		message += ": " + reason.Error()
	}
	return errors.New(message)
}

func code(err error) jetstream.ErrorCode {
	if apiErr, ok := errors.AsType[*jetstream.APIError](err); ok {
		return apiErr.ErrorCode
	}
	return 0
}
