package nats

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// maxMessageSize is the server's default limit. Headers count toward it.
	maxMessageSize = 1 << 20
	headerRoom     = 1 << 10
)

type driver struct {
	*getter
	stream        jetstream.Stream
	maxRecordSize int
	spareKept     atomic.Bool
	declared      atomic.Bool // whether the servers' [durability] is known to be declared

	life context.Context // ends with Close
	end  context.CancelFunc
}

func newDriver(ctx context.Context, conn *nats.Conn, c config) (_ *driver, err error) {
	name := cmp.Or(c.stream, "syncgen")
	if !validStream.MatchString(name) {
		return nil, fmt.Errorf("the stream's name %q must be at most 128 ASCII letters, digits, - and _", name)
	}
	if c.replicas < 0 || c.replicas > 5 {
		return nil, fmt.Errorf("a stream has from 1 to 5 replicas, not %d", c.replicas)
	}
	if c.maxBytes < 0 {
		return nil, fmt.Errorf("a stream's size must not be negative, but is %d", c.maxBytes)
	}
	if err := checkVersion(conn.ConnectedServerVersion()); err != nil {
		return nil, err
	}
	client, err := newClient(conn, name, c.ownsConn)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			client.close()
		}
	}()
	stream, err := client.setUp(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	client.remember(ctx, stream, c.durability)
	limit := min(maxMessageSize, int(conn.MaxPayload()))
	if n := int(stream.CachedInfo().Config.MaxMsgSize); n > 0 {
		limit = min(limit, n)
	}
	getter, err := newGetter(client)
	if err != nil {
		return nil, err
	}
	d := &driver{getter: getter, stream: stream, maxRecordSize: limit - headerRoom}
	d.declared.Store(c.durability != undeclared || durabilityOf(stream) != undeclared)
	d.life, d.end = context.WithCancel(context.Background())
	return d, nil
}

// Find also finishes any deletion of the name that was left half done.
func (d *driver) Find(ctx context.Context, name string) (remote.Log, error) {
	digest := remote.Digest(name)
	messages, err := d.view(ctx, d.layout.name(digest, "*"))
	if err != nil {
		return nil, err
	}
	var found remote.Log
	for _, m := range messages {
		l := d.newLog(digest, m.subject[strings.LastIndexByte(m.subject, '.')+1:])
		if !m.isTombstone() {
			l.named, l.birth = m.seq, number(m.header, birthHeader)
			found, l.feed.birth = l, l.birth
		} else if err := l.sweep(ctx); err != nil {
			return nil, err
		}
	}
	if found == nil {
		return nil, segment.ErrNotFound
	}
	return found, nil
}

func (d *driver) Create(ctx context.Context, name string) error {
	if err := d.checkDeclared(ctx); err != nil {
		return err
	}
	digest := remote.Digest(name)
	l := d.newLog(digest, remote.Nonce())
	birth, err := d.publish(ctx, l.recSubject, nil, nil)
	if err != nil {
		return err
	}
	header := expect(d.layout.name(digest, "*"), 0)
	header.Set(birthHeader, strconv.FormatUint(birth, 10))
	if _, err = d.publish(ctx, l.nameSubject, header, []byte(name)); isMismatch(err) {
		return d.purge(ctx, l.recSubject, 0) // another process has won
	}
	return err
}

// List may lag by a moment, but not by the length of a partition.
func (d *driver) List(ctx context.Context) (names []string, err error) {
	if _, err := d.view(ctx); err != nil {
		return nil, err
	}
	for from, more := uint64(1), true; more; {
		b, err := d.get(ctx, pageOf(d.layout.name("*", "*"), from, remote.PageBytes/16))
		if err != nil {
			return nil, err
		}
		for _, m := range b.messages {
			if from = m.seq + 1; !m.isTombstone() {
				names = append(names, string(m.data))
			}
		}
		more = b.more
	}
	return names, nil
}

// purge removes the messages on subject that precede before; 0 means all.
func (d *driver) purge(ctx context.Context, subject string, before uint64) error {
	return d.persist(ctx, 0, func(ctx context.Context) error {
		return d.stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(before))
	})
}

func (d *driver) Close() error {
	_ = d.replies.Unsubscribe() // fails only if the subscription has ended
	d.end()
	d.close()
	if d.ownsConn {
		d.conn.Close()
	}
	return nil
}
