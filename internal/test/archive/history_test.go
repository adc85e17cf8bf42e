package archive

import (
	"errors"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestSamplesKeepTheirHistory(t *testing.T) {
	for _, s := range storedSamples(t, "[^1]/*.log") {
		s.run(t, checkHistory)
	}
}

// checkHistory takes a copy of the state through every change of the current version,
// and compares it with the state at each revision that has one.
func checkHistory(t *testing.T, s sample, store segment.Store) {
	ctx, a := t.Context(), s.open(t, store)
	first, actors := uint64(3), []string{"ann", "ann", "bob", "cy", "cy", "dee"}
	if s.format == "2" {
		first, actors = 0, []string{"", "ann", "bob", "cy", "cy", "dee"}
	}
	// A feed yields no unreported call, and an old log's are reported by its first write.
	check(a.Add(runtime.WithActor(ctx, "dee"), Item{}))
	check(a.Compact(ctx))

	var got []string
	own := must(a.StateAt(ctx, first))
	for c, err := range a.Changes(ctx, first) {
		check(err)
		check(c.ApplyTo(&own))
		got = append(got, c.Actor)
		if c.EndsTransaction && !equal(own, must(a.StateAt(ctx, c.Revision))) {
			t.Errorf("the changes lead to %+v at revision %d", own, c.Revision)
		}
		if c.Revision == a.Revision() {
			break
		}
	}
	if !slices.Equal(got, actors) || !equal(own, a.State()) || a.Stats().Retention != century {
		t.Errorf("the actors are %q, the state %+v, and the stats %+v", got, own, a.Stats())
	}
}

func TestSamplesKeepTheirKeys(t *testing.T) {
	for _, s := range append(storedSamples(t, "[^1]/*.log"), storedSamples(t, "[^1]/*.savepoint")...) {
		s.run(t, checkKeys)
	}
}

// checkKeys repeats the calls that have keys, before and after a compaction.
func checkKeys(t *testing.T, s sample, store segment.Store) {
	_, revision := want(s.format)
	for range 2 {
		a := s.open(t, store)
		ctx, repeated := keyed(t.Context(), "cy", "key"), Item{Flag: true}
		if s.format == "2" { // Its keys have no actor.
			repeated = item()
		} else {
			check(a.Apply(keyed(t.Context(), "ann", "apply"), ArchiveAddUpdate{item()}, ArchiveAddUpdate{}))
		}
		check(a.Add(ctx, repeated))
		if err := a.Add(ctx, Item{}); !errors.Is(err, runtime.ErrKeyReused) || a.Revision() != revision {
			t.Errorf("other arguments gave %v, at revision %d", err, a.Revision())
		}
		check(a.Compact(ctx))
	}
}
