package nats

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// barrier commits a message, which only a true leader can do. Whoever has reached
// that message has everything that was committed before the call.
//
// If the stream is too full for even that, no record can be added either, and the
// leader's word for its last sequence has to do.
func (c *client) barrier(ctx context.Context) (uint64, error) {
	seq, err := c.publish(ctx, c.layout.sync(), replacing(nats.Header{}), nil)
	if !isFull(err) {
		return seq, err
	}
	stream, err := c.describe(ctx)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// view returns the last message on each subject that matches. Unlike any read
// that NATS offers it is linearizable.
func (g *getter) view(ctx context.Context, subjects ...string) (messages []message, err error) {
	barrier, err := g.barrier(ctx)
	if err == nil {
		err = g.lasts(ctx, barrier, query{LastOn: subjects}, func(m message) { messages = append(messages, m) })
	}
	return messages, err
}

// lasts runs a query for last messages, page by page, and asks again until a
// replica has reached a barrier.
func (g *getter) lasts(ctx context.Context, barrier uint64, q query, visit func(message)) error {
	// A replica says how far it is only if some subject has a message.
	sync := g.layout.sync()
	q.LastOn, q.MaxBytes = append([]string{sync}, q.LastOn...), remote.PageBytes/4
	for more := true; more; {
		var b batch
		err := g.persist(ctx, q.bytes(), func(ctx context.Context) (err error) {
			if b, err = g.getOnce(ctx, q); err == nil && b.reached < barrier {
				return errAgain
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, m := range b.messages {
			if q.Seq = m.seq + 1; m.subject != sync {
				visit(m)
			}
		}
		more = b.more && len(b.messages) > 0
	}
	return nil
}

// leaderLast returns the last sequence on a subject, or 0, according to a
// server that takes itself for the leader. It learns that from the refusal of a
// message that expects the impossible, and so neither stores nor fetches one.
// A cluster does not say if the account is full, which also gives 0.
func (c *client) leaderLast(ctx context.Context, subject string) (uint64, error) {
	alias := "*" + strings.TrimPrefix(subject, string(c.layout)) // which no message in flight expects
	_, err := c.publish(ctx, c.layout.sync(), expect(alias, math.MaxInt64), nil)
	if mismatch, ok := errors.AsType[*mismatchError](err); ok {
		return mismatch.last, nil
	}
	if isFull(err) {
		return 0, nil
	}
	return 0, cmp.Or(err, errors.New("the server ignores expectations"))
}
