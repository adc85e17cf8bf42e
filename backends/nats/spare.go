package nats

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A truncation has to store its cut before it may purge. So that a full stream or
// account can be freed, writers keep a spare message, which is purged to make
// room for the cut.
const (
	spareSize = 16 << 10

	// usageLag is how long the servers of a cluster take to agree on the space
	// that an account uses.
	usageLag = 3 * time.Second
)

// keepSpare stores the spare message, unless this driver has done so. It asks for
// no reply, as nothing can be done about a refusal.
func (d *driver) keepSpare() {
	if !d.spareKept.Load() && !d.spareKept.Swap(true) {
		spare := &nats.Msg{Subject: d.layout.spare(), Header: replacing(nats.Header{}), Data: make([]byte, min(spareSize, d.maxRecordSize))}
		d.spareKept.Store(d.conn.PublishMsg(spare) == nil)
	}
}

// publishCut is publish, but gives up the spare message if there is no room.
func (d *driver) publishCut(ctx context.Context, subject string, header nats.Header, data []byte) error {
	_, err := d.publish(ctx, subject, header, data)
	if !isFull(err) {
		return err
	}
	d.spareKept.Store(false)
	if err := d.purge(ctx, d.layout.spare(), 0); err != nil {
		return err
	}
	var pace retry.Backoff
	for start := time.Now(); isFull(err) && time.Since(start) < usageLag && pace.Sleep(ctx) == nil; {
		_, err = d.publish(ctx, subject, header, data)
	}
	return err
}

// isFull reports whether a message was refused because the stream takes no more.
func isFull(err error) bool { return errors.Is(err, segment.ErrRejected) }
