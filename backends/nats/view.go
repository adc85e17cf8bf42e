package nats

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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
// server that takes itself for the leader.
func (c *client) leaderLast(ctx context.Context, subject string) (uint64, error) {
	var response struct {
		Error   *jetstream.APIError  `json:"error"`
		Message struct{ Seq uint64 } `json:"message"`
	}
	err := c.persist(ctx, func(ctx context.Context) error {
		// The library would turn this into a direct get.
		reply, err := c.conn.RequestWithContext(ctx,
			jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+string(c.layout), []byte(`{"last_by_subj":"`+subject+`"}`))
		if err != nil {
			return err
		}
		response.Error = nil
		if err := json.Unmarshal(reply.Data, &response); err != nil {
			return err
		}
		if response.Error != nil && response.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
			return response.Error
		}
		return nil
	})
	return response.Message.Seq, err
}
