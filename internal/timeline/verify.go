package timeline

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Warnings says what is amiss with a log that is not damaged, and what to do about it.
// It reads nothing.
func (l *Log) Warnings() (warnings []string) {
	c := &l.Image.Cursor
	if c.Sealed != 0 {
		warnings = append(warnings, fmt.Sprintf("The state is sealed for a migration to version %d, and takes no writes until a process of that version completes it.", c.Sealed))
	}
	if l.Unreported() > 0 && time.Since(c.Pending[0].When()) > reportPatience { // A busy log nearly always ends with newer ones.
		warnings = append(warnings, fmt.Sprintf("The outcome of the calls after revision %d is still not recorded. "+
			"Start their writer's binary once, or mark them with 'syncctl fail'.", c.Revision))
	}
	if c.Base.Legacy() {
		warnings = append(warnings, "The log is of format 1 or 2, which does not say what a call changed. The program's next write upgrades it.")
	}
	return warnings
}

// Verify reads all that the log retains. It checks each record's checksum, the chain of
// records, and that the snapshots, calls and patches match their schemas.
func (l *Log) Verify(ctx context.Context) error {
	if err := CheckSavepoint(l.Image.Savepoint()); err != nil || len(l.Image.Snapshot.Landmarks) == 0 {
		return err
	}
	for {
		if err := l.verifyHistory(ctx); !errors.Is(err, segment.ErrTruncated) {
			return err
		}
	}
}

// verifyHistory checks the log from its oldest snapshot, which a load passes over.
func (l *Log) verifyHistory(ctx context.Context) error {
	h, err := journal.OpenHistory(ctx, l.Segment, nil, func(journal.Landmark) bool { return true })
	if err == nil {
		err = CheckSavepoint(h.Start)
	}
	if err != nil {
		return err
	}
	discard := render.Discard()
	for event, err := range h.Read(ctx, l.Image.Cursor.Read) {
		if event.Batch != nil {
			err = checkBatch(discard, h.Cursor.Catalog, event.Batch)
		} else if event.Snapshot != nil {
			err = CheckSavepoint(event.Snapshot)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckSavepoint checks a snapshot's state and backlog against their schemas.
func CheckSavepoint(s *journal.Snapshot) error {
	discard := render.Discard()
	if err := checkValue(discard, s.Schema.State.Type, s.State); err != nil {
		return corrupt("the snapshot at revision %d does not match its schema: %w", s.StateRevision(), err)
	}
	for _, b := range s.Backlog {
		if !b.Legacy && !b.Unreported && s.Catalog.Find(b.PatchedBy) == nil {
			return corrupt("the patches after revision %d are of a schema that is not recorded", b.Revision)
		}
		if err := checkBatch(discard, s.Catalog, b); err != nil {
			return err
		}
	}
	return nil
}

func checkValue(discard *bufio.Writer, t *schema.Type, data []byte) error {
	return render.Value{Type: render.Type{Shape: t}, Data: data}.Print(discard, render.Line)
}

// checkBatch passes over what was written under a schema that the catalog has forgotten.
func checkBatch(discard *bufio.Writer, catalog journal.Catalog, b *journal.Batch) error {
	writer, patcher := catalog.Find(b.Schema), catalog.Type(b.PatchedBy)
	for revision, call := range b.Updates {
		var params []render.Type
		if writer != nil && len(call.ID) > 0 {
			params = render.Params(writer.State.Update(string(call.ID)))
			if params == nil {
				return corrupt("revision %d calls %q, which its writer's schema lacks", revision, call.ID)
			}
		}
		if err := render.Args(discard, render.Line, params, call.Args); err != nil {
			return corrupt("revision %d, a call of %q, does not match its schema: %w", revision, call.ID, err)
		}
		if patcher == nil {
			continue
		}
		for op, err := range patch.Ops(patcher, call.Patch) {
			if err == nil && op.Kind != patch.Delete {
				err = checkValue(discard, op.Type, op.Value)
			}
			if err != nil {
				return corrupt("the patch of revision %d does not match its schema: %w", revision, err)
			}
		}
	}
	return nil
}
