package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
)

const (
	// requestTimeout bounds one request, beside the time that the connection needs
	// for its load. NATS does not report a lost request.
	requestTimeout = remote.Timeout / 2

	// slowLink is the least rate, in bytes a second, at which a server with its
	// default write_deadline can deliver the largest message.
	slowLink = 100 << 10

	// maxPause bounds the pause before a request is repeated.
	maxPause = 50 * time.Millisecond
)

// JetStream's error codes.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeNoPeers         jetstream.ErrorCode = 10005
	codeUnavailable     jetstream.ErrorCode = 10008
	codeServerFull      jetstream.ErrorCode = 10023
	codeNoStorage       jetstream.ErrorCode = 10047
	codeTooLarge        jetstream.ErrorCode = 10054
	codeWrongSequence   jetstream.ErrorCode = 10071
	codeNotClustered    jetstream.ErrorCode = 10074
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeSealed          jetstream.ErrorCode = 10109
	codeNeedsMaxBytes   jetstream.ErrorCode = 10113
	codeMaxBytesTooHigh jetstream.ErrorCode = 10122
	codeInFlight        jetstream.ErrorCode = 10164
)

// errAgain makes persist repeat a request that has had no effect.
var errAgain = errors.New("the stream is not ready")

// errDisconnected ends the wait for a reply that can no longer come.
var errDisconnected = errors.New("the connection was lost")

// errTimeout ends the wait for a reply that has taken too long.
var errTimeout = errors.New("no answer")

// A client makes requests to one stream.
type client struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	layout   layout
	ownsConn bool

	session atomic.Pointer[session]
	load    atomic.Int64 // the bytes that requests in progress may send or fetch
	close   func()
}

// A session lasts until the connection is next lost.
type session struct {
	ctx   context.Context
	end   context.CancelFunc
	leave sync.Once
}

func newClient(conn *nats.Conn, stream string, ownsConn bool) (*client, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(24*time.Hour)) // persist times each request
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
// It takes the number of bytes that the request may send or fetch.
func (c *client) persist(ctx context.Context, bytes int, request func(context.Context) error) error {
	retry.Expect(ctx, bytes)
	c.load.Add(int64(bytes))
	defer c.load.Add(-int64(bytes))

	bounded, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	session := c.session.Load()
	defer context.AfterFunc(session.ctx, func() { cancel(errDisconnected) })()
	var refusal atomic.Pointer[error] // the last that made it repeat the request
	defer time.AfterFunc(requestTimeout, func() {
		if refusal.Load() == nil {
			_ = retry.Sleep(bounded, time.Duration(c.load.Load())*(time.Second/slowLink))
		}
		cancel(errTimeout)
	}).Stop()

	err := request(bounded)
	for pace := new(retry.Backoff); transient(err); {
		refusal.Store(new(err))
		if err = retry.Sleep(bounded, min(pace.Next(), maxPause)); err == nil {
			err = request(bounded)
		}
	}
	if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
		return err
	}
	if err = context.Cause(bounded); !errors.Is(err, errTimeout) {
		return errDisconnected
	}
	// The server may be cut off from its cluster, which it does not say.
	if c.ownsConn && c.conn.IsConnected() {
		defer session.leave.Do(func() { _ = c.conn.ForceReconnect() }) // fails only on a closed connection
	}
	return c.timeout(*cmp.Or(refusal.Load(), new(error)))
}

func transient(err error) bool {
	return errors.Is(err, errAgain) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) ||
		errors.Is(err, nats.ErrReconnectBufExceeded) || code(err) == codeInFlight || code(err) == codeUnavailable
}

// timeout explains a request that has run out of time. It does not wrap the
// reason, which says nothing about the last try.
func (c *client) timeout(reason error) error {
	message := fmt.Sprintf("stream %s gave no answer", c.layout)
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
