package bench

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/syncgen/syncgen/backends/etcd"
	"github.com/syncgen/syncgen/runtime/segment"
)

type etcdClient struct {
	kv *clientv3.Client
	closers
}

func connectEtcd(_ context.Context, addr string, via link) client {
	dial := grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) { return via.dial(ctx, "tcp", addr) })
	kv := must(clientv3.New(clientv3.Config{Endpoints: []string{addr}, DialOptions: []grpc.DialOption{dial}, Logger: zap.NewNop()}))
	return &etcdClient{kv, closers{kv}}
}

func (c *etcdClient) store(ctx context.Context) segment.Store {
	return keep(&c.closers, must(etcd.New(ctx, c.kv)))
}

func account(i int) string { return fmt.Sprint("account/", i) }

func (c *etcdClient) prepare(ctx context.Context, w work) {
	var puts []clientv3.Op
	switch w {
	case put:
		for _, key := range keys {
			puts = append(puts, clientv3.OpPut(key, value))
		}
	case transfer:
		for i := range accounts {
			puts = append(puts, clientv3.OpPut(account(i), strconv.Itoa(startingBalance)))
		}
	case increment:
		puts = append(puts, clientv3.OpPut("counter", "0"))
	case bare:
	}
	for chunk := range slices.Chunk(puts, 128) {
		must(c.kv.Txn(ctx).Then(chunk...).Commit())
	}
}

// change reads keys in one request, and writes them in another if they have not
// changed. It writes nothing if next returns nil.
func (c *etcdClient) change(ctx context.Context, keys []string, next func(old []string) []string) (won bool, err error) {
	var gets, puts []clientv3.Op
	for _, key := range keys {
		gets = append(gets, clientv3.OpGet(key))
	}
	var old []string
	var unchanged []clientv3.Cmp
	for i, resp := range must(c.kv.Txn(ctx).Then(gets...).Commit()).Responses {
		kv := resp.GetResponseRange().GetKvs()[0]
		old, unchanged = append(old, string(kv.Value)), append(unchanged, clientv3.Compare(clientv3.ModRevision(keys[i]), "=", kv.ModRevision))
	}
	for i, changed := range next(old) {
		puts = append(puts, clientv3.OpPut(keys[i], changed))
	}
	return puts == nil || must(c.kv.Txn(ctx).If(unchanged...).Then(puts...).Commit()).Succeeded, nil
}

func (c *etcdClient) idioms(_ context.Context, w work) []idiom {
	var tail int64
	return map[work][]idiom{
		increment: {
			{do: func(ctx context.Context, _ int) error {
				_, err := concurrency.NewSTM(c.kv, func(stm concurrency.STM) error {
					stm.Put("counter", plus(stm.Get("counter"), 1))
					return nil
				}, concurrency.WithAbortContext(ctx))
				return err
			}},
			optimistic(func(ctx context.Context, _ int) (bool, error) {
				return c.change(ctx, []string{"counter"}, func(old []string) []string { return []string{plus(old[0], 1)} })
			})[1],
		},
		// No transaction is needed: a put can return the old value.
		put: {{do: func(ctx context.Context, n int) error {
			_, err := c.kv.Put(ctx, pick(keys, n), value, clientv3.WithPrevKV())
			return err
		}}},
		transfer: optimistic(func(ctx context.Context, _ int) (bool, error) {
			from, to, amount := randomTransfer()
			return c.change(ctx, []string{account(from), account(to)}, func(old []string) []string {
				if left := plus(old[0], -amount); left[0] != '-' {
					return []string{left, plus(old[1], amount)}
				}
				return nil
			})
		})[:1],
		bare: {{do: func(ctx context.Context, _ int) error {
			tail = must(c.kv.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision("head"), "=", tail)).
				Then(clientv3.OpPut("head", ""), clientv3.OpPut("log/"+strconv.FormatInt(tail, 10), string(record))).Commit()).Header.Revision
			return nil
		}}},
	}[w]
}
