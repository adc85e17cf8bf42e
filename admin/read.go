package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/invoke"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime"
)

func (s *session) get(ctx context.Context, operands []string) error {
	state, _, err := s.stateAt(ctx, s.at)
	if err != nil {
		return err
	}
	part, err := state.Select(optional(operands, 0))
	if err != nil {
		return err
	}
	defer s.printf("\n")
	return part.Print(s.out, s.style(render.Indented))
}

func (s *session) diff(ctx context.Context, operands []string) error {
	var states [2]render.Value
	for i, text := range append(operands, "now")[:2] {
		var m timeline.Moment
		err := m.Set(text)
		if err == nil {
			states[i], _, err = s.stateAt(ctx, m)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
	}
	s.printDiff(states[0], states[1])
	return nil
}

// printDiff prints what was there before what is, as diff -u does.
func (s *session) printDiff(from, to render.Value) {
	for d := range render.DiffAt(nil, &from, &to) {
		if s.json {
			s.printf(`{"path":%s`, render.JSONString(d.Path.String()))
		}
		s.printSide("-", "old", d.Path.String(), d.Old)
		s.printSide("+", "new", d.Path.String(), d.New)
		if s.json {
			s.printf("}\n")
		}
	}
}

func (s *session) printSide(sign, key, path string, v *render.Value) {
	switch {
	case v == nil:
	case s.json:
		s.printf(`,%q:%s`, key, v.Text(render.Exact))
	default:
		s.printf("%s %s: %s\n", sign, path, v.Text(render.Line))
	}
}

func (s *session) log(ctx context.Context, _ []string) error {
	after, err := s.logStart(ctx)
	if err != nil {
		return err
	}
	for latest := s.Revision(); s.follow || after < latest; {
		err := s.printUpdates(ctx, &after, latest)
		oldest := s.Stats().OldestRevision
		switch {
		case s.follow && errors.Is(ctx.Err(), context.Canceled):
			return nil // that is how following ends
		case errors.Is(err, runtime.ErrCompacted) && oldest > after:
			cli.PrintGap(s.out, s.style(render.Line), after+1, oldest)
			after = oldest
		case err != nil:
			return err
		}
	}
	return nil
}

// logStart returns the revision after which the log command begins.
func (s *session) logStart(ctx context.Context) (uint64, error) {
	if !s.since.Given {
		return s.Stats().OldestRevision, nil
	}
	after, err := s.revisionAt(ctx, s.since)
	if errors.Is(err, runtime.ErrCompacted) {
		return 0, nil // it may be anywhere in the gap that will be shown
	}
	return after, err
}

// printUpdates goes through the latest revision or, with -f, until there is an error.
func (s *session) printUpdates(ctx context.Context, after *uint64, latest uint64) error {
	for c, err := range s.History(ctx, *after) {
		if err != nil {
			return err
		}
		entry := cli.Entry{Revision: c.Revision, Time: c.Time, Actor: c.Actor, Update: c.Update, Params: invoke.Types(s.Updates[c.Update]), Args: c.Args}
		if err := entry.Print(s.out, s.style(render.Line)); err != nil {
			return err
		}
		if *after = c.Revision; *after < latest {
			continue
		}
		if err := s.out.Flush(); err != nil || !s.follow {
			return err
		}
	}
	return nil
}
