package bench

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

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
