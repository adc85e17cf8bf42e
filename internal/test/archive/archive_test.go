package archive

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata" // The samples have a zone with rules.

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/scripttest"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	samples = "../../../testdata/format"
	century = 100 * 365 * 24 * time.Hour
)

// start is where synctest's clock begins.
var start = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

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

// want returns what every sample of a format holds, and at which revision.
func want(format string) (Archive, uint64) {
	if format < "3" {
		return Archive{
			Words: []string{"one", "two"}, Items: []Item{item(), {}, item()},
			Stamps: map[uint64]time.Time{3: start, 4: start, 5: start.Add(time.Nanosecond)},
		}, 5
	}
	edited := item()
	edited.Grid[Point{0, 1}].X, edited.Empty = 9, []byte("more")
	return Archive{
		Words: []string{"two", longWord}, Items: []Item{edited, {}, {Flag: true}, item()},
		Stamps: map[uint64]time.Time{0: berlin(), 1: india(), 5: start, 7: start, 8: start.Add(time.Nanosecond)},
	}, 8
}

// longWord takes more than a record of the samples' store.
var longWord = strings.Repeat("long", 500)

func berlin() time.Time { return start.In(must(time.LoadLocation("Europe/Berlin"))) }
func india() time.Time  { return start.In(time.FixedZone("IST", 19800)) }

// equal compares the stamps by their text, since a zone with rules holds a cache.
func equal(a, b Archive) bool {
	stamps := func(a Archive) string {
		texts := map[uint64]string{}
		for revision, at := range a.Stamps {
			texts[revision] = fmt.Sprint(at, at.Location(), at.AddDate(0, 6, 0))
		}
		return fmt.Sprint(texts)
	}
	return reflect.DeepEqual(a.Words, b.Words) && reflect.DeepEqual(a.Items, b.Items) && stamps(a) == stamps(b)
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

// A sample is a log or a savepoint. A log is a CBOR sequence of records, at positions
// 1, 2, 3 and so on.
type sample struct {
	format, name string
	data         []byte
}

// storedSamples returns those whose paths match a pattern.
func storedSamples(t *testing.T, pattern string) (found []sample) {
	for _, path := range must(filepath.Glob(filepath.Join(samples, pattern))) {
		format, name, _ := strings.Cut(filepath.ToSlash(must(filepath.Rel(samples, path))), "/")
		found = append(found, sample{format, name, must(os.ReadFile(path))})
	}
	if len(found) == 0 {
		t.Fatalf("no sample matches %s", pattern)
	}
	return found
}

// run calls test in a bubble, with a store that holds the sample.
func (s sample) run(t *testing.T, test func(*testing.T, sample, segment.Store)) {
	t.Run(s.format+"/"+s.name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, store := t.Context(), memory.New()
			seg := must(store.Open(ctx, "a"))
			if filepath.Ext(s.name) == ".savepoint" {
				check(journal.Import(ctx, seg, must(journal.ParseSavepoint(s.data)), nil))
			} else {
				for in := cbor.NewReader(s.data); len(in.Rest()) > 0; check(in.Err()) {
					must(seg.Append(ctx, segment.Any, in.Raw()))
				}
			}
			test(t, s, store)
		})
	})
}

// silent fails the test if a handle logs something of a level.
func silent(t *testing.T, level slog.Level) runtime.Option {
	var lines bytes.Buffer
	t.Cleanup(func() {
		if lines.Len() > 0 {
			t.Error(&lines)
		}
	})
	return runtime.WithLogger(slog.New(slog.NewTextHandler(&lines, &slog.HandlerOptions{Level: level})))
}

func (s sample) open(t *testing.T, store segment.Store) *SharedArchive {
	opts := []runtime.Option{silent(t, slog.LevelError)}
	// Since format 3, only the same version of Go on the same architecture is the same code.
	if s.format >= "3" && strings.HasPrefix(s.name, "unreported") {
		opts = append(opts, runtime.Reinterpret())
	}
	a := must(OpenArchive(t.Context(), store, "a", Archive{}, opts...))
	t.Cleanup(func() { check(a.Close()) })
	return a
}

func TestSamplesOpenWhole(t *testing.T) {
	for _, s := range append(storedSamples(t, "*/*.log"), storedSamples(t, "*/*.savepoint")...) {
		s.run(t, checkLife)
	}
}

// checkLife opens a sample as it was stored, after a write, and after a compaction.
func checkLife(t *testing.T, s sample, store segment.Store) {
	state, revision := want(s.format)
	reopen := func(when string) *SharedArchive {
		a := s.open(t, store)
		if got := a.State(); !equal(got, state) || a.Revision() != revision {
			t.Fatalf("%s: revision %d:\n got %+v\nwant %+v", when, a.Revision(), got, state)
		}
		return a
	}
	a := reopen("as stored")
	time.Sleep(time.Hour)
	check(a.Add(t.Context(), item()))
	revision++
	state.Add(runtime.Stamp{Time: time.Now().UTC(), Revision: revision}, item())

	check(reopen("after a write").Compact(t.Context()))
	if got := reopen("after a compaction").Stats().Format; got != journal.Format {
		t.Errorf("the log still has format %d", got)
	}
}

// The calls in a savepoint keep their stamps when an import raises its revisions.
func TestSavepointsOpenWholeAfterAJump(t *testing.T) {
	for _, s := range storedSamples(t, "*/*.savepoint") {
		s.data = journal.AppendSavepoint(nil, must(journal.ParseSavepoint(s.data)).Reissued(start))
		s.run(t, func(t *testing.T, s sample, store segment.Store) {
			state, revision := want(s.format)
			for range 2 {
				a := s.open(t, store)
				if got := a.State(); !equal(got, state) || a.Revision() <= revision {
					t.Fatalf("revision %d:\n got %+v\nwant %+v", a.Revision(), got, state)
				}
				check(a.Compact(t.Context()))
			}
		})
	}
}

func TestStoredLockIsAccepted(t *testing.T) {
	params := scripttest.Params(t, "testdata")
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"fetch": func(ts *testscript.TestScript, _ bool, paths []string) {
			for _, path := range paths {
				ts.Check(os.WriteFile(ts.MkAbs(filepath.Base(path)), must(os.ReadFile(path)), 0o666))
			}
		},
	}
	testscript.Run(t, params)
}
