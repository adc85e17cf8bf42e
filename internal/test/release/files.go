package release

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime/segment"
)

// OpenFolder returns a store on a copy of a folder.
func OpenFolder(t *testing.T, folder string) segment.Store {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(folder)))
	return openFolder(t, dir)
}

// OpenSavepoints returns a new store into which today's syncctl has imported each
// savepoint in a folder, under its file's name.
func OpenSavepoints(t *testing.T, folder string) segment.Store {
	t.Helper()
	savepoints, err := filepath.Glob(filepath.Join(folder, "*.savepoint"))
	must(t, err)
	syncctl, dir := filepath.Join(t.TempDir(), "syncctl.exe"), t.TempDir()
	run(t, "go", "build", "-o", syncctl, "github.com/syncgen/syncgen/cmd/syncctl")
	for _, savepoint := range savepoints {
		run(t, syncctl, "-store", dir, "import", "-keep-revisions", strings.TrimSuffix(filepath.Base(savepoint), ".savepoint"), savepoint)
	}
	return openFolder(t, dir)
}

// CheckUnchanged compares the checksum of all the files under a folder with the one
// that they had when they were made.
func CheckUnchanged(t *testing.T, folder, want string) {
	t.Helper()
	files, hash := os.DirFS(folder), sha256.New()
	must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%s %x\n", path, data)
		return err
	}))
	if got := fmt.Sprintf("%.16x", hash.Sum(nil)); got != want {
		t.Errorf("%s has the checksum %s; only a release can make these files, so restore them", folder, got)
	}
}

func openFolder(t *testing.T, dir string) segment.Store {
	t.Helper()
	store, err := file.Open(dir)
	must(t, err)
	closeLater(t, store)
	return store
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}
