package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/rpc"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/internal/journal"
)

// TestLinearizableUnderFaults runs processes that write, read and compact a map in
// each format while servers crash, leaders are cut off and connections break.
// Every process must recover unaided from each fault.
func TestLinearizableUnderFaults(t *testing.T) {
	t.Parallel()
	rounds := 1
	if os.Getenv("SYNCGEN_TORTURE") == "1" {
		rounds = 5
	}
	on(t, []engine{postgres1, mysql1, nats3, etcd3}, durable, func(t *testing.T, c *servers.Cluster) {
		space := namespace()
		l := startLoad(t, c, space)
		l.awaitOrdered(t, c.URL(space))
		for range rounds {
			l.breakConnections(t)

			leader := c.Leader(space)
			c.Kill(leader)
			if len(c.Addrs()) == 1 {
				c.Restart(leader)
				l.awaitProgress(t, "after a restart")
				continue
			}
			l.awaitProgress(t, "with the leader killed")
			c.Restart(leader)
			l.awaitProgress(t, "after a restart")

			leader = c.Leader(space)
			c.Isolate(leader)
			l.awaitProgress(t, "with the leader cut off")
			c.Rejoin(leader)
			l.awaitProgress(t, "after the old leader has rejoined")
		}
		l.awaitOrdered(t, c.URL(space))
		l.verify(t, c.URL(space))
	})
}

// A load is several processes that make random calls until it is stopped.
type load struct {
	clients []*client
	history *history
	calls   atomic.Int64
	stop    func()
}

// A client is a worker, and its own ways to the servers.
type client struct {
	worker  *rpc.Client
	proxies []*servers.Proxy
	writes  atomic.Int64 // that have succeeded
	lastErr atomic.Pointer[string]
}

func startLoad(t *testing.T, c *servers.Cluster, space string) *load {
	t.Helper()
	l := &load{history: newHistory()}
	for i := range 3 {
		cl := new(client)
		cl.lastErr.Store(new("none"))
		var addrs []string
		for _, addr := range c.Addrs() {
			proxy := servers.NewProxy(t, addr)
			cl.proxies, addrs = append(cl.proxies, proxy), append(addrs, proxy.Addr())
		}
		cl.worker = startWorker(t, Setup{URL: c.URLVia(space, addrs...), Follow: i == 0, CompactEvery: 25, Ordered: true})
		l.clients = append(l.clients, cl)
	}
	l.clients[2].each(func(p *servers.Proxy) { p.Delay(time.Millisecond) })

	var stopped atomic.Bool
	var callers sync.WaitGroup
	l.stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	t.Cleanup(l.stop)
	for i := range 3 * len(l.clients) {
		callers.Go(func() {
			for last := ""; !stopped.Load() && !t.Failed(); time.Sleep(rand.N(20 * time.Millisecond)) {
				last = l.do(t, l.clients[i%len(l.clients)], l.randomCall(last))
			}
		})
	}
	l.awaitProgress(t, "at the start")
	return l
}

func (cl *client) each(disturb func(*servers.Proxy)) {
	for _, p := range cl.proxies {
		disturb(p)
	}
}

// randomCall moves on to a new key now and then, as the cost of the check
// doubles with each call that is left open on one.
func (l *load) randomCall(lastSeen string) Call {
	n := l.calls.Add(1)
	kinds := []string{callPut, callPut, callPut, callReplace, callGet, callLook}
	call := Call{Kind: kinds[rand.N(len(kinds))], Key: fmt.Sprint("key ", n/40), Value: fmt.Sprint(n), Current: lastSeen, Timeout: patience}
	if n/40%3 > 0 {
		call.Key = orderedKey + call.Key
	}
	if rand.N(10) == 0 {
		call.Timeout = rand.N(50 * time.Millisecond)
	}
	return call
}

// do makes and records a call, and returns its best guess of the key's value.
func (l *load) do(t *testing.T, cl *client, call Call) string {
	began := time.Now()
	var out Outcome
	if err := cl.worker.Call("Worker.Do", call, &out); err != nil {
		t.Error(err)
		return ""
	}
	l.history.add(call, out, began)
	switch {
	case out.Err != "":
		cl.lastErr.Store(&out.Err)
	case call.Kind == callPut || out.Replaced:
		cl.writes.Add(1)
		return call.Value
	}
	return out.Value
}

func (l *load) awaitProgress(t *testing.T, when string) {
	t.Helper()
	for i, cl := range l.clients {
		target := cl.writes.Load() + 10
		eventually(t, func() error {
			if cl.writes.Load() < target {
				return fmt.Errorf("process %d is stuck %s; its last error: %s", i, when, *cl.lastErr.Load())
			}
			return nil
		})
	}
}

// awaitOrdered makes sure that the processes are sending ordered records.
func (l *load) awaitOrdered(t *testing.T, url string) {
	t.Helper()
	eventually(t, func() error {
		store, err := backends.Open(t.Context(), url)
		if err != nil {
			return err
		}
		defer store.Close()
		seg, err := store.Open(t.Context(), orderedName)
		if err != nil {
			return err
		}
		tail, err := seg.Tail(t.Context())
		if err == nil {
			l.awaitProgress(t, "while its records are looked at")
			for stored, err := range seg.Read(t.Context(), 0) {
				if r, _ := journal.Parse(stored); err == nil && r.Kind == journal.KindOrdered && stored.Position > tail {
					return nil
				}
			}
		}
		return errors.Join(errors.New("the log has no new ordered record"), err)
	})
}

// breakConnections loses one process's replies and another's requests, and
// makes the third's requests arrive late.
func (l *load) breakConnections(t *testing.T) {
	t.Helper()
	for i := range l.clients {
		deaf, mute, late := l.clients[i], l.clients[(i+1)%3], l.clients[(i+2)%3]
		deaf.each((*servers.Proxy).HoldReplies)
		mute.each((*servers.Proxy).HoldRequests)
		late.each((*servers.Proxy).Cut)
		time.Sleep(200 * time.Millisecond)
		deaf.each((*servers.Proxy).Drop)
		mute.each((*servers.Proxy).Drop)
		for _, cl := range l.clients {
			cl.each((*servers.Proxy).Mend)
		}
		l.awaitProgress(t, "after connections broke")
	}
}

// verify checks the history, ended by a new process's reading of every key, and
// that all copies agree.
func (l *load) verify(t *testing.T, url string) {
	t.Helper()
	l.stop()
	h := l.history

	// Once a later write has succeeded, an open call has landed or never will.
	for _, cl := range l.clients {
		for _, key := range []string{"last", orderedKey + "last"} {
			eventually(t, func() error {
				before := cl.writes.Load()
				l.do(t, cl, Call{Kind: callPut, Key: key, Value: fmt.Sprint(l.calls.Add(1)), Timeout: patience})
				if cl.writes.Load() == before {
					return fmt.Errorf("the last write fails: %s", *cl.lastErr.Load())
				}
				return nil
			})
		}
	}
	newcomer := &client{worker: startWorker(t, Setup{URL: url, Ordered: true})}
	for _, key := range h.keys() {
		if l.do(t, newcomer, Call{Kind: callGet, Key: key, Timeout: patience}); newcomer.lastErr.Load() != nil {
			t.Fatalf("a new process cannot read: %s", *newcomer.lastErr.Load())
		}
	}
	t.Logf("%d calls: %d writes succeeded, %d have an unknown outcome, %d calls failed", l.calls.Load(), h.writes, h.unknown, h.failed)
	must(t, h.check())

	want := summaryOf(t, newcomer.worker)
	if want.Revision < h.writes || want.Revision > h.writes+h.unknown {
		t.Errorf("the revision is %d", want.Revision)
	}
	for i, cl := range l.clients {
		if got := summaryOf(t, cl.worker); got != want {
			t.Errorf("process %d has %+v, and a new one %+v", i, got, want)
		}
	}
}
