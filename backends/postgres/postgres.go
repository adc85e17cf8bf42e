// Package postgres is a backend that keeps its segments in PostgreSQL.
//
// A store uses three tables, which it creates if need be. It shares one pool
// among all its segments, and holds one more connection while any of them is
// being followed. It works behind a connection pooler too, where followers
// poll instead.
//
// A record is as durable as a commit on the primary. See docs/backends.md for
// what a failover needs, and for the stored layout.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	schema   string
	ownsPool bool
}

// WithSchema names the schema that holds the tables. The default is "public".
func WithSchema(name string) Option { return func(c *config) { c.schema = name } }

// Open connects to the database at a URL such as
//
//	postgres://user:password@host:5432/database?schema=syncgen
//
// The parameter schema is as [WithSchema]; the rest is read by
// [pgxpool.ParseConfig]. Closing the store closes the connections.
func Open(ctx context.Context, url string) (*Store, error) {
	poolConfig, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	params := poolConfig.ConnConfig.RuntimeParams
	c := config{schema: params["schema"], ownsPool: true}
	delete(params, "schema")

	// Without these, one silent host would use up a whole attempt.
	poolConfig.ConnConfig.ConnectTimeout = cmp.Or(poolConfig.ConnConfig.ConnectTimeout, remote.Timeout/2)
	poolConfig.PingTimeout = cmp.Or(poolConfig.PingTimeout, remote.Timeout/5)

	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), poolConfig)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	s, err := newStore(ctx, pool, c)
	if err != nil {
		pool.Close()
	}
	return s, err
}

// New returns a store on pool, which must lead to a primary. Closing the store
// leaves the pool open.
func New(ctx context.Context, pool *pgxpool.Pool, opts ...Option) (*Store, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	return newStore(ctx, pool, c)
}

func newStore(ctx context.Context, pool *pgxpool.Pool, c config) (*Store, error) {
	s, err := remote.NewStore(ctx, "postgres", func(ctx context.Context) (remote.Driver, error) {
		return newDriver(ctx, pool, c)
	})
	if err != nil {
		return nil, err
	}
	return &Store{s}, nil
}

// parseURL keeps the URL out of its errors, as pgx hides passwords only where
// it can recognize them.
func parseURL(url string) (*pgxpool.Config, error) {
	if err := remote.CheckUserinfo(url); err != nil {
		return nil, err
	}
	poolConfig, err := pgxpool.ParseConfig(url)
	if err == nil {
		return poolConfig, nil
	}
	parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return nil, errors.New("cannot parse the URL")
	}
	parseErr.ConnString = ""
	reason := strings.TrimPrefix(parseErr.Error(), "cannot parse ``: ")
	if strings.HasPrefix(reason, "failed to parse as") {
		reason, _, _ = strings.Cut(reason, " (") // the detail quotes the input
	}
	return nil, fmt.Errorf("cannot parse the URL: %s", reason)
}
