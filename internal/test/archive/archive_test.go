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

var write = flag.String("write", "", "add the samples of this new `format` to testdata/format")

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
			checkSample(t, path, must(os.ReadFile(path)))
		})
	}
}

func checkSample(t *testing.T, path string, data []byte) {
	ctx, store := t.Context(), memory.New()
	if seg := must(store.Open(ctx, "a")); filepath.Ext(path) == ".log" {
		readLog(t, data, seg)
	} else {
		check(journal.Import(ctx, seg, must(journal.ParseSavepoint(data)), nil))
	}
	for range 2 { // as it was stored, and after this release has compacted it
		a := must(OpenArchive(ctx, store, "a", Archive{}, quiet))
		if got := a.State(); !reflect.DeepEqual(got, want()) || a.Revision() != 5 {
			t.Errorf("%s: revision %d:\n got %+v\nwant %+v", path, a.Revision(), got, want())
		}
		check(a.Compact(ctx))
		check(a.Close())
	}
}

// sampleFormat1 makes a log with every kind of record of format 1 in it. save is called
// with a name each time that it holds [want].
func sampleFormat1(t *testing.T, store segment.Store, save func(name string)) {
	ctx, seg := t.Context(), must(store.Open(t.Context(), "a"))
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

	save("updates")
	check(a.Compact(ctx))
	save("snapshot")
}

// TestWriteSamples makes logs that are never truncated, and checks them as if they were samples.
func TestWriteSamples(t *testing.T) {
	for format, sample := range map[string]func(*testing.T, segment.Store, func(string)){"1": sampleFormat1, "2": sampleFormat2} {
		files := map[string][]byte{}
		synctest.Test(t, func(t *testing.T) {
			store := &faulty.Store{Store: memory.New(), Limit: 1000,
				OnTruncate: func(context.Context, segment.Segment, segment.Position) error { return nil }}
			seg := must(store.Open(t.Context(), "a"))
			sample(t, store, func(name string) {
				for r, err := range seg.Read(t.Context(), 0) {
					files[name+".log"] = append(files[name+".log"], must(r, err).Data...)
				}
				files[name+".savepoint"] = journal.AppendSavepoint(nil, must(journal.Load(t.Context(), seg)).Savepoint())
			})
		})
		for name, data := range files {
			checkSample(t, name, data)
		}
		if *write != format {
			continue
		}
		dir := filepath.Join(samples, format)
		check(os.Mkdir(dir, 0o777)) // fails rather than replace a released format's samples
		for name, data := range files {
			check(os.WriteFile(filepath.Join(dir, name), data, 0o666))
		}
	}
}
