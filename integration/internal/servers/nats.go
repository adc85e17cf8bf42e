package servers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// NATS starts NATS servers with JetStream. Config.Settings is in the syntax of
// nats-server.conf.
func NATS(tb testing.TB, config Config) *Cluster {
	tb.Helper()
	size := max(config.Nodes, 1)
	routes := make([]string, size)
	for i := range routes {
		routes[i] = freeAddr(tb)
	}

	// Each route has a proxy of its own. The nodes advertise one that leads
	// nowhere, or they would learn from each other how to go around the proxies.
	links := make([][]*Proxy, size)
	nowhere := NewProxy(tb, routes[0])
	nowhere.Cut()

	sync, declared := "2m", "accept_loss=true"
	if config.Durable {
		sync, declared = "always", "sync_interval=always"
	}
	c := &Cluster{tb: tb, url: "nats://%s?stream=%s&" + declared}
	for i := range size {
		addr := freeAddr(tb)
		text := fmt.Sprintf("server_name: \"%d\"\nlisten: %q\njetstream {store_dir: data, sync_interval: %q}\n", i, addr, sync)
		var urls []string
		for j, route := range routes {
			if j != i {
				link := NewProxy(tb, route)
				links[i], links[j] = append(links[i], link), append(links[j], link)
				urls = append(urls, strconv.Quote("nats://"+link.Addr()))
			}
		}
		if size > 1 {
			text += fmt.Sprintf("cluster {name: test, listen: %q, advertise: %q, no_advertise: true, routes: [%s]}\n",
				routes[i], nowhere.Addr(), strings.Join(urls, ", "))
		}
		c.nodes = append(c.nodes, embeddedNode(tb, "nats", addr, text+config.Settings))
	}
	c.leader = func(stream string) (int, error) { return natsLeader(tb.Context(), c.Addrs(), stream) }
	c.isolate = func(node int, isolated bool) {
		for _, link := range links[node] {
			if isolated {
				link.Cut()
			} else {
				link.Mend()
			}
		}
	}
	return c.start()
}

func natsLeader(ctx context.Context, addrs []string, name string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := nats.Connect(strings.Join(addrs, ","))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return 0, err
	}
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return 0, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader != "" {
		return strconv.Atoi(cluster.Leader)
	}
	return 0, errors.New("the stream has none")
}
