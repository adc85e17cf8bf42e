package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// get fails if the value that it has printed is not the current one, so that no script takes it for that.
func (s *Shell) get(ctx context.Context, l *timeline.Log, operands []string) error {
	path, err := render.ParsePath(Optional(operands, 0))
	if err != nil {
		return err
	}
	state, err := l.At(ctx, s.At)
	if err != nil {
		return err
	}
	part, err := state.Get(path)
	if err == nil {
		err = s.PrintValue(part)
		s.Printf("\n")
	}
	if state.Behind == nil {
		return err
	}
	if err != nil {
		s.Note(err.Error())
	}
	return fmt.Errorf("that is as of revision %d, not now: %w", state.Revision, state.Behind)
}

// PrintValue prints a value from a log, with no line break after it.
func (s *Shell) PrintValue(v render.Value) error {
	if err := v.Print(s.Out, s.Style(render.Indented)); err != nil {
		return fmt.Errorf("%w: the state does not match its schema: %w", segment.ErrCorrupt, err)
	}
	return nil
}

func (s *Shell) diff(ctx context.Context, l *timeline.Log, operands []string) error {
	var moments [2]timeline.Moment
	if err := moments[0].Set(operands[0]); err != nil {
		return fmt.Errorf("%s: %w", operands[0], err)
	}
	rest := operands[1:]
	// A second operand alone is the path unless it looks like a moment.
	if len(rest) == 2 || len(rest) == 1 && timeline.LooksLikeMoment(rest[0]) {
		if err := moments[1].Set(rest[0]); err != nil {
			return fmt.Errorf("%s: %w", rest[0], err)
		}
		rest = rest[1:]
	}
	path, err := render.ParsePath(Optional(rest, 0))
	if err != nil {
		return err
	}
	var states [2]*timeline.State
	for i, m := range moments {
		states[i], err = l.At(ctx, m)
		if err == nil {
			err = states[i].Behind
		}
		if err != nil {
			return err
		}
	}
	differences, err := timeline.Diff(states[0], states[1], path)
	if err == nil {
		s.PrintDiff(differences)
	}
	return err
}

// PrintDiff prints what was there before what is, as diff -u does.
func (s *Shell) PrintDiff(differences iter.Seq[render.Difference]) {
	for d := range differences {
		if s.JSON {
			s.Printf("%s\n", s.differenceJSON(d))
			continue
		}
		if d.Old != nil {
			s.Printf("- %s: %s\n", d.Path, d.Old.Text(render.Line))
		}
		if d.New != nil {
			s.Printf("+ %s: %s\n", d.Path, d.New.Text(render.Line))
		}
	}
}

func (s *Shell) differenceJSON(d render.Difference) string {
	text := `{"path":` + render.JSONString(d.Path.String())
	if d.Old != nil {
		text += `,"old":` + d.Old.Text(s.JSONStyle)
	}
	if d.New != nil {
		text += `,"new":` + d.New.Text(s.JSONStyle)
	}
	return text + "}"
}
