package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

func (s *Shell) log(ctx context.Context, l *timeline.Log, operands []string) error {
	q, err := s.query(ctx, l, Optional(operands, 0), l.Start())
	if err == nil {
		_, err = s.printEntries(ctx, l, q)
	}
	return err
}

// blame is log -changes, and also says how far back it has looked.
func (s *Shell) blame(ctx context.Context, l *timeline.Log, operands []string) error {
	s.changes = true
	q, err := s.query(ctx, l, operands[0], min(l.Start(), l.Oldest()))
	if err != nil {
		return err
	}
	found, err := s.printEntries(ctx, l, q)
	if err != nil {
		return err
	}
	if !found {
		s.Note(fmt.Sprintf("no call after revision %d has changed %s", q.After, q.Path))
	}
	if !s.since.Given && q.After > 0 {
		s.Note(fmt.Sprintf("the log holds no calls up to revision %d; runtime.Retain or 'syncctl retain' keeps more", q.After))
	}
	return nil
}

// query returns what the flags select, starting after a revision unless -since says otherwise.
func (s *Shell) query(ctx context.Context, l *timeline.Log, path string, after uint64) (q timeline.Query, err error) {
	q = timeline.Query{After: after, Changes: s.changes, Follow: s.follow}
	q.Path, err = render.ParsePath(path)
	if err != nil || !s.since.Given {
		return q, err
	}
	q.After, err = l.Revision(ctx, s.since)
	if errors.Is(err, journal.ErrCompacted) {
		q.After, err = 0, nil // It may be anywhere in the gap that will be shown.
	}
	return q, err
}

// printEntries takes an interruption for the end of following, and so for success.
func (s *Shell) printEntries(ctx context.Context, l *timeline.Log, q timeline.Query) (found bool, err error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	q.Trouble = func(err error) { s.Note(err.Error() + "; still trying") }
	q.Idle = func() {
		if s.Out.Flush() != nil {
			stop()
		}
	}
	for e, err := range l.Entries(reading, q) {
		if q.Follow && errors.Is(reading.Err(), context.Canceled) {
			break
		}
		if err == nil {
			err = s.PrintEntry(e)
		}
		if err != nil {
			return found, err
		}
		found = true
	}
	return found, s.Out.Flush()
}
