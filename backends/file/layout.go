package file

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/runtime/segment"
)

// dirPattern matches what dirName returns. Other entries are left alone.
var dirPattern = regexp.MustCompile(`^[a-z0-9_]{1,32}-[0-9a-f]{32}$`)

// dirName returns the name of a segment's directory: a hint for people, then a
// hash that keeps names apart on any file system.
func dirName(name string) string {
	hint := []byte(name[:min(len(name), 32)])
	for i, c := range hint {
		switch {
		case 'A' <= c && c <= 'Z':
			hint[i] = c - 'A' + 'a'
		case (c < 'a' || c > 'z') && (c < '0' || c > '9'):
			hint[i] = '_'
		}
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", hint, hash[:16])
}

// A location names the files of one segment.
type location struct {
	fs  fileSystem
	dir string
	id  uint64
}

func (l location) path(suffix string) string {
	return filepath.Join(l.dir, fmt.Sprintf("%016x.%s", l.id, suffix))
}

func (l location) labelPath() string { return l.path("label") }

func (l location) headPath() string { return l.path("head") }

func (l location) trimPath() string { return l.path("trim") }

func (l location) logPath(first segment.Position) string {
	return l.path(fmt.Sprintf("%020d.log", first))
}

// logFiles returns the first position of each log file, in order.
func (l location) logFiles() ([]segment.Position, error) {
	names, err := l.fs.readDir(l.dir, 0)
	if err != nil {
		return nil, err
	}
	var files []segment.Position
	for _, name := range names {
		if id, first, ok := parseFileName(name); ok && id == l.id && first != 0 {
			files = append(files, first)
		}
	}
	slices.Sort(files)
	return files, nil
}

// locate finds the segment whose files are in dir, or returns ErrNotFound.
func locate(fsys fileSystem, dir string) (location, error) {
	// Any of its files gives the id, and a long log has thousands.
	const enough = 64
	names, err := fsys.readDir(dir, enough)
	if len(names) == enough && !slices.ContainsFunc(names, isSegmentFile) {
		names, err = fsys.readDir(dir, 0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return location{}, err
	}
	var found []uint64
	for _, name := range names {
		if id, _, ok := parseFileName(name); ok && !slices.Contains(found, id) {
			found = append(found, id)
		}
	}
	switch len(found) {
	case 0:
		return location{}, segment.ErrNotFound
	case 1:
		return location{fs: fsys, dir: dir, id: found[0]}, nil
	}
	return location{}, fmt.Errorf("%w: %s holds the files of %d segments", segment.ErrCorrupt, dir, len(found))
}

func isSegmentFile(name string) bool {
	_, _, ok := parseFileName(name)
	return ok
}

// parseFileName returns the id in a file's name and, for a log file, its first
// position. A file whose name does not parse is not ours, and is left alone.
func parseFileName(name string) (id uint64, first segment.Position, ok bool) {
	prefix, suffix, _ := strings.Cut(name, ".")
	id, err := strconv.ParseUint(prefix, 16, 64)
	if err != nil || len(prefix) != 16 {
		return 0, 0, false
	}
	if suffix == "label" || suffix == "head" {
		return id, 0, true
	}
	digits, isLog := strings.CutSuffix(suffix, ".log")
	n, err := strconv.ParseUint(digits, 10, 63)
	return id, segment.Position(n), isLog && len(digits) == 20 && err == nil && n != 0
}
