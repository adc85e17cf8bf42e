package coord_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/statetest"
)

var errBroken = errors.New("broken")

func TestLeadCompetesAgainAfterALoss(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		link := statetest.NewStore(store)
		s, tokens := join(t, link, "a"), make(chan uint64, 10)
		done := start(func() error {
			return s.Lead(expiring(t, 10*ttl), "k", func(ctx context.Context, token uint64) error {
				tokens <- token
				<-ctx.Done()
				if errors.Is(context.Cause(ctx), coord.ErrLost) {
					return errBroken
				}
				return nil
			})
		})
		link.Fail()
		time.Sleep(2 * ttl)
		link.Recover()
		rises(t, <-tokens, <-tokens)
		equal(t, <-done, context.DeadlineExceeded)
		equal(t, len(tokens), 0)
		_, err := s.TryLock(t.Context(), "k")
		ok(t, err)
	})
}

func TestLeadGoesOnAfterNilAndStopsAtAnError(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s, began, terms := join(t, store, "a"), time.Now(), 0
		err := s.Lead(t.Context(), "k", func(context.Context, uint64) error {
			terms++
			if terms == 4 {
				return errBroken
			}
			return nil
		})
		equal(t, err, errBroken)
		equal(t, time.Since(began), 3*time.Second)
		_, err = s.TryLock(t.Context(), "k")
		ok(t, err)
	})
}

func TestCloseWaitsForTheLeaderToReturn(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := join(t, store, "a"), join(t, store, "b")
		done := start(func() error {
			return a.Lead(t.Context(), "k", func(ctx context.Context, _ uint64) error {
				<-ctx.Done()
				time.Sleep(2 * time.Second)
				return ctx.Err()
			})
		})
		waiter, began := queue(t.Context(), b, "k"), time.Now()
		closed := start(a.Close)
		<-waiter
		equal(t, time.Since(began).Round(time.Second), 2*time.Second)
		ok(t, <-closed)
		is(t, <-done, coord.ErrClosed)
	})
}
