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
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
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

	var savepoint *journal.Snapshot
	err := s.withSegment(ctx, name, func(seg segment.Segment) (err error) {
		if savepoint, err = s.savepoint(ctx, seg); err != nil {
			return err
		}
		// Better to learn now than on the day it is needed that it would not import.
		return timeline.CheckSavepoint(savepoint)
	})
	if err != nil {
		return err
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
	fmt.Fprintf(s.Stderr, "exported %s at revision %s (%s)\n", render.Name(name), savedRevision(savepoint), cli.Size(len(data)))
	return nil
}

// savepoint returns the state as it is, or as it was at the moment that -at gives.
func (s *session) savepoint(ctx context.Context, seg segment.Segment) (*journal.Snapshot, error) {
	l, err := s.load(ctx, seg)
	if broken, ok := errors.AsType[*journal.BreakError](err); ok && s.salvage {
		s.note(fmt.Sprintf("leaving out all after revision %d: %v", broken.Before.Cursor.Head(), broken.Unwrap()))
		l, err = &timeline.Log{Segment: seg, Image: broken.Before}, nil
	}
	if err != nil {
		return nil, err
	}
	img := l.Image
	if s.At.IsNow() {
		return img.Savepoint(), nil
	}

	revision, err := l.Revision(ctx, s.At)
	if err == nil && revision < img.Snapshot.StateRevision() {
		img, err = journal.LoadAt(ctx, seg, img.Cursor.Landmarks(), revision)
	}
	if err != nil {
		return nil, err
	}
	return img.SavepointAt(revision)
}

func savedRevision(savepoint *journal.Snapshot) string {
	return describeRevision(&journal.NewImage(savepoint).Cursor)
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
	if err != nil { // It names the temporary file, which would only confuse.
		return fmt.Errorf("cannot create %s: %w", path, errors.Unwrap(err))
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
