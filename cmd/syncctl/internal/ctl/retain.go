package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/timeline"
)

// retain is the only way to shorten a log's retention, since of the openers the longest wins.
func (s *session) retain(ctx context.Context, l *timeline.Log, args []string) error {
	retention, err := timeline.ParseDuration(args[0])
	if err != nil || retention < 0 {
		return fmt.Errorf("%q is not a duration such as 90m, 12h, 30d or 0", args[0])
	}
	if l.Image.Cursor.Format < journal.Format {
		return errLegacy
	}
	if err := appendRecord(ctx, l, journal.Record{Kind: journal.KindRetain, Retention: retention, Shorten: true}); err != nil {
		return err
	}
	was := l.Image.Cursor.Retention
	s.Printf("the retention was %v, and is now %v\n", was, retention)
	if retention < was {
		s.Printf("the next compaction drops what is older; a program that opens the state with a longer runtime.Retain raises it again\n")
	}
	return nil
}
