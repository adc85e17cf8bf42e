package ctl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

// restore is the import command.
//
// After a failure it does not delete the name: a program may have created a state
// there meanwhile, and the parts that were written count for nothing anyway.
func (s *session) restore(ctx context.Context, args []string) error {
	name, path := args[0], args[1]
	savepoint, err := s.readSavepoint(ctx, path)
	if err != nil {
		return err
	}
	saved := savepoint.Revision
	if !s.keepRevisions {
		savepoint = savepoint.Reissued(time.Now())
	}
	seg, err := s.store.Open(ctx, name)
	if err != nil {
		return about(name, err)
	}
	defer seg.Close()

	p := s.progress()
	err = journal.Import(ctx, seg, savepoint, func(written, total int) {
		if p.due() {
			p.show(fmt.Sprintf("wrote %s of %s", cli.Size(written), cli.Size(total)))
		}
	})
	p.clear()
	switch {
	case errors.Is(err, journal.ErrExists):
		return about(name, fmt.Errorf("%w; import under another name, or delete it first with 'syncctl rm'", err))
	case err != nil:
		return about(name, fmt.Errorf("%w; the savepoint was imported whole or not at all, and it is safe to try again", err))
	}
	fmt.Fprintf(s.Stderr, "imported %s at revision %s\n", render.Name(name), savedRevision(savepoint))
	if !s.keepRevisions {
		fmt.Fprintf(s.Stderr, "it was saved at revision %d, and has jumped past any that can have been issued since\n", saved)
	}
	return nil
}

// readSavepoint checks all of a savepoint, so that a bad one creates no name.
func (s *session) readSavepoint(ctx context.Context, path string) (*journal.Snapshot, error) {
	data, err := cli.Interruptible(ctx, func() ([]byte, error) {
		if path == standardStream {
			return io.ReadAll(s.Stdin)
		}
		return os.ReadFile(path)
	})
	if err != nil {
		return nil, err
	}
	savepoint, err := journal.ParseSavepoint(data)
	if err == nil {
		err = timeline.CheckSavepoint(savepoint)
	}
	return savepoint, about(path, err)
}
