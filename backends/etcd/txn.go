package etcd

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
)

// maxOps is etcd's default limit on the operations in a transaction.
const maxOps = 128

// A txn is a transaction. If it writes, its writes must make one of its
// conditions false for good.
type txn struct {
	when            []clientv3.Cmp
	then, otherwise []clientv3.Op
}

// commit applies t at most once: the client library sends a transaction again
// only if it has not been sent or has failed authentication.
func (d *driver) commit(ctx context.Context, t txn) (resp *clientv3.TxnResponse, err error) {
	// A member without a leader then refuses at once, before it proposes
	// anything, and the next try goes to another member.
	ctx = clientv3.WithRequireLeader(ctx)
	for try := 1; ; try++ {
		resp, err = d.client.Txn(ctx).If(t.when...).Then(t.then...).Else(t.otherwise...).Commit()
		if !errors.Is(err, rpctypes.ErrNoLeader) || try > 2*len(d.client.Endpoints()) {
			break
		}
	}
	switch {
	case err == nil:
		retry.Progress(ctx)
	case errors.Is(err, rpctypes.ErrPermissionDenied), errors.Is(err, rpctypes.ErrRequestTooLarge):
		return nil, remote.Reject(err)
	case errors.Is(err, rpctypes.ErrNoSpace):
		// etcd also says this of the transaction that it has applied and so gone
		// over its quota. The conditions tell the two cases apart.
		if probe, probeErr := d.client.Txn(ctx).If(t.when...).Commit(); probeErr == nil && probe.Succeeded {
			return nil, remote.Reject(err)
		}
	}
	return resp, err
}

// read runs gets as one linearizable step.
func (d *driver) read(ctx context.Context, gets ...clientv3.Op) (*clientv3.TxnResponse, error) {
	return d.commit(ctx, txn{then: gets})
}

// keys returns what the i-th operation of a transaction got.
func keys(resp *clientv3.TxnResponse, i int) []*mvccpb.KeyValue {
	return resp.Responses[i].GetResponseRange().GetKvs()
}

// key is keys for a get of one key. It returns nil if there is none.
func key(resp *clientv3.TxnResponse, i int) *mvccpb.KeyValue {
	if kvs := keys(resp, i); len(kvs) > 0 {
		return kvs[0]
	}
	return nil
}

// unchanged holds while a key is as it was read; nil stands for absent.
func unchanged(name string, kv *mvccpb.KeyValue) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(name), "=", kv.GetModRevision())
}

func exists(name string) clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(name), ">", 0)
}

func holds(name, value string) clientv3.Cmp {
	return clientv3.Compare(clientv3.Value(name), "=", value)
}

// unavailable reports whether the cluster has failed to answer, as it does
// during an election.
func unavailable(err error) bool {
	if etcdErr, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		return etcdErr.Code() == codes.Unavailable
	}
	return status.Code(err) == codes.Unavailable
}
