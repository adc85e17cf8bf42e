// Package servers runs real PostgreSQL, MariaDB, NATS and etcd servers on loopback,
// and breaks them on request.
//
// Every node is a process, so that killing it is a real crash. NATS and etcd
// are embedded in a small program, which is built on first use and without the
// race detector. The SQL servers run from their own binaries. A node stops when
// its test ends or, failing that, when the calling program does.
package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait for a server.
const patience = time.Minute

// Config describes the servers to start. Its zero value is one fast node.
type Config struct {
	// Nodes is the size of a NATS or etcd cluster.
	Nodes int

	// Durable makes the servers sync to disk before they acknowledge. PostgreSQL
	// always does, as a store refuses to write to it otherwise.
	Durable bool

	// Stallable prepares a SQL server for [Cluster.Stall].
	Stallable bool

	// Settings are further lines for the engine's own configuration file.
	Settings string
}

// A Cluster is one or more nodes of an engine. Its methods fail the test that
// started it, and belong to that test's goroutine.
type Cluster struct {
	tb      testing.TB
	nodes   []*node
	url     string // a format that takes the addresses and a namespace
	leader  func(namespace string) (int, error)
	isolate func(node int, isolated bool)
}

// Addrs returns the address on which each node serves clients.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.nodes))
	for i, n := range c.nodes {
		addrs[i] = n.addr
	}
	return addrs
}

// URL returns the URL of a store. Each namespace, a word in lower case, is a
// separate one: a schema, a stream or a prefix. The URL has a query already.
func (c *Cluster) URL(namespace string) string { return c.URLVia(namespace, c.Addrs()...) }

// URLVia is like URL, but leads to the given addresses, such as proxies'.
func (c *Cluster) URLVia(namespace string, addrs ...string) string {
	return fmt.Sprintf(c.url, strings.Join(addrs, ","), namespace)
}

// Leader waits until a node leads the writes to a namespace, and returns it.
func (c *Cluster) Leader(namespace string) (node int) {
	c.tb.Helper()
	if len(c.nodes) > 1 {
		await(c.tb, "a leader", func() (err error) {
			node, err = c.leader(namespace)
			return err
		})
	}
	return node
}

// Kill crashes a node.
func (c *Cluster) Kill(node int) { c.nodes[node].kill() }

// Restart starts a killed node on its old data, and waits until it serves.
func (c *Cluster) Restart(node int) {
	c.tb.Helper()
	c.nodes[node].start(c.tb)
	c.nodes[node].await(c.tb)
}

// Backup copies a killed node's data. It returns a function that puts the copy
// back, to be called while the node is down again.
func (c *Cluster) Backup(node int) (restore func()) {
	c.tb.Helper()
	shell := func(script string) {
		cmd := exec.CommandContext(c.tb.Context(), "sh", "-c", script)
		cmd.Dir = c.nodes[node].dir
		must(c.tb, cmd.Run())
	}
	shell("cp -pR data backup")
	return func() { shell("rm -r data && mv backup data") }
}

// Isolate silently cuts a node off from its peers. Clients still reach it.
func (c *Cluster) Isolate(node int) { c.isolate(node, true) }

// Rejoin undoes Isolate.
func (c *Cluster) Rejoin(node int) { c.isolate(node, false) }

// start starts all nodes before it waits, as none is ready without its peers.
func (c *Cluster) start() *Cluster {
	c.tb.Helper()
	for _, n := range c.nodes {
		c.tb.Cleanup(func() { n.finish(c.tb) })
		n.start(c.tb)
	}
	for _, n := range c.nodes {
		n.await(c.tb)
	}
	return c
}

func await(tb testing.TB, what string, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

var takenAddrs sync.Map

// freeAddr returns an unused address. Its port is below the ephemeral range,
// where an outgoing connection could take it while its node is down.
func freeAddr(tb testing.TB) string {
	tb.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		if _, taken := takenAddrs.LoadOrStore(addr, true); taken {
			continue
		}
		if listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", addr); err == nil {
			must(tb, listener.Close())
			return addr
		}
	}
	tb.Fatal("no free port")
	return ""
}
