package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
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
	want := s.config(c.Replicas, c.MaxBytes, undeclared)
	switch {
	case c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 || c.Discard != want.Discard || c.Retention != want.Retention:
		return errors.New("it would drop records: it needs limits retention and discard new, with no max age or max messages per subject")
	case c.Storage != jetstream.FileStorage || c.PersistMode != jetstream.DefaultPersistMode:
		return errors.New("it would lose records in a crash: it needs file storage and the default persist mode")
	case !c.AllowDirect || !c.AllowRollup || c.NoAck || c.SubjectTransform != nil:
		return errors.New("it must allow direct gets and rollups, acknowledge, and transform no subject")
	case slices.ContainsFunc(want.Subjects, func(subject string) bool { return !slices.Contains(c.Subjects, subject) }):
		return fmt.Errorf("it needs the subjects %q", want.Subjects)
	}
	return nil
}

// setUp finds the stream or creates it, and never changes one that exists. A
// cluster leaves some requests unanswered while the stream elects its first
// leader, and places no stream until it has heard from its servers, as just after
// it starts. So setUp asks again in both cases.
func (c *client) setUp(ctx context.Context, wanted config) (jetstream.Stream, error) {
	const patience = requestTimeout / 2
	deadline := time.Now().Add(remote.Timeout)
	for pace := new(retry.Backoff); ; {
		retry.Allow(ctx, patience)
		try, cancel := context.WithTimeout(ctx, patience)
		stream, err := c.js.Stream(try, string(c.layout))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.create(try, wanted)
		}
		if errors.Is(err, nats.ErrNoResponders) {
			err = c.whyNoJetStream(try)
		}
		cancel()
		if err == nil {
			return stream, c.layout.check(stream.CachedInfo().Config)
		}
		again := transient(err) || code(err) == codeNoPeers || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse)
		if last := c.conn.LastError(); again && errors.Is(last, nats.ErrPermissionViolation) && c.ownsConn {
			return nil, last
		}
		if !again || time.Now().After(deadline) || pace.Sleep(ctx) != nil {
			return nil, err
		}
	}
}

// describe fetches the stream's configuration and state anew.
func (c *client) describe(ctx context.Context) (stream jetstream.Stream, err error) {
	err = c.persist(ctx, 0, func(ctx context.Context) (err error) {
		stream, err = c.js.Stream(ctx, string(c.layout))
		return err
	})
	return stream, err
}

// whyNoJetStream explains a request to JetStream that nobody was there to take.
func (c *client) whyNoJetStream(ctx context.Context) error {
	_, err := c.js.AccountInfo(ctx)
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return err
	case c.conn.ConnectedClusterName() == "":
		return jetstream.ErrJetStreamNotEnabled
	}
	// Another server of the cluster may be about to offer it.
	return fmt.Errorf("JetStream is not enabled on any server within reach: %w", nats.ErrNoResponders)
}

// If the account demands a size for each stream and none is given, a stream gets
// the largest of these and the halves between that the account allows.
const (
	mostDefaultBytes  = 256 << 20
	leastDefaultBytes = 1 << 20
)

// create makes the stream, and fits what was left open to the server and account.
func (c *client) create(ctx context.Context, wanted config) (jetstream.Stream, error) {
	replicas, maxBytes := cmp.Or(wanted.replicas, 1), wanted.maxBytes
	if wanted.replicas == 0 && c.conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	for {
		stream, err := c.js.CreateStream(ctx, c.layout.config(replicas, maxBytes, wanted.durability))
		tooBig := code(err) == codeMaxBytesTooHigh || code(err) == codeNoStorage || code(err) == codeAccountFull
		switch {
		case code(err) == codeNotClustered && wanted.replicas == 0 && replicas > 1:
			replicas = 1 // a lone leaf node has a cluster's name too
		case code(err) == codeNeedsMaxBytes && maxBytes == 0:
			maxBytes = mostDefaultBytes
		case tooBig && wanted.maxBytes == 0 && maxBytes > leastDefaultBytes:
			maxBytes /= 2
		default:
			return stream, err
		}
	}
}

// checkVersion refuses servers before 2.12, which test a subject's last sequence
// without regard to the messages that a cluster has yet to commit, and those before
// 2.12.3, which can deadlock when a batch of messages is fetched during a write.
func checkVersion(version string) error {
	v := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return errors.New("the connection is not established")
	}
	if slices.Compare(v, []int{2, 12, 3}) < 0 {
		return fmt.Errorf("the server has version %s, and 2.12.3 or later is needed", version)
	}
	return nil
}
