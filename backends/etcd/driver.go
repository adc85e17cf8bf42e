package etcd

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A driver keeps two kinds of key beside the logs' own (see [layout]):
//
//	PREFIX/format        the version of the layout
//	PREFIX/names/DIGEST  a log's epoch, a space and its name
type driver struct {
	client     *clientv3.Client
	prefix     string
	ownsClient bool
	quota      *quota

	watchStream atomic.Int64 // see [log.Follow]
}

func newDriver(ctx context.Context, client *clientv3.Client, c config) (*driver, error) {
	prefix := strings.TrimSuffix(cmp.Or(c.prefix, "syncgen"), "/") + "/"
	d := &driver{client: client, prefix: prefix, ownsClient: c.ownsClient, quota: newQuota(client, c.quota)}

	retry.Allow(ctx, remote.Timeout) // so that the error below is given, which says more
	ctx, cancel := context.WithTimeout(ctx, remote.Timeout)
	defer cancel()
	for pace := new(retry.Backoff); ; {
		err := d.setUp(ctx)
		if err == nil {
			return d, nil
		}
		if ctx.Err() != nil {
			return nil, errors.New("no member with a leader answers")
		}
		if !unavailable(err) || pace.Sleep(ctx) != nil {
			return nil, err
		}
	}
}

// setUp reads before it writes, so that a user who may only read can open a
// store that another has made.
func (d *driver) setUp(ctx context.Context) error {
	format := d.prefix + "format"
	for {
		resp, err := d.read(ctx, clientv3.OpGet(format))
		if err != nil {
			return err
		}
		if kv := key(resp, 0); kv != nil {
			return remote.CheckFormat(string(kv.Value))
		}
		_, err = d.commit(ctx, txn{
			when: []clientv3.Cmp{unchanged(format, nil)},
			then: []clientv3.Op{clientv3.OpPut(format, remote.Format)},
		})
		if err != nil {
			return err
		}
	}
}

func (d *driver) names() string              { return d.prefix + "names/" }
func (d *driver) nameKey(name string) string { return d.names() + remote.Digest(name) }
func (d *driver) layout(epoch string) layout { return layout(d.prefix + "logs/" + epoch + "/") }

func (d *driver) Find(ctx context.Context, name string) (remote.Log, error) {
	resp, err := d.read(ctx, clientv3.OpGet(d.nameKey(name)))
	if err != nil {
		return nil, err
	}
	kv := key(resp, 0)
	if kv == nil {
		return nil, segment.ErrNotFound
	}
	epoch, stored, _ := strings.Cut(string(kv.Value), " ")
	if stored != name {
		return nil, corrupt(kv)
	}
	return &log{driver: d, layout: d.layout(epoch), name: kv}, nil
}

func (d *driver) Create(ctx context.Context, name string) error {
	if err := d.quota.admit(ctx, len(name)); err != nil {
		return err
	}
	epoch := remote.Nonce()
	l := d.layout(epoch)
	_, err := d.commit(ctx, txn{
		when: []clientv3.Cmp{unchanged(d.nameKey(name), nil)},
		then: append([]clientv3.Op{
			clientv3.OpPut(d.nameKey(name), epoch+" "+name),
			clientv3.OpPut(l.head(), formatPosition(0)),
		}, l.putCut(0)...),
	})
	return err
}

func (d *driver) List(ctx context.Context) (names []string, err error) {
	end := clientv3.GetPrefixRangeEnd(d.names())
	for from := d.names(); ; {
		resp, err := d.read(ctx, clientv3.OpGet(from, clientv3.WithRange(end), clientv3.WithLimit(remote.PageRecords)))
		if err != nil {
			return nil, err
		}
		for _, kv := range keys(resp, 0) {
			// The range may hold another store, whose prefix starts with it.
			if _, name, _ := strings.Cut(string(kv.Value), " "); d.nameKey(name) == string(kv.Key) {
				names = append(names, name)
			}
			from = string(kv.Key) + "\x00"
		}
		if len(keys(resp, 0)) < remote.PageRecords {
			return names, nil
		}
	}
}

func (d *driver) Close() error {
	if d.ownsClient {
		discard(d.client)
	}
	return nil
}
