// Package nats is a backend that keeps its segments in a NATS JetStream stream.
//
// A store uses one stream, which it creates if need be, and one connection for
// all its segments. It needs nats-server 2.12.3 or later.
//
// By default a server syncs to disk only every two minutes, so a stream takes no
// writes until one of its users has given [SyncAlways] or [AcceptLoss]. See
// docs/nats.md for that and for permissions, and docs/spec/nats.md for the layout.
package nats

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	stream     string
	replicas   int
	maxBytes   int64
	durability durability
	ownsConn   bool
}

// WithStream names the stream, which is also the first token of its subjects.
// The name consists of ASCII letters, digits, - and _. The default is "syncgen".
func WithStream(name string) Option { return func(c *config) { c.stream = name } }

// WithReplicas sets how many servers hold the stream, if it has to be created.
// The default is 3 on a cluster, and otherwise 1.
func WithReplicas(n int) Option { return func(c *config) { c.replicas = n } }

// WithMaxBytes limits the size of the stream, if it has to be created. By default
// there is no limit, unless the account demands one: then it is 256 MiB, or less
// if the account allows less.
func WithMaxBytes(n int64) Option { return func(c *config) { c.maxBytes = n } }

// SyncAlways declares that every server has sync_interval: always, which a client
// cannot check. The stream remembers it, so only its first writer needs the option.
func SyncAlways() Option { return func(c *config) { c.durability = syncAlways } }

// AcceptLoss allows writing to servers that can lose acknowledged writes in a
// power cut. The stream remembers it, as it does [SyncAlways].
func AcceptLoss() Option { return func(c *config) { c.durability = acceptLoss } }

// Open connects to the servers at a URL such as
//
//	nats://user:password@host1:4222,host2:4222?stream=syncgen&sync_interval=always
//
// Each host may repeat the scheme. A user without a password is a token. The
// parameters stream, replicas and max_bytes are as [WithStream], [WithReplicas]
// and [WithMaxBytes], sync_interval=always is [SyncAlways], accept_loss=true is
// [AcceptLoss], and creds names a credentials file. TLS is required by the
// scheme tls, by tls=true, or by ca, cert and key, which name PEM files.
// Closing the store closes the connection.
func Open(ctx context.Context, url string) (*Store, error) {
	return newStore(ctx, func(ctx context.Context) (remote.Driver, error) {
		u, c, err := parseURL(url)
		if err != nil {
			return nil, err
		}
		conn, err := connect(ctx, u)
		if err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", strings.Join(u.Hosts, ","), err)
		}
		d, err := newDriver(ctx, conn, c)
		if err != nil {
			conn.Close()
		}
		return d, err
	})
}

func parseURL(url string) (u *remote.URL, c config, err error) {
	scheme := "nats"
	if strings.HasPrefix(strings.ToLower(url), "tls://") {
		scheme = "tls"
	}
	if u, err = remote.ParseURL(url, scheme, "4222", "stream", "replicas", "max_bytes", "sync_interval", "accept_loss", "creds"); err != nil {
		return nil, c, err
	}
	if scheme == "tls" && u.TLS == nil {
		u.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	c = config{stream: u.Params.Get("stream"), ownsConn: true}
	if c.replicas, err = strconv.Atoi(cmp.Or(u.Params.Get("replicas"), "0")); err != nil {
		return nil, c, errors.New("the URL parameter replicas must be a number")
	}
	if c.maxBytes, err = strconv.ParseInt(cmp.Or(u.Params.Get("max_bytes"), "0"), 10, 64); err != nil {
		return nil, c, errors.New("the URL parameter max_bytes must be a number of bytes")
	}
	c.durability, err = parseDurability(u.Params.Get("sync_interval"), u.Params.Get("accept_loss"))
	return u, c, err
}

func parseDurability(interval, loss string) (durability, error) {
	accepted, err := remote.ParseAcceptLoss(loss)
	switch {
	case err != nil:
		return undeclared, err
	case interval == "always":
		return syncAlways, nil
	case interval != "":
		return undeclared, errors.New("the URL parameter sync_interval can only be always: with any other interval, give accept_loss=true instead")
	case accepted:
		return acceptLoss, nil
	}
	return undeclared, nil
}

// New returns a store on conn, which should reconnect without limit
// ([nats.MaxReconnects] of -1). Closing the store leaves the connection open.
func New(ctx context.Context, conn *nats.Conn, opts ...Option) (*Store, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	return newStore(ctx, func(ctx context.Context) (remote.Driver, error) { return newDriver(ctx, conn, c) })
}

func newStore(ctx context.Context, connect func(context.Context) (remote.Driver, error)) (*Store, error) {
	s, err := remote.NewStore(ctx, "nats", connect)
	if err != nil {
		return nil, err
	}
	return &Store{s}, nil
}

func connect(ctx context.Context, u *remote.URL) (*nats.Conn, error) {
	opts := []nats.Option{
		nats.Name("syncgen"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1), // a buffered append would land long after it was given up
		nats.PingInterval(requestTimeout),
		nats.FlusherTimeout(requestTimeout + maxMessageSize*(time.Second/slowLink)),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}
	if u.Password != "" {
		opts = append(opts, nats.UserInfo(u.User, u.Password))
	} else if u.User != "" {
		opts = append(opts, nats.Token(u.User))
	}
	if u.Params.Has("creds") {
		opts = append(opts, nats.UserCredentials(u.Params.Get("creds")))
	}
	if u.TLS != nil {
		opts = append(opts, nats.Secure(u.TLS))
	}
	return remote.Dial(ctx,
		func() (*nats.Conn, error) { return nats.Connect(strings.Join(u.Hosts, ","), opts...) },
		(*nats.Conn).Close)
}
