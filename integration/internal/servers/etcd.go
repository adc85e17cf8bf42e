package servers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Etcd starts etcd members. Config.Settings is in the syntax of etcd's YAML
// file; with client-transport-security, clients must use TLS.
func Etcd(tb testing.TB, config Config) *Cluster {
	tb.Helper()
	peers := make([]string, max(config.Nodes, 1))
	members := make([]string, len(peers))
	for i := range peers {
		peers[i] = "http://" + freeAddr(tb)
		members[i] = fmt.Sprintf("node%d=%s", i, peers[i])
	}
	scheme := "http://"
	if strings.Contains(config.Settings, "client-transport-security") {
		scheme = "https://"
	}

	c := &Cluster{tb: tb, url: "etcd://%s?prefix=%s"}
	for i, peer := range peers {
		addr := freeAddr(tb)
		c.nodes = append(c.nodes, embeddedNode(tb, "etcd", addr, fmt.Sprintf(`
name: node%[1]d
data-dir: data
log-level: error
listen-client-urls: %[2]s
advertise-client-urls: %[2]s
listen-peer-urls: %[3]s
initial-advertise-peer-urls: %[3]s
initial-cluster: %[4]s
unsafe-no-fsync: %[5]t
%[6]s`, i, scheme+addr, peer, strings.Join(members, ","), !config.Durable, config.Settings)))
	}
	c.leader = func(string) (int, error) { return etcdLeader(tb.Context(), c.Addrs()) }
	// The peers' addresses are shared by the whole cluster, so a proxy could not
	// tell whose traffic to cut.
	c.isolate = func(node int, isolated bool) {
		command := "rejoin"
		if isolated {
			command = "isolate"
		}
		_, err := fmt.Fprintln(c.nodes[node].input, command)
		must(tb, err)
	}
	return c.start()
}

// etcdLeader returns the member that claims to lead in the latest term.
func etcdLeader(ctx context.Context, addrs []string) (leader int, err error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: addrs, Logger: zap.NewNop()})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	var term uint64
	for i, addr := range addrs {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		status, err := client.Status(ctx, addr)
		cancel()
		if err == nil && status.Leader == status.Header.MemberId && status.RaftTerm > term {
			leader, term = i, status.RaftTerm
		}
	}
	if term == 0 {
		return 0, errors.New("no member claims to be one")
	}
	return leader, nil
}
