package nats

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A mismatchError is the refusal of a message whose expectation failed. A
// leader that has been cut off may base it on an old sequence.
type mismatchError struct{ last uint64 }

func (e *mismatchError) Error() string { return fmt.Sprintf("the last sequence is %d", e.last) }

func isMismatch(err error) bool {
	_, ok := errors.AsType[*mismatchError](err)
	return ok
}

// expect returns the headers that store a message only if last is the last
// sequence on subject.
//
// A cluster compares with what is committed, and turns a message away while
// another is in flight that is published on, or expects, the very same string.
// A wildcard therefore excludes only those who expect that wildcard.
func expect(subject string, last uint64) nats.Header {
	return nats.Header{
		jetstream.ExpectedLastSubjSeqSubjHeader: {subject},
		jetstream.ExpectedLastSubjSeqHeader:     {strconv.FormatUint(last, 10)},
	}
}

// replacing makes a message the only one on its subject.
func replacing(header nats.Header) nats.Header {
	header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	return header
}

// publish stores a message at most once, and returns its sequence. It sets no
// message id, with which a resend would succeed on a cluster but not elsewhere.
func (c *client) publish(ctx context.Context, subject string, header nats.Header, data []byte) (seq uint64, err error) {
	err = c.persist(ctx, len(data), func(ctx context.Context) error {
		seq, err = c.publishOnce(ctx, subject, header, data)
		return err
	})
	return seq, err
}

func (c *client) publishOnce(ctx context.Context, subject string, header nats.Header, data []byte) (uint64, error) {
	ack, err := c.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: header, Data: data}, jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, classify(err)
	}
	return ack.Sequence, nil
}

// classify marks the errors that a server gives before it stores or proposes.
func classify(err error) error {
	apiErr, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case errors.Is(err, nats.ErrMaxPayload) || ok && apiErr.ErrorCode == codeTooLarge:
		return fmt.Errorf("%w: %w", segment.ErrTooLarge, err)
	case !ok:
		return err
	}
	switch apiErr.ErrorCode {
	case codeWrongSequence:
		// Text that does not parse gives 0, which no caller takes on trust.
		last, _ := strconv.ParseUint(strings.TrimPrefix(apiErr.Description, "wrong last sequence: "), 10, 64)
		return &mismatchError{last}
	case codeAccountFull, codeServerFull, codeSealed:
		return remote.Reject(apiErr)
	case codeStoreFailed:
		if strings.HasPrefix(apiErr.Description, "maximum ") { // a limit, not a failed write
			return remote.Reject(apiErr)
		}
	default:
	}
	return apiErr
}
