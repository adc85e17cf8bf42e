package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime"
)

// A view is the state as an operator has seen it, and the part that they want to change.
type view struct {
	data  []byte
	state *timeline.State
	path  render.Path
}

// show takes the path from the first operand, if there is one.
func (s *session) show(ctx context.Context, operands []string) (v view, err error) {
	v.path, err = render.ParsePath(cli.Optional(operands, 0))
	if err != nil {
		return v, err
	}
	if len(operands) > 0 && len(v.path) == 0 { // as when a script's variable is not set
		return v, errors.New("the path is empty; to change the whole state, use edit or restore without a path")
	}
	data, revision, err := s.current(ctx)
	if err != nil {
		return v, err
	}
	v.data = data
	v.state, err = s.program.Parse(data, revision)
	return v, err
}

// followMoves notes what others move in a view's state while the operator thinks.
func (s *session) followMoves(ctx context.Context, shown view) (*timeline.Moves, error) {
	state, err := s.program.Parse(shown.data, shown.state.Revision)
	if err != nil {
		return nil, err
	}
	return timeline.FollowMoves(ctx, s.Log(), state), nil
}

func (s *session) set(ctx context.Context, operands []string) error {
	shown, err := s.show(ctx, operands)
	if err != nil {
		return err
	}
	// An interface on the path may hold another case by the time that the value is stored.
	return s.force(ctx, shown.path, func(now *timeline.State) ([]byte, error) {
		t, err := now.TypeAt(shown.path)
		if err != nil {
			return nil, err
		}
		value, err := render.ParseWord(t, operands[1])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shown.path, err)
		}
		return value.Data, nil
	})
}

func (s *session) restore(ctx context.Context, l *timeline.Log, operands []string) error {
	if !s.At.Given {
		return errors.New("restore needs -at, with " + timeline.MomentHelp)
	}
	shown, err := s.show(ctx, operands)
	if err != nil {
		return err
	}
	then, err := l.At(ctx, s.At)
	if err != nil {
		return err
	}
	if then.Version != s.Schema.Version {
		return fmt.Errorf("%w: at revision %d it was at version %d, and this binary is at %d; 'get -at' shows the old values",
			runtime.ErrIncompatible, then.Revision, then.Version, s.Schema.Version)
	}
	part, err := then.Get(shown.path)
	if errors.Is(err, timeline.ErrAbsent) {
		// Restoring removes the part. If it is not there now either, the path is likely mistyped.
		_, err = shown.state.Get(shown.path)
	}
	if err != nil {
		return err
	}

	if err := s.seesAll(ctx, l, then, shown.path); err != nil {
		return err
	}

	if s.Yes {
		return s.force(ctx, shown.path, func(now *timeline.State) ([]byte, error) {
			return part.Data, sameType(now, shown.path, part)
		})
	}
	moves, err := s.followMoves(ctx, shown)
	if err != nil {
		return err
	}
	defer moves.Stop()
	err = s.propose(ctx, shown, moves, part.Data, fmt.Sprintf("Restore revision %d?", then.Revision))
	if errors.Is(err, errMoved) {
		return fmt.Errorf("%w; give a path to restore less, or -y to restore whatever has moved", err)
	}
	return err
}

// seesAll refuses a restore that would have to write a field which this binary lacks.
func (s *session) seesAll(ctx context.Context, l *timeline.Log, then *timeline.State, path render.Path) error {
	if !l.ExceedsProgram() {
		return nil
	}
	now, err := l.At(ctx, timeline.Moment{})
	if err != nil {
		return err
	}
	unseen, found, err := timeline.Unseen(now, then, path, s.Normalize)
	if found {
		return fmt.Errorf("%w: restoring %s would write a field that this binary lacks; use a newer one", runtime.ErrNewerSchema, unseen)
	}
	return err
}

// sameType refuses to put a part under an interface that now holds another case.
func sameType(now *timeline.State, path render.Path, part render.Value) error {
	if part.Data == nil {
		return nil
	}
	t, err := now.TypeAt(path)
	if err == nil && t.Go != part.Go {
		return fmt.Errorf("%s was a %s, and is now a %s; restore what holds it", path, part.Type, t)
	}
	return err
}

// with returns a state with one part replaced, or removed if that is nil. The result is
// what the program's own types make of it, so that what is shown is what is stored.
func (s *session) with(state *timeline.State, path render.Path, part []byte) ([]byte, error) {
	if err := state.Put(path, part); err != nil {
		return nil, err
	}
	whole, err := state.Get(nil)
	if err != nil {
		return nil, err
	}
	return s.Normalize(whole.Data)
}

// force replaces a part of the state, whatever it is by then, and prints what that has changed.
func (s *session) force(ctx context.Context, path render.Path, part func(now *timeline.State) ([]byte, error)) error {
	var from, to []byte
	err := s.save(ctx, func(current []byte) ([]byte, error) {
		now, err := s.program.Parse(current, 0)
		if err != nil {
			return nil, err
		}
		data, err := part(now)
		if err != nil {
			return nil, err
		}
		from = current
		to, err = s.with(now, path, data)
		return to, err
	})
	if err == nil {
		s.PrintDiff(render.Diff(s.Value(from), s.Value(to)))
	}
	return s.report(err)
}

// propose shows the replacement of a part and asks. It then makes those changes, and leaves
// the rest of the state as it is by then.
func (s *session) propose(ctx context.Context, shown view, moves *timeline.Moves, part []byte, question string) error {
	data, err := s.with(shown.state, shown.path, part)
	if err != nil {
		return err
	}
	if bytes.Equal(data, shown.data) {
		return s.report(errNoChange)
	}
	from, to := s.Value(shown.data), s.Value(data)
	s.PrintDiff(render.Diff(from, to))
	if err := s.Out.Flush(); err != nil {
		return err
	}
	if !s.Yes && !cli.Confirm(ctx, s.stdin, s.stdout, question) {
		return errors.New("nothing was changed; answer y, or pass -y")
	}
	known := true
	m := merger{stays: func(path render.Path) (stays bool) {
		stays, known = moves.Stays(ctx, path, s.Revision())
		return stays
	}}
	err = s.save(ctx, func(current []byte) ([]byte, error) {
		merged, err := m.merge(nil, &from, &to, new(s.Value(current)))
		if err != nil {
			return nil, err
		}
		return merged.Data, nil
	})
	if errors.Is(err, errMoved) && !known {
		return fmt.Errorf("%w; it may only have changed within, but the calls that would tell could not be read in time ('syncctl retain' keeps them)", err)
	}
	return s.report(err)
}

var errNoChange = errors.New("no change")

// save logs what next makes of the current state, unless that is the same.
func (s *session) save(ctx context.Context, next func(current []byte) ([]byte, error)) error {
	return s.Replace(ctx, func(current []byte) ([]byte, error) {
		data, err := next(current)
		if err == nil && bytes.Equal(data, current) {
			return nil, errNoChange
		}
		return data, err
	})
}

// report prints how a save has ended, or returns its failure.
func (s *session) report(err error) error {
	switch {
	case err == nil:
		s.Printf("saved\n")
	case errors.Is(err, errNoChange):
		s.Printf("no change\n")
	default:
		return err
	}
	return nil
}
