package ctl

import (
	"bufio"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

// printState prints a snapshot's value.
func printState(w *bufio.Writer, style render.Style, s *journal.Snapshot) error {
	if err := (render.Value{Type: render.Type{Shape: s.Schema.State.Type}, Data: s.State}).Print(w, style); err != nil {
		return fmt.Errorf("%w: the snapshot at revision %d does not match its schema: %w", segment.ErrCorrupt, s.StateRevision(), err)
	}
	return nil
}

// printCall prints a line of the log.
func printCall(w *bufio.Writer, style render.Style, catalog journal.Catalog, b *journal.Batch, revision uint64, call *journal.Call) error {
	entry := cli.Entry{
		Revision: revision, Time: b.When(), Actor: string(call.Actor),
		Update: string(call.ID), Args: call.Args, Unreported: b.Unreported,
	}
	if writer := catalog.Find(b.Schema); writer != nil && entry.Update != "" { // or else the log has forgotten it
		if entry.Params = render.Params(writer.State.Update(entry.Update)); entry.Params == nil {
			return fmt.Errorf("%w: revision %d calls %q, which its writer's schema lacks", segment.ErrCorrupt, revision, call.ID)
		}
	}
	if err := entry.Print(w, style); err != nil {
		return fmt.Errorf("%w: revision %d, a call of %q, does not match its schema: %w", segment.ErrCorrupt, revision, call.ID, err)
	}
	return nil
}

// checkValues checks a snapshot's state and backlog against their schemas.
func checkValues(s *journal.Snapshot) error {
	if err := printState(render.Discard(), render.Line, s); err != nil {
		return err
	}
	return checkCalls(render.Discard(), s.Catalog, s.Backlog...)
}

func checkCalls(discard *bufio.Writer, catalog journal.Catalog, batches ...*journal.Batch) error {
	for _, b := range batches {
		for revision, call := range b.Updates {
			if err := printCall(discard, render.Line, catalog, b, revision, call); err != nil {
				return err
			}
		}
	}
	return nil
}
