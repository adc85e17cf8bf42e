package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// check refuses a stream that is not ours, or that would lose messages.
func (s layout) check(c jetstream.StreamConfig) error {
	format, ok := c.Metadata[formatKey]
	if !ok {
		return errors.New("it was not made by syncgen: choose another name")
	}
	if err := remote.CheckFormat(format); err != nil {
		return err
	}
	want := s.config(c.Replicas)
	switch {
	case c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 || c.Discard != want.Discard || c.Retention != want.Retention:
		return errors.New("it would drop records: it needs limits retention and discard new, with no max age or max messages per subject")
	case !c.AllowDirect || !c.AllowRollup || c.NoAck || c.SubjectTransform != nil:
		return errors.New("it must allow direct gets and rollups, acknowledge, and transform no subject")
	case slices.ContainsFunc(want.Subjects, func(subject string) bool { return !slices.Contains(c.Subjects, subject) }):
		return fmt.Errorf("it needs the subjects %q", want.Subjects)
	}
	return nil
}

// setUp finds the stream or creates it, and never changes one that exists. A
// cluster leaves some requests unanswered while the stream elects its first
// leader, so setUp asks again after a silence.
func (c *client) setUp(ctx context.Context, replicas int) (jetstream.Stream, error) {
	for pace := (remote.Backoff{Next: 10 * time.Millisecond, Max: time.Second}); ; {
		try, cancel := context.WithTimeout(ctx, requestTimeout/2)
		stream, err := c.js.Stream(try, string(c.layout))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.js.CreateStream(try, c.layout.config(replicas))
		}
		cancel()
		if err == nil {
			return stream, c.layout.check(stream.CachedInfo().Config)
		}
		if errors.Is(err, nats.ErrNoResponders) && c.conn.ConnectedClusterName() == "" {
			return nil, jetstream.ErrJetStreamNotEnabled
		}
		again := transient(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse)
		if last := c.conn.LastError(); again && errors.Is(last, nats.ErrPermissionViolation) && c.ownsConn {
			return nil, last
		}
		if !again || pace.Pause(ctx) != nil {
			return nil, err
		}
	}
}

// checkVersion refuses servers that test a subject's last sequence without
// regard to the messages that a cluster has yet to commit.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return errors.New("the connection is not established")
	}
	if major < 2 || major == 2 && minor < 12 {
		return fmt.Errorf("the server has version %s, and 2.12 or later is needed", version)
	}
	return nil
}
