//go:build unix

package file

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// This test is not parallel, because it sets the process's umask.
func TestOnlyANewFolderIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("shared", 0o770))
	for _, dir := range []string{"new", "parent/new/", "shared"} {
		store, err := Open(dir)
		check(t, err)
		fill(t, openLog(t, store), 1)
		openNamed(t, store, "second")
		check(t, store.Close())
	}
	for path, want := range map[string]fs.FileMode{
		"new": 0o700, "parent/new": 0o700, "parent": 0o775, "shared": 0o770, filepath.Join("shared", dirName(logName)): 0o775,
	} {
		info, err := os.Stat(path)
		check(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}
