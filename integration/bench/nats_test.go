package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/nats"
	"github.com/syncgen/syncgen/runtime/segment"
)

type natsClient struct {
	js jetstream.JetStream
	closers
}

func connectNATS(_ context.Context, addr string, via link) client {
	conn := must(natsgo.Connect(addr, natsgo.SetCustomDialer(via)))
	return &natsClient{must(jetstream.New(conn)), closers{closerFunc(conn.Close)}}
}

func (c *natsClient) store(ctx context.Context) segment.Store {
	return keep(&c.closers, must(nats.New(ctx, c.js.Conn(), nats.SyncAlways())))
}

// prepare gives each work a bucket. With no transaction across keys, the accounts
// share one key.
func (c *natsClient) prepare(ctx context.Context, w work) {
	if w == bare {
		must(c.js.CreateStream(ctx, jetstream.StreamConfig{Name: "bare"}))
		return
	}
	kv := must(c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: string(w)}))
	switch w {
	case put:
		for _, key := range keys {
			must(c.js.PublishAsync("$KV.put."+key, []byte(value), jetstream.WithStallWait(time.Minute)))
		}
		<-c.js.PublishAsyncComplete()
	case transfer:
		must(kv.Put(ctx, "all", slices.Repeat(binary.BigEndian.AppendUint64(nil, startingBalance), accounts)))
	default:
		must(kv.PutString(ctx, "all", "0"))
	}
}

func (c *natsClient) idioms(ctx context.Context, w work) []idiom {
	if w == bare {
		var tail uint64
		return []idiom{{do: func(ctx context.Context, _ int) error {
			tail = must(c.js.Publish(ctx, "bare", record, jetstream.WithExpectLastSequence(tail))).Sequence
			return nil
		}}}
	}

	// swap writes nothing if next returns nil.
	kv := must(c.js.KeyValue(ctx, string(w)))
	swap := func(ctx context.Context, key string, next func(old []byte) []byte) (bool, error) {
		entry := must(kv.Get(ctx, key))
		changed := next(entry.Value())
		if changed == nil {
			return true, nil
		}
		_, err := kv.Update(ctx, key, changed, entry.Revision())
		if api, ok := errors.AsType[*jetstream.APIError](err); ok && (api.ErrorCode == 10071 || api.ErrorCode == 10164) {
			return false, nil
		}
		return true, err
	}
	switch w {
	case put:
		return optimistic(func(ctx context.Context, n int) (bool, error) {
			return swap(ctx, pick(keys, n), func([]byte) []byte { return []byte(value) })
		})[:1]
	case transfer:
		return optimistic(func(ctx context.Context, _ int) (bool, error) { return swap(ctx, "all", transferWithin) })[1:]
	default:
		return optimistic(func(ctx context.Context, _ int) (bool, error) {
			return swap(ctx, "all", func(old []byte) []byte { return []byte(plus(string(old), 1)) })
		})
	}
}

func transferWithin(balances []byte) []byte {
	from, to, amount := randomTransfer()
	source, target := balances[8*from:], balances[8*to:]
	if binary.BigEndian.Uint64(source) < uint64(amount) {
		return nil
	}
	binary.BigEndian.PutUint64(source, binary.BigEndian.Uint64(source)-uint64(amount))
	binary.BigEndian.PutUint64(target, binary.BigEndian.Uint64(target)+uint64(amount))
	return balances
}
