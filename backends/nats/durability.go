package nats

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
)

// A durability is what the user has said about the servers' sync_interval. The
// default interval loses acknowledged writes in a power cut, and no request of an
// ordinary account shows the setting or forces a sync. So nothing is written to a
// stream until a user has said one or the other, and its metadata keeps the answer.
type durability string

const (
	undeclared durability = ""
	syncAlways durability = "sync_always"
	acceptLoss durability = "accept_loss"
)

func durabilityOf(stream jetstream.Stream) durability {
	return durability(stream.CachedInfo().Config.Metadata[durabilityKey])
}

// remember stores the user's answer in a stream that has another or none. A
// failure is only logged, since this store has the answer in any case.
func (c *client) remember(ctx context.Context, stream jetstream.Stream, answer durability) {
	if answer == undeclared || answer == durabilityOf(stream) {
		return
	}
	retry.Allow(ctx, requestTimeout)
	config := stream.CachedInfo().Config
	config.Metadata[durabilityKey] = string(answer)
	// A forbidden request gets no reply, for which persist would drop the connection.
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := c.js.UpdateStream(bounded, config)
	if errors.Is(err, context.DeadlineExceeded) {
		err = c.timeout(nil)
	}
	if err != nil {
		slog.WarnContext(ctx, "syncgen: the NATS stream could not be updated to remember sync_interval or accept_loss, "+
			"so every writer needs the parameter in its URL", "stream", config.Name, "error", err)
	}
}

// checkDeclared refuses a write to a stream whose durability nobody has declared.
// It asks the server each time, as another process may have done so meanwhile.
func (d *driver) checkDeclared(ctx context.Context) error {
	if d.declared.Load() {
		return nil
	}
	stream, err := d.describe(ctx)
	if err != nil {
		return err
	}
	if durabilityOf(stream) == undeclared {
		return remote.Reject(fmt.Errorf("stream %s takes no writes yet, because NATS by default loses acknowledged writes in a power cut: "+
			`put "jetstream { sync_interval: always }" in every server's configuration and add sync_interval=always to the URL, `+
			"or else add accept_loss=true (for New, the options are SyncAlways and AcceptLoss)", d.layout))
	}
	d.declared.Store(true)
	return nil
}
