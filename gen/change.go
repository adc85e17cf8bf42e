package gen

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A change is a file to write or, if data is nil, to remove.
type change struct {
	path    string
	data    []byte
	existed bool
}

// want records a change, unless the file is as wanted already. Line endings do
// not count, because git may convert them.
func (r *run) want(path string, old, data []byte) {
	if (old == nil) != (data == nil) || !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), data) {
		r.changes = append(r.changes, change{path, data, old != nil})
	}
}

// readIfAny returns nil for a file that does not exist, and only for that.
func readIfAny(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, data...), err
}

func (c change) staleness() string {
	switch {
	case c.data == nil:
		return "no longer needed"
	case c.existed:
		return "out of date"
	}
	return "missing"
}

// apply writes every new file beside its place before it moves any there, so a
// full disk or a read-only folder changes nothing, and no file is seen half written.
func apply(changes []change) error {
	staged := make([]string, len(changes))
	defer func() {
		for _, path := range staged {
			if path != "" {
				os.Remove(path)
			}
		}
	}()
	for i, c := range changes {
		if c.data == nil {
			continue
		}
		staged[i] = filepath.Join(filepath.Dir(c.path), ".syncgen-"+rand.Text())
		if err := os.WriteFile(staged[i], c.data, 0o666); err != nil {
			return err
		}
	}
	for i, c := range changes {
		var err error
		if c.data == nil {
			err = os.Remove(c.path)
		} else {
			err = os.Rename(staged[i], c.path)
		}
		if err != nil {
			return err
		}
		staged[i] = ""
	}
	return nil
}
