package ctl

import (
	"bufio"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

// printState prints a snapshot's value.
func printState(w *bufio.Writer, style render.Style, s *journal.Snapshot) error {
	if err := (render.Value{Type: render.Type{Shape: s.Schema.State.Type}, Data: s.State}).Print(w, style); err != nil {
		return fmt.Errorf("%w: the snapshot at revision %d does not match its schema: %w", segment.ErrCorrupt, s.StateRevision(), err)
	}
	return nil
}

// printArgs prints a call's arguments. Its writer's schema is nil if the log has
// forgotten it.
func printArgs(w *bufio.Writer, style render.Style, writer *schema.State, call journal.Call) error {
	var u *schema.Update
	if writer != nil {
		if u = writer.Update(string(call.ID)); u == nil {
			return fmt.Errorf("%w: revision %d calls %q, which its writer's schema lacks", segment.ErrCorrupt, call.Revision, call.ID)
		}
	}
	if err := render.Args(w, style, render.Params(u), call.Args); err != nil {
		return fmt.Errorf("%w: revision %d, a call of %q, does not match its schema: %w", segment.ErrCorrupt, call.Revision, call.ID, err)
	}
	return nil
}

// checkValues checks a savepoint's state and calls against their schemas.
func checkValues(s *journal.Snapshot) error {
	w := render.Discard()
	if err := printState(w, render.Line, s); err != nil {
		return err
	}
	for _, b := range s.Backlog {
		for call := range b.Calls {
			if err := printArgs(w, render.Line, s.Catalog.Find(b.Schema), call); err != nil {
				return err
			}
		}
	}
	return nil
}
