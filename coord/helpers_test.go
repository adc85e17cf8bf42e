package coord_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/runtime/segment"
)

const ttl = 10 * time.Second

var quiet = coord.Logger(slog.New(slog.DiscardHandler))

func bubble(t *testing.T, test func(t *testing.T, store *memory.Store)) {
	synctest.Test(t, func(t *testing.T) { test(t, memory.New()) })
}

// join has the default TTL, which is ttl.
func join(t *testing.T, store segment.Store, label string, opts ...coord.Option) *coord.Session {
	t.Helper()
	s, err := coord.Join(t.Context(), store, "app", append(opts, coord.As(label), quiet)...)
	ok(t, err)
	t.Cleanup(func() { _ = s.Close() }) // Some tests end during an outage.
	return s
}

func lock(t *testing.T, s *coord.Session, key string) *coord.Hold {
	t.Helper()
	hold, err := s.Lock(t.Context(), key)
	ok(t, err)
	return hold
}

// start runs call on a goroutine, until that and all others are blocked.
func start[T any](call func() T) <-chan T {
	done := make(chan T, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return done
}

// queue starts a wait for a lock. Its result is nil after an error.
func queue(ctx context.Context, s *coord.Session, key string) <-chan *coord.Hold {
	done := start(func() *coord.Hold {
		hold, _ := s.Lock(ctx, key)
		return hold
	})
	time.Sleep(ttl / 100) // The write may have to pause for other writers.
	return done
}

func expiring(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func wantMembers(t *testing.T, s *coord.Session, want ...string) {
	t.Helper()
	members, err := s.Members(t.Context())
	ok(t, err)
	var labels []string
	for _, m := range members {
		labels = append(labels, m.Label)
	}
	if !slices.Equal(labels, want) {
		t.Fatalf("the members are %v, want %v", labels, want)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

func mentions(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func rises(t *testing.T, before, after uint64) {
	t.Helper()
	if after <= before {
		t.Fatalf("token %d follows %d", after, before)
	}
}
