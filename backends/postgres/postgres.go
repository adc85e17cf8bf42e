// Package postgres is a backend that keeps its segments in PostgreSQL.
//
// A store uses three tables, which it creates if need be. It shares one pool
// among all its segments, and holds one more connection while any of them is
// being followed. It works behind a connection pooler too, where followers
// poll instead.
//
// A record is as durable as a commit, and nobody reads it before the synchronous
// standbys, if any, have it. See docs/postgres.md for what a failover needs, and
// docs/spec/postgres.md for the stored layout.
package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	schema     string
	acceptLoss bool
	ownsPool   bool
	viaPooler  bool
}

// WithSchema names the schema that holds the tables. By default they are
// looked for along search_path, and created in its first schema.
func WithSchema(name string) Option { return func(c *config) { c.schema = name } }

// AcceptLoss lets a store write to a server with fsync=off. Without it, such a
// server can only be read.
func AcceptLoss() Option { return func(c *config) { c.acceptLoss = true } }

// Open connects to the database at a URL such as
//
//	postgres://user:password@host:5432/database?schema=syncgen
//
// The parameter schema is as [WithSchema], and accept_loss=true as [AcceptLoss].
// The rest is read by [pgxpool.ParseConfig], along with the common parameters of
// libpq, Prisma and JDBC. Closing the store closes the connections.
func Open(ctx context.Context, url string) (*Store, error) {
	poolConfig, c, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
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
