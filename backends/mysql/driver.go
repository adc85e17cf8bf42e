package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"regexp"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/backends/internal/sweep"
	"github.com/syncgen/syncgen/runtime/segment"
)

// validPrefix has no capitals, as only some servers tell them apart in a name.
var validPrefix = regexp.MustCompile(`^[a-z0-9_]{1,48}$`)

type driver struct {
	db            database
	sql           *statements
	hub           *sweep.Hub
	maxRecordSize int
	acceptLoss    bool
}

func newDriver(ctx context.Context, pool *sql.DB, c config) (*driver, error) {
	prefix := cmp.Or(c.prefix, "syncgen")
	if !validPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("the prefix %q must consist of at most 48 lower-case ASCII letters, digits and _", prefix)
	}
	d := &driver{
		db:         database{pool: pool, poolSize: c.poolSize, strays: newStrays(pool)},
		sql:        newStatements(prefix),
		acceptLoss: c.acceptLoss,
	}
	d.hub = sweep.NewHub(d)
	if err := d.checkServer(ctx); err != nil {
		return nil, err
	}
	if err := d.setUp(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *driver) Find(ctx context.Context, name string) (remote.Log, error) {
	var readOnly bool
	var id sql.NullInt64
	switch _, err := d.db.one(ctx, fmt.Sprintf(d.sql.find, remote.Digest(name)), &readOnly, &id); {
	case err != nil:
		return nil, err
	case readOnly:
		return nil, d.db.replica()
	case !id.Valid:
		return nil, segment.ErrNotFound
	}
	return &log{driver: d, db: d.db.about(id.Int64), id: id.Int64}, nil
}

func (d *driver) Create(ctx context.Context, name string) error {
	if err := d.checkDurable(ctx); err != nil {
		return err
	}
	return d.db.exec(ctx, fmt.Sprintf(d.sql.create, rand.Int64(), remote.Digest(name), name))
}

func (d *driver) List(ctx context.Context) (names []string, err error) {
	var name string
	err = d.db.each(ctx, d.sql.list, func() { names = append(names, name) }, &name)
	return names, err
}

func (d *driver) Tails(ctx context.Context, logs []remote.Log) ([]segment.Position, error) {
	return sweep.Poll(logs,
		func(l remote.Log) int64 { return l.(*log).id },
		func(ids []int64) (sweep.Tails, error) { return d.tails(ctx, ids) })
}

func (d *driver) tails(ctx context.Context, ids []int64) (sweep.Tails, error) {
	var (
		id       int64
		tail     uint64
		readOnly bool
	)
	tails := make(sweep.Tails, len(ids))
	err := d.db.each(ctx, fmt.Sprintf(d.sql.tails, sweep.List(ids)), func() { tails[id] = segment.Position(tail) }, &id, &tail, &readOnly)
	if err == nil && readOnly {
		err = d.db.replica()
	}
	return tails, err
}

// Sweep and Listen make the driver a [sweep.Source] that only polls.
func (d *driver) Sweep(ctx context.Context, ids []int64) (tails sweep.Tails, pushed bool, err error) {
	tails, err = d.tails(ctx, ids)
	return tails, false, err
}

func (d *driver) Listen(context.Context) {}

func (d *driver) Close() error {
	d.hub.Wait()
	if d.db.poolSize > 0 {
		_ = d.db.pool.Close() // it fails only to take leave of a server that has gone
	}
	return nil
}
