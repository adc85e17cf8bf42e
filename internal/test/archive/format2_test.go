package archive

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

const century = 100 * 365 * 24 * time.Hour

// sampleFormat2 makes a log that begins in format 1 and has every kind of record of
// format 2 in it. save is called with a name each time that it holds [want].
func sampleFormat2(t *testing.T, store segment.Store, save func(name string)) {
	ctx, seg := t.Context(), must(store.Open(t.Context(), "a"))
	first := must(OpenArchive(ctx, store, "a", Archive{}, quiet))
	check(first.Add(ctx, Item{}))
	check(first.Close()) // which leaves a spare

	upgrading := archiveCodec{}.schema()
	upgrading.Format, upgrading.Upgrade = 2, true
	a := &SharedArchive{must(runtime.Open(ctx, store, "a", upgrading, Archive{}, quiet, runtime.Retain(century), runtime.WithKeyLimits(century, 1000)))}
	defer a.Close()
	check(a.Rewrite(runtime.WithActor(ctx, "ann"), func(s *Archive) error { *s = Archive{Words: want().Words}; return nil }))
	check(a.Add(runtime.WithIdempotencyKey(runtime.WithActor(ctx, "bob"), "key"), item()))

	// Another writer's calls are ordered. One is vetoed, and one is void as a second copy.
	post := func(r journal.Record) {
		c := must(journal.Load(ctx, seg)).Cursor
		c.Address(&r)
		r.Writer, r.Basis = 1, c.Basis()
		check(journal.AppendAny(ctx, seg, &r))
	}
	ordered := func(seq uint64, items ...Item) {
		b := journal.Batch{Schema: must(journal.Load(ctx, seg)).Cursor.Catalog[0].ID, Time: time.Now().UnixNano(), Count: len(items)}
		for _, item := range items {
			var e wire.Encoder
			e.Reset(journal.AppendCall(b.Encoded, "Add", "cy"))
			ArchiveAddUpdate{item}.EncodeArgs(&e)
			b.Encoded = must(e.Result())
		}
		post(journal.Record{Kind: journal.KindOrdered, Seq: seq, Batch: b})
	}
	ordered(1, item(), Item{})
	ordered(1, item())
	post(journal.Record{Kind: journal.KindVeto, Seq: 2, Veto: journal.Veto{Number: must(journal.Load(ctx, seg)).Cursor.Count}})
	check(a.Compact(ctx)) // which sends a receipt
	time.Sleep(time.Nanosecond)
	ordered(3, item())
	save("unreported")
	post(journal.Record{Kind: journal.KindRequest, Seq: 4})
	check(a.Compact(ctx))
	save("snapshot")
}

func TestFormat2SamplesKeepTheirHistory(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(samples, "2", "*.log")))
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		ctx, store := t.Context(), memory.New()
		readLog(t, must(os.ReadFile(path)), must(store.Open(ctx, "a")))
		a := must(OpenArchive(ctx, store, "a", Archive{}, quiet))
		defer a.Close()

		var actors []string
		for c, err := range a.Changes(ctx, 0) {
			if actors = append(actors, must(c, err).Actor); c.Revision == 5 {
				break
			}
		}
		if !slices.Equal(actors, []string{"", "ann", "bob", "cy", "cy"}) || a.Stats().Retention != century || a.Stats().Divergences != 0 {
			t.Errorf("%s: the actors are %q, and the stats %+v", path, actors, a.Stats())
		}
		if then := must(a.StateAt(ctx, 1)); len(then.Items) != 1 || then.Words != nil {
			t.Errorf("%s: before the rewrite: %+v", path, then)
		}
		again := runtime.WithIdempotencyKey(ctx, "key")
		if check(a.Add(again, item())); a.Revision() != 5 || !errors.Is(a.Add(again, Item{}), runtime.ErrKeyReused) {
			t.Errorf("%s: the key was forgotten", path)
		}
	}
}
