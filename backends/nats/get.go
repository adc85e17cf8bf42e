package nats

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// maxGets bounds the pages on their way to one connection, which the server
// closes if it falls 64 MiB behind.
const maxGets = 8

// minResend is the least time that a query is given before it is sent again.
const minResend = 20 * time.Millisecond

// A query is a direct get, which any replica may answer, however stale. It asks
// for the messages on Subject from Seq on, or for the last on each of LastOn.
type query struct {
	Subject  string   `json:"next_by_subj,omitempty"`
	Seq      uint64   `json:"seq,omitempty"`
	Batch    int      `json:"batch,omitempty"`
	MaxBytes int      `json:"max_bytes,omitempty"`
	LastOn   []string `json:"multi_last,omitempty"`
}

func pageOf(subject string, from uint64, maxBytes int) query {
	return query{Subject: subject, Seq: from, Batch: remote.PageRecords, MaxBytes: maxBytes}
}

// bytes bounds the answer, which ends with the message that reaches MaxBytes.
func (q query) bytes() int { return q.MaxBytes + maxMessageSize }

// A message is a stored message.
type message struct {
	subject string
	seq     uint64
	header  nats.Header
	data    []byte
}

func (m message) isTombstone() bool { return m.header.Get(deletedHeader) != "" }

// A batch is the answer to a query, in the order of the stream.
type batch struct {
	messages []message
	more     bool   // whether the replica had further matches at the end
	reached  uint64 // for LastOn, the replica's last sequence, or 0 if nothing matched
}

// A getter runs queries. The client library does not offer those that have
// several replies, and a consumer costs too much to make for a few records.
type getter struct {
	*client
	inbox   string
	replies *nats.Subscription
	slots   chan struct{}
	latency atomic.Int64 // of the last answer, in nanoseconds

	mu      sync.Mutex
	serial  uint64
	pending map[string]*answer // by reply subject
}

// An answer collects the replies to one send of a query. It belongs to the
// subscription until it is put in done, which the sends of a query share.
type answer struct {
	batch
	err  error
	sent time.Time
	done chan<- *answer
}

func newGetter(c *client) (g *getter, err error) {
	g = &getter{client: c, inbox: c.conn.NewInbox() + ".", slots: make(chan struct{}, maxGets), pending: map[string]*answer{}}
	g.replies, err = c.conn.Subscribe(g.inbox+"*", g.receive)
	return g, err
}

func (g *getter) get(ctx context.Context, q query) (b batch, err error) {
	err = g.persist(ctx, q.bytes(), func(ctx context.Context) error {
		b, err = g.getOnce(ctx, q)
		return err
	})
	return b, err
}

// getOnce sends a query again and again until a reply begins, and takes the first
// whole answer. A cluster gives each send to a random replica, and for minutes goes
// on choosing one that has fallen silent.
//
// A slow link is not silence. So before it sends again it pings the server, whose
// reply comes after all that the server has for this connection.
func (g *getter) getOnce(ctx context.Context, q query) (batch, error) {
	request, err := json.Marshal(q)
	if err != nil {
		return batch{}, err
	}
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-ctx.Done():
		return batch{}, ctx.Err()
	}

	done := make(chan *answer, 1)
	var inboxes []string
	defer func() { g.forget(inboxes) }()
	for wait := max(minResend, 4*time.Duration(g.latency.Load())); ; wait *= 2 {
		if !g.answering(inboxes) && (inboxes == nil || g.caughtUp(ctx) && !g.answering(inboxes)) {
			inboxes = append(inboxes, g.expectAnswer(done))
			if err := g.conn.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+string(g.layout), inboxes[len(inboxes)-1], request); err != nil {
				return batch{}, err
			}
		}
		select {
		case a := <-done:
			g.latency.Store(int64(min(time.Since(a.sent), requestTimeout/16)))
			return a.batch, a.err
		case <-ctx.Done():
			return batch{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// caughtUp reports whether every reply that the server had for this connection at
// the call has been received.
func (g *getter) caughtUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, remote.Timeout) // the library demands a deadline
	defer cancel()
	if g.conn.FlushWithContext(ctx) != nil {
		return false
	}
	queued, _, err := g.replies.Pending()
	return queued == 0 || err != nil
}

// expectAnswer returns a new reply subject, whose answer goes to done.
func (g *getter) expectAnswer(done chan<- *answer) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.serial++
	inbox := g.inbox + strconv.FormatUint(g.serial, 36)
	g.pending[inbox] = &answer{sent: time.Now(), done: done}
	return inbox
}

// answering reports whether a reply has come to any of the subjects.
func (g *getter) answering(inboxes []string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(inboxes, func(inbox string) bool {
		a := g.pending[inbox]
		return a == nil || len(a.messages) > 0
	})
}

func (g *getter) forget(inboxes []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, inbox := range inboxes {
		delete(g.pending, inbox)
	}
}

func (g *getter) receive(reply *nats.Msg) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.pending[reply.Subject]; a != nil && a.add(reply) {
		delete(g.pending, reply.Subject)
		select {
		case a.done <- a:
		default: // another send has been answered first
		}
	}
}

// add takes one reply, and reports whether it was the last. Replies can be lost
// on the way, so each must name the one before.
func (a *answer) add(reply *nats.Msg) (last bool) {
	var previous uint64
	if n := len(a.messages); n > 0 {
		previous = a.messages[n-1].seq
	}
	header := reply.Header
	linked := header.Get(jetstream.LastSequenceHeader) == strconv.FormatUint(previous, 10)
	seq := number(header, jetstream.SequenceHeader)

	switch status := header.Get("Status"); {
	case status == "" && linked && seq > previous:
		a.messages = append(a.messages, message{header.Get(jetstream.SubjectHeader), seq, header, reply.Data})
		return false
	case status == "204" && linked: // end of batch
		a.more, a.reached = header.Get("Nats-Num-Pending") != "0", number(header, "Nats-UpTo-Sequence")
	case status == "404" && previous == 0: // no match
	case status == "503":
		a.err = nats.ErrNoResponders
	case status == "" || status == "204" || status == "404":
		a.err = errAgain
	default:
		a.err = fmt.Errorf("direct get: %s %s", status, header.Get("Description"))
	}
	return true
}

// number returns a header's value, or 0.
func number(header nats.Header, key string) uint64 {
	n, _ := strconv.ParseUint(header.Get(key), 10, 64)
	return n
}
