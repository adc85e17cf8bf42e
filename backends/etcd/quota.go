package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// defaultQuota is etcd's own default. Before 3.6 a member does not report its quota.
	defaultQuota = 2 << 30

	// These are percentages of the quota. The first two apply to the space in use,
	// which falls when etcd compacts. The last applies to the size of the database
	// file, which is what etcd itself checks, and which only defragmenting reduces.
	// A file that is mostly free does not count, as writes reuse its pages.
	warnPercent   = 50
	refusePercent = 80
	filePercent   = 95

	// A store measures again when it has written this fraction of the quota. The
	// fifth that is kept free thus covers 200 stores that go by an old measurement.
	measureEvery = 1024

	// writeOverhead is about what a write's keys and revisions take up, in bytes.
	writeOverhead = 400

	// commitDelay is a little over the 100 ms that a member takes to commit a change to its file.
	commitDelay = 150 * time.Millisecond

	compactionAdvice = "etcd keeps every old revision until it compacts: turn on auto-compaction (--auto-compaction-retention=5m)"
)

// A quota keeps a store from filling the cluster, which would stop the writes of
// all its other users. It never compacts, as that would drop their history too.
type quota struct {
	members pb.MaintenanceClient
	leases  clientv3.Lease
	assumed int64 // the quota of a member that reports none

	allowance atomic.Int64 // the bytes that may be written before the next measurement
	warned    atomic.Bool
}

func newQuota(client *clientv3.Client, assumed int64) *quota {
	// The client's own Status would dial a new connection for each request.
	members := clientv3.RetryMaintenanceClient(client, client.ActiveConnection())
	return &quota{members: members, leases: client, assumed: cmp.Or(assumed, defaultQuota)}
}

// admit refuses a record of the given size if the cluster is too full for it.
func (q *quota) admit(ctx context.Context, size int) error {
	// A small record is stored a second time when it moves out of its slot.
	cost := int64(size + min(size, maxInline) + writeOverhead)
	if q.allowance.Add(-cost) >= 0 {
		return nil
	}
	err := q.measure(ctx, cost)
	if errors.Is(err, segment.ErrRejected) && q.recount(ctx) == nil && q.measure(ctx, cost) == nil {
		err = nil
	}
	retry.Expect(ctx, size)
	return err
}

// recount brings the members' figures up to date. They count the space that
// compacting has freed only two commits later, and a cluster whose writes are all
// refused would never make those. Granting and revoking a lease adds no history.
func (q *quota) recount(ctx context.Context) error {
	lease, err := q.leases.Grant(ctx, 10) // It expires if the revoking is not reached.
	if err != nil {
		return err
	}
	if err := retry.Sleep(ctx, commitDelay); err != nil {
		return err
	}
	if _, err := q.leases.Revoke(ctx, lease.ID); err != nil {
		return err
	}
	return retry.Sleep(ctx, commitDelay)
}

// measure asks a member whether it has room for cost bytes, and if so renews the allowance.
func (q *quota) measure(ctx context.Context, cost int64) error {
	member, err := q.members.Status(ctx, new(pb.StatusRequest), grpc.WaitForReady(true))
	if errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied) || status.Code(err) == codes.Unimplemented {
		q.warn(ctx, "syncgen: etcd does not tell this user how full it is, so writes can fill its quota; "+compactionAdvice, "error", err)
		q.allowance.Store(q.assumed / measureEvery)
		return nil
	}
	if err != nil {
		return fmt.Errorf("asking how full the cluster is: %w", rpctypes.Error(err))
	}

	limit := cmp.Or(member.DbSizeQuota, q.assumed)
	halfFull := member.DbSizeInUse >= limit/100*warnPercent
	switch {
	case limit < 0: // The operator has turned the quota off.
		limit = defaultQuota
	case member.DbSizeInUse+cost > limit/100*refusePercent:
		return remote.Reject(fmt.Errorf("%d of the %d bytes of the cluster's quota are in use, and writes stop at %d%% to leave room for its other users; %s",
			member.DbSizeInUse, limit, refusePercent, compactionAdvice))
	case halfFull && member.DbSize+cost > limit/100*filePercent:
		return remote.Reject(fmt.Errorf("a member's database file takes %d of the %d bytes of its quota, although only %d are in use: "+
			"run etcdctl defrag, and keep auto-compaction on", member.DbSize, limit, member.DbSizeInUse))
	case halfFull:
		q.warn(ctx, fmt.Sprintf("syncgen: half of etcd's quota is in use, and writes will be refused at %d%%; %s", refusePercent, compactionAdvice),
			"used", member.DbSizeInUse, "quota", limit)
	case member.DbSizeInUse < limit/100*warnPercent/2: // The figure wavers, so a small fall is no recovery.
		q.warned.Store(false)
	}
	q.allowance.Store(limit / measureEvery)
	return nil
}

// warn logs once, and again only after the cluster has been found under a quarter full.
func (q *quota) warn(ctx context.Context, message string, args ...any) {
	already := q.warned.Swap(true)
	if !already {
		slog.WarnContext(ctx, message, args...)
	}
}
