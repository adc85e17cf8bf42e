package leases_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/leases"
)

// The clock is testing/synctest's, so the leases run out at once.
func TestTerms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := leases.OpenGroup(t.Context(), memory.New(), "g", leases.Group{})
		if err != nil {
			t.Fatal(err)
		}
		defer g.Close()
		beat := func(member string, want leases.Term, members ...string) {
			t.Helper()
			got, err := g.Heartbeat(t.Context(), member, time.Minute)
			if alive := g.Members(time.Now()); err != nil || got != want || !slices.Equal(alive, members) {
				t.Fatalf("got %v and %v, %v; want %v and %v", got, alive, err, want, members)
			}
		}

		beat("ann", leases.Term{Leader: "ann", Token: 1}, "ann")
		time.Sleep(30 * time.Second)
		beat("bob", leases.Term{Leader: "ann", Token: 1}, "ann", "bob")
		time.Sleep(30 * time.Second)
		if term, ok := g.Leader(time.Now()); ok {
			t.Fatalf("%v outlived its lease", term)
		}
		beat("ann", leases.Term{Leader: "ann", Token: 3}, "ann", "bob")
		if err := g.Leave(t.Context(), "ann"); err != nil {
			t.Fatal(err)
		}
		beat("bob", leases.Term{Leader: "bob", Token: 5}, "bob")
	})
}
