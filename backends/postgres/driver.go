package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

type driver struct {
	database
	sql       *statements
	ownsPool  bool
	viaPooler bool
	followers followers
}

func newDriver(ctx context.Context, pool *pgxpool.Pool, c config) (*driver, error) {
	schema := cmp.Or(c.schema, "public")
	if len(schema) > 63 || strings.ContainsRune(schema, 0) {
		return nil, fmt.Errorf("the schema's name %q must be at most 63 bytes, none of them NUL", schema)
	}
	viaPooler, err := detectPooler(ctx, pool)
	if err != nil {
		return nil, err
	}
	d := &driver{database: database{pool: pool}, sql: newStatements(schema), ownsPool: c.ownsPool, viaPooler: viaPooler}
	d.unprepared = viaPooler || pool.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement
	if err := d.setUp(ctx, schema); err != nil {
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

func (d *driver) Close() error {
	d.followers.running.Wait()
	if d.ownsPool {
		d.pool.Close()
	}
	return nil
}

// standby drops the pool's connections, as new ones may reach a new primary.
func (d *driver) standby() error {
	if d.ownsPool {
		d.pool.Reset()
	}
	return errStandby
}
