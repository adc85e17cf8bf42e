package bench

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A work is something that both syncgen and its peers can do.
type work string

const (
	increment work = "increment" // one counter, returning its value
	put       work = "put"       // one of 10,000 keys
	transfer  work = "transfer"  // between two accounts, unless the first is short
	bare      work = "bare"      // the least that a conditional append can do, on one goroutine
)

// An engine is a durable store, and the peer that people use on it today.
type engine struct {
	name, peer string
	// start returns a location that any process can connect to.
	start   func(b *testing.B) string
	connect func(ctx context.Context, location string, via link) client
	// The ratios wanted of 8 processes: for a counter, for puts, and for puts on 8 goroutines each.
	counter, put, busyPut float64
}

// A client is one process's connection to an engine. Our store and the peer get
// the same kind.
type client interface {
	store(ctx context.Context) segment.Store
	// prepare creates the peer's data for a work. It is called once for each.
	prepare(ctx context.Context, w work)
	// idioms returns the peer's ways to do a work, of which the fastest counts.
	idioms(ctx context.Context, w work) []idiom
	close()
}

type idiom struct {
	name string // if it has a row of its own
	do   op
}

var engines = []engine{
	{name: "file", peer: "bbolt", start: (*testing.B).TempDir, connect: connectFolder},
	{"PostgreSQL", "SQL", serve(servers.Postgres), connectPostgres, 1, 0.7, 2.2},
	{"MySQL", "SQL", serve(servers.MySQL), connectMySQL, 0.5, 0.45, 1.2},
	{"NATS", "NATS KV", serve(servers.NATS), connectNATS, 5, 1.1, 3},
	{"etcd", "etcd", serve(servers.Etcd), connectEtcd, 6, 0.65, 1.4},
}

func serve(start func(testing.TB, servers.Config) *servers.Cluster) func(*testing.B) string {
	return func(b *testing.B) string { return start(b, servers.Config{Durable: true}).Addrs()[0] }
}

func engineNamed(name string) engine {
	return engines[slices.IndexFunc(engines, func(e engine) bool { return e.name == name })]
}

// A link says how a process uses its server.
type link struct {
	Delay      time.Duration // of every send
	Goroutines int
}

// poolSizes returns the sizes of SQL pool worth trying. Contention favours a small
// one, and group commit a large one.
func (l link) poolSizes() []int {
	if l.Goroutines > 8 {
		return []int{4, 32}
	}
	return []int{l.Goroutines}
}

func (l link) Dial(network, addr string) (net.Conn, error) {
	return l.dial(context.Background(), network, addr)
}

func (l link) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil || l.Delay == 0 {
		return conn, err
	}
	c := &farConn{Conn: conn, delay: l.Delay, queue: make(chan delayed, 1024)}
	c.life, c.end = context.WithCancel(context.Background())
	go c.deliver()
	return c, nil
}

// sends counts the writes to all delayed connections.
var sends atomic.Int64

// A farConn delivers each write after a delay. As on a network, the sender does
// not wait for that.
type farConn struct {
	net.Conn
	delay time.Duration
	queue chan delayed
	life  context.Context
	end   context.CancelFunc
}

type delayed struct {
	data []byte
	due  time.Time
}

func (c *farConn) Write(data []byte) (int, error) {
	sends.Add(1)
	select {
	case c.queue <- delayed{slices.Clone(data), time.Now().Add(c.delay)}:
		return len(data), nil
	case <-c.life.Done():
		return 0, net.ErrClosed
	}
}

func (c *farConn) deliver() {
	alarm := newAlarm()
	defer alarm.close()
	for {
		select {
		case d := <-c.queue:
			alarm.sleep(time.Until(d.due))
			if _, err := c.Conn.Write(d.data); err != nil {
				c.end()
			}
		case <-c.life.Done():
			return
		}
	}
}

func (c *farConn) Close() error {
	c.end()
	return c.Conn.Close()
}

// record is the size of a counter's record.
var record = make([]byte, 64)

// There are few enough accounts for transfers to meet, and little enough in each
// for some to be refused.
const accounts, startingBalance = 100, 100

func randomTransfer() (from, to int, amount int64) {
	from = rand.N(accounts)
	return from, (from + 1 + rand.N(accounts-1)) % accounts, 1 + rand.Int64N(startingBalance/5)
}

// optimistic retries an attempt until it wins: at once, and with backoff.
func optimistic(attempt func(ctx context.Context, n int) (won bool, err error)) (idioms []idiom) {
	for _, limit := range []time.Duration{0, 100 * time.Millisecond} {
		idioms = append(idioms, idiom{do: func(ctx context.Context, n int) error {
			for pause := min(time.Millisecond, limit); ; pause = min(2*pause, limit) {
				if won, err := attempt(ctx, n); won || err != nil {
					return err
				}
				time.Sleep(rand.N(pause + 1))
			}
		}})
	}
	return idioms
}

// plus adds to a decimal number. One that is not set is 0.
func plus(number string, n int64) string {
	old, _ := strconv.ParseInt(number, 10, 64)
	return strconv.FormatInt(old+n, 10)
}
