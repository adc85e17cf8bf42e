package servers

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Proxy forwards TCP connections on loopback, and disturbs them on request.
// It is safe for concurrent use.
type Proxy struct {
	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	target  string
	links   map[*link]struct{}
	held    [2]bool // by direction
	delay   time.Duration
	rate    int          // in bytes a second, or 0 for no limit
	free    [2]time.Time // by direction, when all the data that was let in has passed
	bursts  int
}

// Directions.
const (
	requests = iota
	replies
)

// A link is one forwarded connection.
type link struct {
	client, server net.Conn
	asking         bool // whether the client has spoken last
}

// NewProxy starts a proxy to target, which stops when the test ends.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	must(tb, err)
	p := &Proxy{listener: listener, target: target, links: map[*link]struct{}{}}
	p.changed.L = &p.mu

	var accepting sync.WaitGroup
	accepting.Go(p.accept)
	tb.Cleanup(func() {
		must(tb, listener.Close())
		accepting.Wait()
		p.Drop()
		p.running.Wait()
	})
	return p
}

// Addr returns the address to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Conns returns the number of open connections.
func (p *Proxy) Conns() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// Drop closes every connection, and loses the data on its way.
func (p *Proxy) Drop() {
	p.update(func() {
		for l := range p.links {
			p.close(l)
		}
	})
}

// Cut holds all data back, as a network that has silently failed.
func (p *Proxy) Cut() { p.update(func() { p.held = [2]bool{true, true} }) }

// HoldRequests holds back only the data from the client.
func (p *Proxy) HoldRequests() { p.update(func() { p.held[requests] = true }) }

// HoldReplies holds back only the data from the server.
func (p *Proxy) HoldReplies() { p.update(func() { p.held[replies] = true }) }

// Mend delivers what was held back, even if its sender has left meanwhile.
func (p *Proxy) Mend() { p.update(func() { p.held = [2]bool{} }) }

// Delay makes data take this much longer, each way.
func (p *Proxy) Delay(d time.Duration) { p.update(func() { p.delay = d }) }

// Limit lets only so many bytes a second pass each way, on all connections
// together. 0 lifts the limit.
func (p *Proxy) Limit(bytesPerSecond int) { p.update(func() { p.rate = bytesPerSecond }) }

// Requests returns how often a client has begun to send on a connection where the
// server had spoken last. Requests that overlap on one connection count as one.
func (p *Proxy) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bursts
}

// Redirect sends new connections to another target.
func (p *Proxy) Redirect(target string) { p.update(func() { p.target = target }) }

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *Proxy) close(l *link) {
	delete(p.links, l)
	_, _ = l.client.Close(), l.server.Close() // either may be closed already
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.update(func() {
			server, err := new(net.Dialer).DialContext(context.Background(), "tcp", p.target)
			if err != nil {
				_ = client.Close() // which is how the client learns of it
				return
			}
			l := &link{client: client, server: server}
			p.links[l] = struct{}{}
			p.running.Go(func() { p.forward(l, requests, client, server) })
			p.running.Go(func() { p.forward(l, replies, server, client) })
		})
	}
}

// forward reads ahead of its writes, so that a delay does not limit throughput.
func (p *Proxy) forward(l *link, direction int, from, to net.Conn) {
	type chunk struct {
		data []byte
		read time.Time
	}
	chunks := make(chan chunk, 256)
	p.running.Go(func() {
		defer close(chunks)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			time.Sleep(p.admit(l, direction, n))
			chunks <- chunk{slices.Clone(buffer[:n]), time.Now()}
		}
	})
	for c := range chunks {
		time.Sleep(time.Until(c.read.Add(p.pass(l, direction))))
		_, _ = to.Write(c.data) // the other direction notices a broken connection
	}
	p.pass(l, direction)
	p.update(func() { p.close(l) })
}

// admit counts data that has come in, and returns how long the limit holds it up.
func (p *Proxy) admit(l *link, direction, bytes int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if direction == requests && !l.asking {
		p.bursts++
	}
	l.asking = direction == requests
	if p.rate == 0 {
		return 0
	}
	wait := max(time.Until(p.free[direction]), 0) + time.Duration(bytes)*time.Second/time.Duration(p.rate)
	p.free[direction] = time.Now().Add(wait)
	return wait
}

// pass waits while a direction is held and the link is open, and returns the delay.
func (p *Proxy) pass(l *link, direction int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if _, open := p.links[l]; !open || !p.held[direction] {
			return p.delay
		}
		p.changed.Wait()
	}
}
