package nats

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// barrier commits a message, which only a true leader can do. Whoever has that
// message has everything that was committed before the call.
func (c *client) barrier(ctx context.Context) (uint64, error) {
	return c.publish(ctx, c.layout.sync(), replacing(nats.Header{}), nil)
}

// view returns the last message on each subject that matches. Unlike any read
// that NATS offers it is linearizable: it asks until a replica shows the barrier.
func (g *getter) view(ctx context.Context, subjects ...string) (messages []message, err error) {
	barrier, err := g.barrier(ctx)
	if err != nil {
		return nil, err
	}
	sync := g.layout.sync()
	err = g.persist(ctx, func(ctx context.Context) error {
		b, err := g.getOnce(ctx, query{LastOn: append([]string{sync}, subjects...)})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(b.messages, func(m message) bool { return m.subject == sync })
		if i < 0 || b.messages[i].seq < barrier || b.more {
			return errAgain
		}
		messages = slices.Delete(b.messages, i, i+1)
		return nil
	})
	return messages, err
}

// leaderLast returns the last sequence on a subject, or 0, according to a
// server that takes itself for the leader. It learns that from the refusal of a
// message that expects the impossible, and so neither stores nor fetches one.
func (c *client) leaderLast(ctx context.Context, subject string) (uint64, error) {
	alias := "*" + strings.TrimPrefix(subject, string(c.layout)) // which no message in flight expects
	_, err := c.publish(ctx, c.layout.sync(), expect(alias, math.MaxInt64), nil)
	if mismatch, ok := errors.AsType[*mismatchError](err); ok {
		return mismatch.last, nil
	}
	return 0, cmp.Or(err, errors.New("the server ignores expectations"))
}
