package archive

import (
	"context"
	"flag"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const samples = "../../../testdata/format"

var write = flag.String("write", "", "add the samples of a new format, in this `folder` of testdata/format")

func item() Item {
	return Item{
		Point: Point{1, -1}, Flag: true, Small: math.MinInt8, Large: math.MaxUint64,
		Single: 0.1, Double: math.Inf(-1), Complex: 1 + 2i, text: "é", raw: "\xff", Renamed: 7,
		Sum: [2]byte{1, 2}, Pair: [2]string{"a", ""}, Empty: []byte{},
		Grid: map[Point]*Point{{0, 1}: {2, 3}, {1, 0}: nil}, Deep: new(*int), Next: &Item{text: "next"},
		At:   time.Date(2031, 5, 6, 7, 8, 9, 10, time.FixedZone("", 2*60*60)),
		Addr: netip.MustParseAddr("2001:db8::1"), Big: new(big.Int).Lsh(big.NewInt(-1), 100),
	}
}

// want is what every sample holds, at revision 5. The clock is synctest's.
func want() Archive {
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	return Archive{
		Words: []string{"one", "two"}, Items: []Item{item(), {}, item()},
		Stamps: map[uint64]time.Time{3: start, 4: start, 5: start.Add(time.Nanosecond)},
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var quiet = runtime.WithLogger(slog.New(slog.DiscardHandler))

// A .log sample is a CBOR sequence of records, at positions 1, 2, 3 and so on.
func readLog(t *testing.T, data []byte, seg segment.Segment) {
	for in := cbor.NewReader(data); len(in.Rest()) > 0; check(in.Err()) {
		must(seg.Append(t.Context(), segment.Any, in.Raw()))
	}
}

func TestSamplesOpenWhole(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(samples, "*", "*")))
	if len(paths) < 3 {
		t.Fatalf("found only %v", paths)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			ctx, store, data := t.Context(), memory.New(), must(os.ReadFile(path))
			if seg := must(store.Open(ctx, "a")); filepath.Ext(path) == ".log" {
				readLog(t, data, seg)
			} else {
				check(journal.Import(ctx, seg, must(journal.ParseSavepoint(data)), nil))
			}
			for range 2 { // as it was stored, and after this release has compacted it
				a := must(OpenArchive(ctx, store, "a", Archive{}, quiet))
				if got := a.State(); !reflect.DeepEqual(got, want()) || a.Revision() != 5 {
					t.Errorf("revision %d:\n got %+v\nwant %+v", a.Revision(), got, want())
				}
				check(a.Compact(ctx))
				check(a.Close())
			}
		})
	}
}

// TestWriteSamples makes a log with every kind of record in it, never truncated.
func TestWriteSamples(t *testing.T) {
	files := map[string][]byte{}
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		store := &faulty.Store{Store: memory.New(), Limit: 1000,
			OnTruncate: func(context.Context, segment.Segment, segment.Position) error { return nil }}
		seg := must(store.Open(ctx, "a"))
		dump := func() (log []byte) {
			for r, err := range seg.Read(ctx, 0) {
				log = append(log, must(r, err).Data...)
			}
			return log
		}

		draft := must(OpenDraft(ctx, store, "a", Draft{}))
		defer draft.Close()
		check(draft.Say(ctx, "one"))
		check(draft.Compact(ctx))
		check(draft.Say(ctx, "two"))
		a := must(OpenArchive(ctx, store, "a", Archive{}, runtime.Migrate()))
		defer a.Close()
		check(a.Apply(ctx, ArchiveAddUpdate{item()}, ArchiveAddUpdate{}))

		// Another build has come and gone, and so has a writer that asked for a turn.
		c := must(journal.Load(ctx, seg)).Cursor
		other := c.Catalog.Latest()
		other.Updates[0].Fingerprint = "00000000"
		for _, r := range []journal.Record{
			{Kind: journal.KindSchema, Link: c.Link, Schema: journal.NewSchema(other), Supersedes: []journal.SchemaID{c.Catalog[0].ID}},
			{Kind: journal.KindTurn, Seq: 1, Turn: time.Nanosecond, AskedAt: time.Now().UnixNano()},
			{Kind: journal.KindNotice, Seq: 2},
		} {
			r.Identity = c.Identity
			check(journal.AppendAny(ctx, seg, &r))
		}
		check(a.Add(ctx, item()))

		files["updates.log"] = dump()
		files["backlog.savepoint"] = journal.AppendSavepoint(nil, must(journal.Load(ctx, seg)).Savepoint())
		check(a.Compact(ctx))
		files["snapshot.log"] = dump()
		if got := a.State(); !reflect.DeepEqual(got, want()) {
			t.Fatalf(" got %+v\nwant %+v", got, want())
		}
	})
	if *write == "" {
		return
	}
	dir := filepath.Join(samples, *write)
	check(os.Mkdir(dir, 0o777)) // fails rather than replace a released format's samples
	for name, data := range files {
		check(os.WriteFile(filepath.Join(dir, name), data, 0o666))
	}
}
