// Package mysql is a backend that keeps its segments in MySQL or MariaDB.
//
// A store uses three InnoDB tables and one stored procedure, which it creates if
// need be. It shares one pool among all its segments. These servers cannot push,
// so followers poll, with one query for all of them.
//
// A record is as durable as a commit on the primary. See docs/mysql.md for the
// settings that this needs and for privileges, and docs/spec/mysql.md for the stored
// layout.
package mysql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A Store has the methods of segment.Store and segment.Finder.
type Store struct{ *store }

type store = remote.Store

// An Option configures [New].
type Option func(*config)

type config struct {
	prefix     string
	acceptLoss bool

	// poolSize is set only if the store owns its pool.
	poolSize int
}

// WithPrefix sets what the names of the tables start with, so that one database
// can hold several stores. A prefix consists of at most 48 lower-case ASCII
// letters, digits and _. The default is "syncgen", which gives syncgen_logs.
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// AcceptLoss lets a store write to a server that is set to acknowledge a commit
// before it is on disk. Without it, such a server can only be read.
func AcceptLoss() Option { return func(c *config) { c.acceptLoss = true } }

// Open connects to the database at a URL such as
//
//	mysql://user:password@host:3306/database?prefix=syncgen
//
// The parameter prefix is as [WithPrefix] and accept_loss=true as [AcceptLoss];
// pool_max_conns limits the connections, and socket names a Unix socket to use in
// place of the host. TLS is used if the server offers it. It is required, and the
// certificate checked, by tls=true or by ca, cert and key, which name PEM files.
// Other parameters are those of github.com/go-sql-driver/mysql. Closing the store
// closes the connections.
func Open(ctx context.Context, url string) (*Store, error) {
	connector, c, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("mysql: %w", err)
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(c.poolSize)
	db.SetMaxIdleConns(c.poolSize)
	db.SetConnMaxIdleTime(maxIdleTime)
	s, err := newStore(ctx, db, c)
	if err != nil {
		_ = db.Close() // the first error says more
	}
	return s, err
}

// New returns a store on db, which must be from github.com/go-sql-driver/mysql,
// lead to a primary and have a database selected. Closing the store leaves db open.
func New(ctx context.Context, db *sql.DB, opts ...Option) (*Store, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	return newStore(ctx, db, c)
}

func newStore(ctx context.Context, db *sql.DB, c config) (*Store, error) {
	s, err := remote.NewStore(ctx, "mysql", func(ctx context.Context) (remote.Driver, error) {
		return newDriver(ctx, db, c)
	})
	if err != nil {
		return nil, err
	}
	return &Store{s}, nil
}
