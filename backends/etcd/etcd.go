// Package etcd is a backend that keeps its segments in etcd.
//
// A store uses the keys under one prefix, and one client for all its segments.
//
// Deleting a key frees no space until etcd compacts its history, which by
// default it never does, and a full quota stops the writes of the whole
// cluster: set --auto-compaction-retention. See docs/backends.md for that, and
// for the stored layout.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	prefix     string
	ownsClient bool
}

// WithPrefix sets the start of every key. A final slash is added if it is
// missing. The default is "syncgen/".
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// Open connects to the members at a URL such as
//
//	etcd://user:password@host1:2379,host2:2379?prefix=syncgen/
//
// The parameter prefix is as [WithPrefix]. TLS is turned on by tls=true, or by
// ca, cert and key, which name PEM files. Closing the store closes the client.
func Open(ctx context.Context, url string) (*Store, error) {
	return newStore(ctx, func(ctx context.Context) (remote.Driver, error) {
		u, err := remote.ParseURL(url, "etcd", "2379", "prefix")
		if err != nil {
			return nil, err
		}
		client, err := connect(ctx, u)
		if err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", strings.Join(u.Hosts, ","), err)
		}
		d, err := newDriver(ctx, client, config{prefix: u.Params.Get("prefix"), ownsClient: true})
		if err != nil {
			discard(client)
			return nil, fmt.Errorf("%s: %w", strings.Join(u.Hosts, ","), err)
		}
		return d, nil
	})
}

// New returns a store on client, which should have a keep-alive time so that it
// gives up dead connections. Closing the store leaves the client open.
func New(ctx context.Context, client *clientv3.Client, opts ...Option) (*Store, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	return newStore(ctx, func(ctx context.Context) (remote.Driver, error) { return newDriver(ctx, client, c) })
}

func newStore(ctx context.Context, connect func(context.Context) (remote.Driver, error)) (*Store, error) {
	s, err := remote.NewStore(ctx, "etcd", connect)
	if err != nil {
		return nil, err
	}
	return &Store{s}, nil
}

func connect(ctx context.Context, u *remote.URL) (*clientv3.Client, error) {
	if (u.User == "") != (u.Password == "") {
		return nil, errors.New("the URL needs both a user and a password, or neither")
	}
	// By default gRPC leaves up to two minutes between tries to reconnect.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: remote.Timeout / 2}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = remote.Timeout/100, remote.Timeout/5

	return remote.Dial(ctx, func() (*clientv3.Client, error) {
		return clientv3.New(clientv3.Config{
			Endpoints:            u.Hosts,
			Username:             u.User,
			Password:             u.Password,
			TLS:                  u.TLS,
			DialTimeout:          remote.Timeout,
			DialKeepAliveTime:    remote.Timeout,
			DialKeepAliveTimeout: remote.Timeout / 2,
			DialOptions:          []grpc.DialOption{grpc.WithConnectParams(reconnect)},
			Logger:               zap.NewNop(),
		})
	}, discard)
}

// discard closes a client. Its Close returns context.Canceled when all is well.
func discard(client *clientv3.Client) { _ = client.Close() }
