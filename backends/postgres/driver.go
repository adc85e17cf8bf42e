package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/backends/internal/sweep"
	"github.com/syncgen/syncgen/runtime/segment"
)

type driver struct {
	database
	sql        *statements
	acceptLoss bool
	ownsPool   bool
	viaPooler  bool
	feed       feed
}

func newDriver(ctx context.Context, pool *pgxpool.Pool, c config) (*driver, error) {
	if len(c.schema) > 63 || strings.ContainsRune(c.schema, 0) {
		return nil, fmt.Errorf("the schema's name %q must be at most 63 bytes, none of them NUL", c.schema)
	}
	viaPooler, err := identify(ctx, pool)
	if err != nil {
		return nil, classify(err)
	}
	d := &driver{database: database{pool: pool}, acceptLoss: c.acceptLoss, ownsPool: c.ownsPool, viaPooler: viaPooler || c.viaPooler}
	d.unprepared = d.viaPooler || pool.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement
	d.feed.driver, d.feed.hub = d, sweep.NewHub(&d.feed)
	if err := d.setUp(ctx, c.schema); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *driver) Find(ctx context.Context, name string) (remote.Log, error) {
	rows, err := d.query(ctx, d.sql.find, []byte(remote.Digest(name)))
	switch {
	case err != nil:
		return nil, err
	case rows[0].bool(0):
		return nil, d.standby()
	case rows[0][1] == nil:
		return nil, segment.ErrNotFound
	}
	return &log{driver: d, id: rows[0].int(1)}, nil
}

func (d *driver) Create(ctx context.Context, name string) error {
	if err := d.checkDurable(ctx); err != nil {
		return err
	}
	_, err := d.query(ctx, d.sql.create, bigint(rand.Int64()), []byte(remote.Digest(name)), []byte(name))
	return err
}

func (d *driver) List(ctx context.Context) ([]string, error) {
	rows, err := d.query(ctx, d.sql.list)
	var names []string
	for _, r := range rows {
		names = append(names, string(r[0]))
	}
	return names, err
}

func (d *driver) Tails(ctx context.Context, logs []remote.Log) ([]segment.Position, error) {
	return sweep.Poll(logs,
		func(l remote.Log) int64 { return l.(*log).id },
		func(ids []int64) (sweep.Tails, error) { return d.tails(ctx, ids) })
}

func (d *driver) tails(ctx context.Context, ids []int64) (sweep.Tails, error) {
	rows, err := d.query(ctx, d.sql.tails, sweep.List(ids))
	if err != nil {
		return nil, err
	}
	tails := make(sweep.Tails, len(rows))
	for _, r := range rows {
		if r.bool(2) {
			return nil, d.standby()
		}
		tails[r.int(0)] = r.position(1)
	}
	return tails, nil
}

func (d *driver) Close() error {
	d.feed.hub.Wait()
	if d.ownsPool {
		d.pool.Close()
	}
	return nil
}

// checkDurable refuses to write to a server that is set to lose commits, unless
// the user has accepted that.
func (d *driver) checkDurable(ctx context.Context) error {
	if d.acceptLoss {
		return nil
	}
	rows, err := d.query(ctx, `SELECT `+syncs)
	if err != nil || rows[0].bool(0) {
		return err
	}
	return errLossy
}

// standby drops the pool's connections, as new ones may reach a new primary.
func (d *driver) standby() error {
	if d.ownsPool {
		d.pool.Reset()
	}
	return errStandby
}
