package timeline_test

import (
	"fmt"
	"iter"
	"testing"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

// Diff must find just what a comparison of the whole values does.
func TestDiffOfEveryPair(t *testing.T) {
	list := func(differences iter.Seq[render.Difference]) (lines string) {
		for d := range differences {
			lines += fmt.Sprintf("%s %s>%s\n", d.Path, text(d.Old), text(d.New))
		}
		return lines
	}
	l, revisions := busyShop(t), []uint64{0, 1, 2, 3, 5, 6, 7, 8, 9}
	for _, a := range revisions {
		for _, b := range revisions {
			from, to := must(l.At(t.Context(), timeline.AtRevision(a))), must(l.At(t.Context(), timeline.AtRevision(b)))
			got := list(must(timeline.Diff(from, to, nil)))
			if want := list(render.Diff(must(from.Get(nil)), must(to.Get(nil)))); got != want {
				t.Errorf("from %d to %d: got\n%swant\n%s", a, b, got, want)
			}
		}
	}
}
