package bench

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

// A peer is what people use today on an engine. Where it has several idioms, all
// are measured and the fastest counts.
type peer struct {
	name      string
	increment []op // one counter
	put       []op // a key for each entry; returns the old value
	bare      op   // the least that a conditional append can do, for one goroutine
	// tuned, if set, is the peer told in advance how many goroutines there are.
	tuned *peer
}

// An engine is a durable store, with its peer.
type engine struct {
	name  string
	start func(b *testing.B) (storeURL string, p peer)
}

var durable = servers.Config{Durable: true}

var engines = []engine{
	{"file", func(b *testing.B) (string, peer) { return b.TempDir(), boltPeer(b) }},
	{"PostgreSQL", func(b *testing.B) (string, peer) {
		c := servers.Postgres(b, durable)
		return c.URL("bench"), postgresPeer(b, c)
	}},
	{"NATS", func(b *testing.B) (string, peer) {
		c := servers.NATS(b, durable)
		return c.URL("bench"), natsPeer(b, c)
	}},
	{"etcd", func(b *testing.B) (string, peer) {
		c := servers.Etcd(b, durable)
		return c.URL("bench"), etcdPeer(b, c)
	}},
}

// record is the size of a counter's record.
var record = make([]byte, 64)

func boltPeer(b *testing.B) peer {
	p := boltWith(b, "bbolt", 0)
	p.tuned = new(boltWith(b, "bbolt, MaxBatchSize 64", crowd))

	// A file that grows, as a plain log does.
	f := must(os.Create(filepath.Join(b.TempDir(), "log")))
	b.Cleanup(func() { check(f.Close()) })
	p.bare = func(context.Context, int) error {
		must(f.Write(record))
		return f.Sync()
	}
	return p
}

func boltWith(b *testing.B, name string, batchSize int) peer {
	db := must(bbolt.Open(filepath.Join(b.TempDir(), "bolt"), 0o600, nil))
	b.Cleanup(func() { check(db.Close()) })
	db.MaxBatchSize = cmp.Or(batchSize, db.MaxBatchSize)
	counters, rows := []byte("counters"), []byte("rows")
	check(db.Update(func(tx *bbolt.Tx) error {
		bucket := must(tx.CreateBucket(rows))
		for _, key := range keys {
			check(bucket.Put([]byte(key), []byte(value)))
		}
		return must(tx.CreateBucket(counters)).Put(counters, make([]byte, 8))
	}))

	p := peer{name: name}
	for _, update := range []func(func(*bbolt.Tx) error) error{db.Update, db.Batch} {
		p.increment = append(p.increment, func(context.Context, int) error {
			return update(func(tx *bbolt.Tx) error {
				bucket := tx.Bucket(counters)
				return bucket.Put(counters, binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(bucket.Get(counters))+1))
			})
		})
		p.put = append(p.put, func(_ context.Context, n int) error {
			return update(func(tx *bbolt.Tx) error {
				bucket, key := tx.Bucket(rows), []byte(pick(keys, n))
				if bucket.Get(key) == nil {
					return errors.New("no old value")
				}
				return bucket.Put(key, []byte(value))
			})
		})
	}
	return p
}

func postgresPeer(b *testing.B, c *servers.Cluster) peer {
	ctx, u := b.Context(), must(url.Parse(c.URL("bench")))
	p := peer{name: "SQL"}
	var pool *pgxpool.Pool
	for _, size := range []string{"4", "32"} { // contention favours a small pool, group commit a large one
		u.RawQuery = "sslmode=disable&pool_max_conns=" + size
		sized := must(pgxpool.New(ctx, u.String()))
		b.Cleanup(sized.Close)
		pool = sized
		p.increment = append(p.increment, func(ctx context.Context, _ int) error {
			var n int64
			return sized.QueryRow(ctx, `UPDATE counter SET n = n + 1 WHERE id = 1 RETURNING n`).Scan(&n)
		})
		p.put = append(p.put, func(ctx context.Context, n int) error {
			var old string
			return sized.QueryRow(ctx, `UPDATE kv SET v = $2 FROM (SELECT k, v FROM kv WHERE k = $1 FOR UPDATE) old
				WHERE kv.k = old.k RETURNING old.v`, pick(keys, n), value).Scan(&old)
		})
	}
	must(pool.Exec(ctx, `
		CREATE TABLE counter (id int PRIMARY KEY, n bigint); INSERT INTO counter VALUES (1, 0);
		CREATE TABLE kv (k text PRIMARY KEY, v text) WITH (fillfactor = 70);
		CREATE TABLE head (id int PRIMARY KEY, tail bigint); INSERT INTO head VALUES (1, 0);
		CREATE TABLE log (position bigint PRIMARY KEY, data bytea)`))
	must(pool.Exec(ctx, `INSERT INTO kv SELECT unnest($1::text[]), $2`, keys, value))
	must(pool.Exec(ctx, `ANALYZE kv`))

	var tail int64
	p.bare = func(ctx context.Context, _ int) error {
		return pool.QueryRow(ctx, `WITH moved AS (UPDATE head SET tail = tail + 1 WHERE id = 1 AND tail = $1 RETURNING tail)
			INSERT INTO log SELECT tail, $2 FROM moved RETURNING position`, tail, record).Scan(&tail)
	}
	return p
}

// optimistic retries an attempt until it wins: at once, and with backoff.
func optimistic(attempt func(ctx context.Context, n int) (won bool, err error)) (idioms []op) {
	for _, limit := range []time.Duration{0, 100 * time.Millisecond} {
		idioms = append(idioms, func(ctx context.Context, n int) error {
			for pause := min(time.Millisecond, limit); ; pause = min(2*pause, limit) {
				if won, err := attempt(ctx, n); won || err != nil {
					return err
				}
				time.Sleep(rand.N(pause + 1))
			}
		})
	}
	return idioms
}

func natsPeer(b *testing.B, c *servers.Cluster) peer {
	ctx, conn := b.Context(), must(nats.Connect(c.Addrs()[0]))
	b.Cleanup(conn.Close)
	js := must(jetstream.New(conn))
	kv := must(js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "peer", Storage: jetstream.FileStorage}))
	must(kv.PutString(ctx, "counter", "0"))
	for _, key := range keys {
		must(kv.PutString(ctx, key, value))
	}
	swap := func(ctx context.Context, key string, next func(old []byte) string) (bool, error) {
		entry, err := kv.Get(ctx, key)
		if err == nil {
			_, err = kv.Update(ctx, key, []byte(next(entry.Value())), entry.Revision())
		}
		if api, ok := errors.AsType[*jetstream.APIError](err); ok && (api.ErrorCode == 10071 || api.ErrorCode == 10164) {
			return false, nil
		}
		return true, err
	}

	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "bare", Storage: jetstream.FileStorage}))
	var tail uint64
	return peer{
		name: "NATS KV",
		increment: optimistic(func(ctx context.Context, _ int) (bool, error) {
			return swap(ctx, "counter", func(old []byte) string { return plusOne(string(old)) })
		}),
		put: optimistic(func(ctx context.Context, n int) (bool, error) {
			return swap(ctx, pick(keys, n), func([]byte) string { return value })
		})[:1],
		bare: func(ctx context.Context, _ int) error {
			tail = must(js.Publish(ctx, "bare", record, jetstream.WithExpectLastSequence(tail))).Sequence
			return nil
		},
	}
}

func plusOne(number string) string {
	n, _ := strconv.Atoi(number) // a counter that is not set is 0
	return strconv.Itoa(n + 1)
}

func etcdPeer(b *testing.B, c *servers.Cluster) peer {
	client := must(clientv3.New(clientv3.Config{Endpoints: c.Addrs(), Logger: zap.NewNop()}))
	b.Cleanup(func() { check(client.Close()) })
	var tail int64
	return peer{
		name: "etcd",
		increment: []op{
			func(ctx context.Context, _ int) error {
				_, err := concurrency.NewSTM(client, func(stm concurrency.STM) error {
					stm.Put("counter", plusOne(stm.Get("counter")))
					return nil
				}, concurrency.WithAbortContext(ctx))
				return err
			},
			optimistic(func(ctx context.Context, _ int) (bool, error) {
				old, revision := "", int64(0)
				for _, kv := range must(client.Get(ctx, "counter")).Kvs {
					old, revision = string(kv.Value), kv.ModRevision
				}
				return must(client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision("counter"), "=", revision)).
					Then(clientv3.OpPut("counter", plusOne(old))).Commit()).Succeeded, nil
			})[1],
		},
		// No transaction is needed: a put can return the old value.
		put: []op{func(ctx context.Context, n int) error {
			_, err := client.Put(ctx, pick(keys, n), value, clientv3.WithPrevKV())
			return err
		}},
		bare: func(ctx context.Context, _ int) error {
			tail = must(client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision("head"), "=", tail)).
				Then(clientv3.OpPut("head", ""), clientv3.OpPut("log/"+strconv.FormatInt(tail, 10), string(record))).Commit()).Header.Revision
			return nil
		},
	}
}

// raftCounter is a counter on one raft node, all in memory.
func raftCounter() (apply op, stop func()) {
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = "one", io.Discard
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 50*time.Millisecond, 50*time.Millisecond, 50*time.Millisecond
	store := raft.NewInmemStore()
	addr, transport := raft.NewInmemTransport("")
	node := must(raft.NewRaft(config, new(raftState), store, store, raft.NewDiscardSnapshotStore(), transport))
	check(node.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: addr}}}).Error())
	<-node.LeaderCh()
	return func(context.Context, int) error { return node.Apply([]byte{1}, 0).Error() },
		func() { check(node.Shutdown().Error()) }
}

type raftState struct{ n int64 }

func (s *raftState) Apply(log *raft.Log) any {
	s.n += int64(log.Data[0])
	return s.n
}

func (*raftState) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (*raftState) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }
