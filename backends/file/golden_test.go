package file

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The golden folder was written by the first release. Never regenerate it:
// every later version has to open it as it is.
const golden = "testdata/format1"

func copyOfGolden(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(golden)))
	return dir
}

func TestGoldenFolderOpens(t *testing.T) {
	t.Parallel()
	store := connect(t, osFS{}, copyOfGolden(t), defaultFileSize)
	names, err := store.List(t.Context())
	check(t, err)
	if want := []string{"../Empty\x00\xff", logName, "crashed"}; !slices.Equal(names, want) {
		t.Fatalf("List = %q, want %q", names, want)
	}

	wantLog(t, openNamed(t, store, names[0]), 1, 0)
	wantLog(t, openNamed(t, store, "half deleted"), 1, 0)
	// Its head stops at record 2, and record 8 is torn.
	wantLog(t, openNamed(t, store, "crashed"), 1, 7)

	h := openLog(t, store)
	wantLog(t, h, 7, 13)
	fill(t, h, 30)
	wantLog(t, h, 7, 30)
}

// The layout has one version, so what is written must not change.
func TestGoldenFolderIsWhatIsWritten(t *testing.T) {
	t.Parallel()
	want, err := locate(osFS{}, filepath.Join(golden, dirName(logName)))
	check(t, err)

	root := t.TempDir()
	at := location{fs: osFS{}, dir: filepath.Join(root, dirName(logName)), id: want.id}
	check(t, at.populate(label{version: formatVersion, fileSize: smallFiles, name: logName}))
	h := openLog(t, connect(t, osFS{}, root, smallFiles))
	fill(t, h, 13)
	check(t, h.Truncate(t.Context(), 6))
	if got, want := contents(t, at.dir), contents(t, want.dir); !maps.Equal(got, want) {
		t.Fatalf("wrote\n%q\nwant\n%q", got, want)
	}
}

func TestGoldenTrimMark(t *testing.T) {
	t.Parallel()
	const id = 0x0123456789abcdef
	start := cursor{position: 7, file: 5, offset: 74}
	want := seal([]byte("\xef\xcd\xab\x89\x67\x45\x23\x01" + "\x07\x00\x00\x00\x00\x00\x00\x00" + "\xff\xff\xff\xff" + "\x4a\x00\x00\x00"))
	if got := encodeTrimMark(id, start); !slices.Equal(got, want) {
		t.Errorf("wrote %x, want %x", got, want)
	}
	if got, ok := parseTrimMark(want, id, start.file, smallFiles); !ok || got != start {
		t.Errorf("read %+v, %v; want %+v", got, ok, start)
	}
}
