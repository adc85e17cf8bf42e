package archive

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

var write = flag.Bool("write", false, "add the samples of the current format to testdata/format, which must lack its folder")

// TestWriteSamples makes samples of the current format, and checks them as it does the stored ones.
func TestWriteSamples(t *testing.T) {
	archives, desks := makeSamples(t, writeLog), makeSamples(t, writeDesk)
	for _, s := range archives {
		s.run(t, checkLife)
		s.run(t, checkKeys)
	}
	for _, s := range desks {
		s.run(t, checkDesk)
	}
	if !*write || t.Failed() {
		return
	}
	dir := filepath.Join(samples, fmt.Sprint(journal.Format))
	check(os.Mkdir(dir, 0o777)) // This fails rather than replace the samples of a release.
	check(os.Mkdir(filepath.Join(dir, "desk"), 0o777))
	lock := sample{name: "syncgen.lock", data: must(os.ReadFile("syncgen.lock"))}
	for _, s := range slices.Concat(archives, desks, []sample{lock}) {
		check(os.WriteFile(filepath.Join(dir, s.name), s.data, 0o666))
	}
}

// makeSamples returns a log and a savepoint for each time that a function calls save.
func makeSamples(t *testing.T, write func(t *testing.T, store segment.Store, save func(name string))) (made []sample) {
	format := fmt.Sprint(journal.Format)
	synctest.Test(t, func(t *testing.T) {
		store := &faulty.Store{Store: memory.New(), Limit: 1500,
			OnTruncate: func(context.Context, segment.Segment, segment.Position) error { return nil }}
		seg := must(store.Open(t.Context(), "a"))
		write(t, store, func(name string) {
			var log []byte
			for r, err := range seg.Read(t.Context(), 0) {
				log = append(log, must(r, err).Data...)
			}
			savepoint := journal.AppendSavepoint(nil, must(journal.Load(t.Context(), seg)).Savepoint())
			made = append(made, sample{format, name + ".log", log}, sample{format, name + ".savepoint", savepoint})
		})
	})
	return made
}

// checkKinds fails the test unless a log has every kind of record.
func checkKinds(t *testing.T, seg segment.Segment) {
	has := map[journal.Kind]bool{}
	for r, err := range seg.Read(t.Context(), 0) {
		has[must(journal.Parse(must(r, err))).Kind] = true
	}
	for _, kind := range []journal.Kind{
		journal.KindUpdates, journal.KindSchema, journal.KindSeal, journal.KindOrigin, journal.KindPart, journal.KindTurn, journal.KindNotice,
		journal.KindOrdered, journal.KindReceipt, journal.KindVeto, journal.KindSpill, journal.KindRetain, journal.KindRequest,
	} {
		if !has[kind] {
			t.Errorf("the log has no %s record", kind)
		}
	}
}

func keyed(ctx context.Context, actor, key string) context.Context {
	return runtime.WithIdempotencyKey(runtime.WithActor(ctx, actor), key)
}

// writeLog calls save with a name each time that the log holds what [want] says.
func writeLog(t *testing.T, store segment.Store, save func(name string)) {
	ctx := t.Context()
	draft := must(OpenDraft(ctx, store, "a", Draft{}))
	check(draft.Say(ctx, "one"))
	check(draft.Close())
	draft = must(OpenDraft(ctx, store, "a", Draft{}, runtime.Retain(century)))
	check(draft.Compact(ctx))
	check(draft.Say(ctx, "two"))
	check(draft.Close())

	a := must(OpenArchive(ctx, store, "a", Archive{}, runtime.Migrate(), runtime.Manual(), silent(t, slog.LevelWarn),
		runtime.WithCompaction(runtime.Never()), runtime.WithKeyLimits(century, 1000)))
	defer a.Close()
	check(a.Apply(keyed(ctx, "ann", "apply"), ArchiveAddUpdate{item()}, ArchiveAddUpdate{}))
	check(a.Rewrite(runtime.WithActor(ctx, "bob"), func(s *Archive) error {
		s.Words = append(s.Words[1:], longWord)
		s.Items[0].Grid[Point{0, 1}].X, s.Items[0].Empty = 9, []byte("more")
		s.Stamps[0], s.Stamps[1] = berlin(), india()
		delete(s.Stamps, 4)
		return nil
	}))

	// Another build has come and gone, and so has a writer that asked for a turn.
	other := writer{ctx: ctx, seg: must(store.Open(ctx, "a"))}
	own := other.cursor().Catalog[0]
	other.post(1, journal.Record{Kind: journal.KindSchema, Schema: journal.NewSchema(own.State, []journal.Code{{}})})
	other.post(2, journal.Record{Kind: journal.KindTurn, Turn: journal.Turn{Duration: time.Nanosecond, AskedAt: start.UnixNano(), Schema: own.ID}})
	other.post(3, journal.Record{Kind: journal.KindNotice})

	// That writer's calls are ordered. One is vetoed, and one is void as a second copy.
	first := ordered(own.ID, start, item(), Item{Flag: true})
	first.Batch.Calls[1].Key = keyOf(ctx, Item{Flag: true})
	other.post(4, first)
	other.post(4, ordered(own.ID, start, item()))
	other.post(5, journal.Record{Kind: journal.KindVeto, Veto: journal.Veto{Number: other.cursor().Count}})
	check(a.Compact(ctx)) // which sends a receipt
	other.post(6, ordered(own.ID, start.Add(time.Nanosecond), item()))
	save("unreported")

	check(a.Refresh(ctx))
	time.Sleep(time.Second) // The handle sends a receipt in the writer's place.
	save("reported")
	other.post(7, journal.Record{Kind: journal.KindRequest})
	check(a.Compact(ctx))
	save("snapshot")
	checkKinds(t, other.seg)
}

// A writer appends the records that a handle makes only under contention.
type writer struct {
	ctx context.Context
	seg segment.Segment
}

func (w writer) cursor() *journal.Cursor { return &must(journal.Load(w.ctx, w.seg)).Cursor }

func (w writer) post(seq uint64, r journal.Record) {
	c := w.cursor()
	c.Address(&r)
	r.Writer, r.Seq, r.Link, r.Basis = 1, seq, c.Link, c.Basis()
	check(journal.AppendAny(w.ctx, w.seg, &r))
}

// ordered returns a record in which cy adds items.
func ordered(schema journal.SchemaID, at time.Time, items ...Item) journal.Record {
	b := journal.Batch{Schema: schema, Time: at.UnixNano()}
	for _, item := range items {
		var e wire.Encoder
		ArchiveAddUpdate{item}.EncodeArgs(&e)
		b.Calls = append(b.Calls, journal.Call{ID: []byte("Add"), Actor: []byte("cy"), Args: must(e.Result()), End: journal.EndsTransaction})
	}
	return journal.Record{Kind: journal.KindOrdered, Batch: b}
}

// keyOf returns the key that a handle logs when cy adds an item.
func keyOf(ctx context.Context, item Item) *journal.Key {
	store := memory.New()
	a := must(OpenArchive(ctx, store, "a", Archive{}, runtime.WithKeyLimits(century, 1000)))
	defer a.Close()
	check(a.Add(keyed(ctx, "cy", "key"), item))
	return must(journal.Load(ctx, must(store.Open(ctx, "a")))).Batches[0].Calls[0].Key
}
