// Package etcd is a backend that keeps its segments in etcd.
//
// A store uses the keys under one prefix, and one client for all its segments.
//
// Deleting a key frees no space until etcd compacts its history, which by
// default it never does. A store therefore refuses its own writes at 80% of the
// cluster's quota: set --auto-compaction-retention to stay below that. See
// docs/etcd.md, and docs/spec/etcd.md for the layout.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	prefix     string
	quota      int64
	ownsClient bool
}

// WithPrefix sets the start of every key. A final slash is added if it is
// missing. The default is "syncgen/".
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// WithQuota gives the --quota-backend-bytes of members older than 3.6, which do
// not report it. The default is etcd's own, 2 GiB.
func WithQuota(bytes int64) Option { return func(c *config) { c.quota = bytes } }

// Open connects to the members at a URL such as
//
//	etcd://user:password@host1:2379,host2:2379?prefix=syncgen/
//
// The parameters prefix and quota are as [WithPrefix] and [WithQuota]. TLS is
// turned on by tls=true, or by ca, cert and key, which name PEM files. Closing the
// store closes the client.
func Open(ctx context.Context, url string) (*Store, error) {
	return newStore(ctx, func(ctx context.Context) (remote.Driver, error) {
		u, err := remote.ParseURL(url, "etcd", "2379", "prefix", "quota")
		if err != nil {
			return nil, err
		}
		quota, err := strconv.ParseInt(cmp.Or(u.Params.Get("quota"), "0"), 10, 64)
		if err != nil {
			return nil, errors.New("the URL parameter quota must be a number of bytes")
		}
		client, err := connect(ctx, u)
		if err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", strings.Join(u.Hosts, ","), err)
		}
		d, err := newDriver(ctx, client, config{prefix: u.Params.Get("prefix"), quota: quota, ownsClient: true})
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
