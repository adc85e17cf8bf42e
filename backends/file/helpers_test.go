package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	logName = "bank/main"
	// smallFiles is a file size that holds only a few records.
	smallFiles = 200
)

// eagerTrims makes even small files worth trimming, every time.
var eagerTrims = trimPolicy{least: 1, leastSoon: 1}

// rounds returns n, or many times n when SYNCGEN_TORTURE=1.
func rounds(n int) int {
	if os.Getenv("SYNCGEN_TORTURE") == "1" {
		return 50 * n
	}
	return n
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, targets ...error) {
	tb.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			tb.Fatalf("got error %v, want %q", err, target)
		}
	}
}

// connect returns a store that is closed when the test ends.
func connect(tb testing.TB, fsys fileSystem, root string, fileSize int64) *Store {
	store := newStore(fsys, root, fileSize)
	tb.Cleanup(func() { check(tb, store.Close()) })
	return store
}

func openLog(tb testing.TB, store *Store) *handle {
	tb.Helper()
	return openNamed(tb, store, logName)
}

func openNamed(tb testing.TB, store *Store, name string) *handle {
	tb.Helper()
	seg, err := store.Open(tb.Context(), name)
	check(tb, err)
	h, ok := seg.(*handle)
	if !ok {
		tb.Fatalf("Open returned a %T", seg)
	}
	return h
}

// payload is the record that tests keep at a position. The golden folder holds
// these, so it must not change.
func payload(position segment.Position) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "record %d;", position), int(position%5))
}

// fill appends payloads until the tail is at through.
func fill(tb testing.TB, seg segment.Segment, through segment.Position) {
	tb.Helper()
	tail, err := seg.Tail(tb.Context())
	for err == nil && tail < through {
		tail, err = seg.Append(tb.Context(), tail, payload(tail+1))
	}
	check(tb, err)
}

func readAll(ctx context.Context, seg segment.Segment, after segment.Position) (records []segment.Record, err error) {
	for record, err := range seg.Read(ctx, after) {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

// wantPayloads checks that records are the payloads from first on.
func wantPayloads(tb testing.TB, records []segment.Record, first segment.Position) {
	tb.Helper()
	for i, record := range records {
		if want := first + segment.Position(i); record.Position != want || !bytes.Equal(record.Data, payload(want)) {
			tb.Fatalf("read %d:%q, want %d:%q", record.Position, record.Data, want, payload(want))
		}
	}
}

// wantLog checks that the log holds exactly the payloads from first to last.
func wantLog(tb testing.TB, seg segment.Segment, first, last segment.Position) {
	tb.Helper()
	tail, err := seg.Tail(tb.Context())
	check(tb, err)
	records, err := readAll(tb.Context(), seg, 0)
	check(tb, err)
	wantPayloads(tb, records, first)
	if tail != last || segment.Position(len(records)) != last+1-first {
		tb.Fatalf("read %d records and the tail is %d, want records %d to %d", len(records), tail, first, last)
	}
}

// contents returns every file under root, by its path from there.
func contents(tb testing.TB, root string) map[string]string {
	tb.Helper()
	files := map[string]string{}
	check(tb, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		files[path] = string(content)
		return err
	}))
	return files
}

// simulatedRoot is two levels deep, so that both have to be made and synced.
var simulatedRoot = filepath.FromSlash("/srv/data")

// start returns a new process on the disk, and its store.
func (d *disk) start() (*process, *Store) {
	p := &process{disk: d}
	store := newStore(p, simulatedRoot, smallFiles)
	store.trimPolicy = eagerTrims
	return p, store
}

// open opens the log in a new process.
func (d *disk) open(tb testing.TB) (*process, *handle) {
	tb.Helper()
	p, store := d.start()
	return p, openLog(tb, store)
}

// files returns the content of each of the log's files, by its path.
func (d *disk) files() map[string]string {
	files := map[string]string{}
	dir := filepath.Join(simulatedRoot, dirName(logName))
	for name, n := range d.lookup(dir).entries {
		files[filepath.Join(dir, name)] = string(n.cached)
	}
	return files
}

// diskWith returns a disk that holds the given files, all of them durable.
func diskWith(tb testing.TB, files map[string]string) *disk {
	tb.Helper()
	d := newDisk(0)
	at := location{fs: &process{disk: d}}
	for path, content := range files {
		check(tb, at.fs.mkdirAll(filepath.Dir(path)))
		check(tb, at.createFile(path, []byte(content)))
		for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			check(tb, at.fs.syncDir(filepath.Dir(dir)))
		}
	}
	return d
}

// load is what a new process makes of the log: its records, up to any error.
func (d *disk) load(ctx context.Context) ([]segment.Record, error) {
	_, store := d.start()
	seg, err := store.Find(ctx, logName)
	if err != nil {
		return nil, err
	}
	return readAll(ctx, seg, 0)
}
