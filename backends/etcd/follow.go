package etcd

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Follow returns when the member loses its leader, or when the history that the
// watch needs has been compacted. Neither says anything about the log.
//
// Watches with the same metadata share a stream, which keeps the token that it
// was opened with. Once that has expired, new watches need a new stream.
func (l *log) Follow(ctx context.Context, announce func(segment.Position)) {
	stream := l.driver.watchStream.Load()
	ctx = metadata.AppendToOutgoingContext(ctx, "syncgen-stream", strconv.FormatInt(stream, 10))
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for resp := range l.driver.client.Watch(ctx, l.layout.head(), clientv3.WithCreatedNotify()) {
		if staleToken(resp.Err()) {
			l.driver.watchStream.CompareAndSwap(stream, stream+1)
		}
		tail := remote.Unknown
		if n := len(resp.Events); n > 0 && resp.Events[n-1].Type == clientv3.EventTypePut {
			if parsed, err := parseHead(resp.Events[n-1].Kv); err == nil {
				tail = parsed
			}
		}
		announce(tail)
	}
}

// staleToken goes by the text, which is all that a refused watch is given.
func staleToken(err error) bool {
	return err != nil && slices.ContainsFunc(
		[]error{rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrUserEmpty},
		func(stale error) bool { return strings.Contains(err.Error(), stale.Error()) })
}

// Tails reads as many heads in each request as a transaction allows.
func (d *driver) Tails(ctx context.Context, polled []remote.Log) ([]segment.Position, error) {
	tails := make([]segment.Position, 0, len(polled))
	for chunk := range slices.Chunk(polled, maxOps) {
		logs, gets := make([]*log, len(chunk)), make([]clientv3.Op, len(chunk))
		for i := range chunk {
			logs[i], _ = chunk[i].(*log)
			gets[i] = clientv3.OpGet(logs[i].layout.head())
		}
		resp, err := d.read(ctx, gets...)
		if err != nil {
			return nil, err
		}
		for i, l := range logs {
			tail, err := l.tail(key(resp, i))
			if err != nil {
				tail = remote.Unknown
			}
			tails = append(tails, tail)
		}
	}
	return tails, nil
}
