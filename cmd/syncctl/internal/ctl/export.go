package ctl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
)

// standardStream is the file name that means standard input or output.
const standardStream = "-"

func (s *session) export(ctx context.Context, args []string) error {
	name, path := args[0], args[1]
	if path == standardStream {
		if s.StdoutIsTerminal {
			return errors.New("a savepoint is binary: name a file, or redirect the output")
		}
	} else if err := checkUnused(path); err != nil {
		return err
	}

	img, err := s.load(ctx, name)
	if broken, ok := errors.AsType[*journal.BreakError](err); ok && s.salvage {
		fmt.Fprintf(s.Stderr, "leaving out all after revision %d: %v\n", broken.Before.Cursor.Revision, broken.Unwrap())
		img, err = broken.Before, nil
	}
	if err != nil {
		return err
	}
	// Better to learn now than on the day it is needed that it would not import.
	savepoint := img.Savepoint()
	if err := checkValues(savepoint); err != nil {
		return about(name, err)
	}
	data := journal.AppendSavepoint(nil, savepoint)
	if path == standardStream {
		_, err = s.Stdout.Write(data)
	} else {
		err = createFile(path, data)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "exported %s at revision %d (%s)\n", render.Name(name), savepoint.Revision, cli.Size(len(data)))
	return nil
}

func checkUnused(path string) error {
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return fmt.Errorf("%s exists, and export never overwrites", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// createFile makes a private file that appears whole and durable, or not at all.
func createFile(path string, data []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".savepoint-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace a file that has appeared meanwhile.
	// Not every file system has links.
	if os.Link(temp.Name(), path) != nil {
		if err := checkUnused(path); err != nil {
			return err
		}
		if err := os.Rename(temp.Name(), path); err != nil {
			return err
		}
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		_ = dir.Close()
	}
	return nil
}
