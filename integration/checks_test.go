package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// password must show in no error.
	password = "hunter2"

	// logDigest is the SHA-256 of the name that openLog uses.
	logDigest = "836ff184e7b41b1e13cb5fd89fa1de98dbbab99e9d2918913ff43b86a5c7c213"
)

// wantRefusal checks that a store does not open, and why.
func wantRefusal(t *testing.T, url, reason string) {
	t.Helper()
	store, err := backends.Open(t.Context(), url)
	if err == nil {
		must(t, store.Close())
		t.Fatalf("%s opens, want an error with %q", url, reason)
	}
	if !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), password) {
		t.Fatalf("got error %q, want one with %q and no password", err, reason)
	}
}

// writeAndFollow puts one record in a new log, and has a follower see it.
func writeAndFollow(t *testing.T, store segment.Store) {
	t.Helper()
	follower, woken := openLog(t, store), make(chan error, 1)
	go func() { woken <- follower.Wait(t.Context(), 0) }()
	time.Sleep(50 * time.Millisecond) // most likely it is now waiting
	put(t, openLog(t, store), 0, "news")
	must(t, <-woken)
	wantLog(t, follower, "news")
}

// wantFenced checks that a handle cannot reach the empty log that has its name
// now that the whole store has been made anew.
func wantFenced(t *testing.T, old, current segment.Segment) {
	t.Helper()
	for _, after := range []segment.Position{0, segment.Any} {
		_, err := old.Append(t.Context(), after, []byte("stray"))
		wantError(t, "Append", err, segment.ErrGone)
	}
	tail := put(t, current, 0, "new")
	_, err := read(t.Context(), old, 0)
	wantError(t, "Read", err, segment.ErrGone)
	wantError(t, "Truncate", old.Truncate(t.Context(), tail), segment.ErrGone)
	wantLog(t, current, "new")
}

// fillUp appends until the server refuses for good, and checks that the log
// then holds every record that was acknowledged and none that was rejected.
func fillUp(t *testing.T, seg segment.Segment) {
	t.Helper()
	data := make([]byte, 100<<10)
	for range 1000 {
		before, err := seg.Tail(t.Context())
		must(t, err)
		at, appendErr := seg.Append(t.Context(), before, data)
		after, err := seg.Tail(t.Context())
		must(t, err)
		if appendErr == nil && after != at {
			t.Fatalf("the tail is %d after a record landed at %d", after, at)
		}
		if segment.Definite(appendErr) {
			wantError(t, "Append", appendErr, segment.ErrRejected)
			if after != before {
				t.Fatalf("a record landed although Append returned %q", appendErr)
			}
			return
		}
	}
	t.Fatal("the server never refuses")
}
