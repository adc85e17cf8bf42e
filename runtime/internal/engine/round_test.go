package engine

import (
	"context"
	"errors"
	"testing"

	"github.com/syncgen/syncgen/runtime/internal/queue"
)

func TestCallerWhoLeavesAnAbortedRoundLearnsThatItsCallWasSent(t *testing.T) {
	q := queue.New[work](false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ticket, err := q.Add(ctx, &work{}, false)
	if err != nil {
		t.Fatal(err)
	}
	batch, _ := q.Next(false)
	r := round{requests: batch, writers: batch}
	queue.SetSent(batch, true)
	r.abort(errors.New("a monitor has ended the goroutine"))

	cancel() // No driver has handed out the result yet.
	err = q.Wait(ticket.Request)
	if left, ok := errors.AsType[*queue.Left](err); !ok || !left.Sent {
		t.Errorf("got %#v", err)
	}
}
