package journal

import (
	"slices"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// oldChain returns a chain that begins with a stored sample, and that sample's records.
func oldChain(t *testing.T, sample string) (*chain, [][]byte) {
	seg, stored := newSegment(t), recordsOf(samples(t, sample)[0])
	for _, data := range stored {
		must(seg.Append(t.Context(), segment.Any, data))
	}
	return &chain{Cursor: must(Load(t.Context(), seg)).Cursor, t: t, seg: seg}, stored
}

func TestOldRecordsAreVoidAfterTheUpgrade(t *testing.T) {
	for _, sample := range []string{"1/updates.log", "1/snapshot.log", "2/unreported.log", "2/snapshot.log"} {
		t.Run(sample, func(t *testing.T) {
			c, stored := oldChain(t, sample)
			if !c.Base.Legacy() || c.Head() != 5 {
				t.Fatalf("the sample is %+v", c.Header)
			}
			keys := c.Keys.Size()
			c.add(c.origin(false)...)
			upgrade := c.Position
			for _, data := range stored {
				if must(parse(data)).Kind.Conditional() {
					continue // Its condition would fail.
				}
				if e, err := c.tryStored(data); err != nil || e != (Event{}) {
					t.Fatalf("an old record gave %+v, %v", e, err)
				}
			}
			img := c.load()
			if s := img.Snapshot; s.Legacy() || s.Position != upgrade || s.Revision != 5 || s.Keys.Size() != keys || len(img.Batches) != 0 {
				t.Errorf("a load begins at %+v, with the batches %+v", s, img.Batches)
			}
			if b := c.add(c.calls(1<<40, 1, 0)); b == nil || c.load().Cursor.Head() != 7 {
				t.Error("an ordered record does not count after the upgrade")
			}
		})
	}
}

func TestOldCallsAreYieldedOnceTheUpgradeReportsThem(t *testing.T) {
	c, _ := oldChain(t, "2/unreported.log")
	h := c.load().History(c.seg)
	if got := events(t, h); len(got) != 0 {
		t.Errorf("before the upgrade: %q", got)
	}
	c.add(c.origin(false)...)
	if got, want := events(t, h), []string{"batch to 5", "snapshot at 5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImportOfOldCallsAwaitsAnUpgrade(t *testing.T) {
	for sample, want := range map[string]bool{"1/backlog.savepoint": true, "2/unreported.savepoint": true, "2/snapshot.savepoint": false} {
		seg := newSegment(t)
		if err := Import(t.Context(), seg, must(ParseSavepoint(samples(t, sample)[0])), nil); err != nil {
			t.Fatal(err)
		}
		if c := must(Load(t.Context(), seg)).Cursor; c.Base.Legacy() != want || c.Head() != 5 {
			t.Errorf("%s: it is at revision %d, and legacy: %v", sample, c.Head(), !want)
		}
	}
}
