package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	goruntime "runtime"
	"strings"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

var (
	errFormat = errors.New("the state's log is in format 1, which cannot hold a rewrite; " +
		"once no first-release binary uses it, mark the state //syncgen:state format=2")
	errMoved = errors.New("the state has moved meanwhile, so nothing was changed")
)

func (s *session) restore(ctx context.Context, _ []string) error {
	switch {
	case !s.at.Given:
		return errors.New("restore needs -at, with " + timeline.MomentHelp)
	case !s.keepsHistory():
		return errFormat
	}
	then, revision, err := s.stateAt(ctx, s.at)
	if err != nil {
		return err
	}
	now, _, err := s.stateAt(ctx, timeline.Moment{})
	if err != nil {
		return err
	}
	return s.rewrite(ctx, now, then, fmt.Sprintf("Restore revision %d?", revision))
}

func (s *session) edit(ctx context.Context, operands []string) error {
	if !s.keepsHistory() {
		return errFormat
	}
	state, _, err := s.stateAt(ctx, timeline.Moment{})
	if err != nil {
		return err
	}
	part, err := state.Select(optional(operands, 0))
	if err != nil {
		return err
	}
	original := []byte(part.Text(render.ExactIndented) + "\n")
	path, err := writeTemp(original)
	if err != nil {
		return err
	}

	err = s.runEditor(ctx, path)
	text, readErr := os.ReadFile(path)
	if err = cmp.Or(err, readErr); err == nil {
		err = s.applyEdit(ctx, state, part, string(text))
	}
	if err != nil && readErr == nil && !bytes.Equal(text, original) {
		return fmt.Errorf("%w; your text is kept in %s", err, path)
	}
	_ = os.Remove(path) // it is in a folder for such files
	return err
}

func (s *session) applyEdit(ctx context.Context, state, part render.Value, text string) error {
	parsed, err := render.Parse(part.Type, text)
	if err != nil {
		return err
	}
	// What is shown must be what the program's own types make of the text.
	data, err := s.Normalize(state.Replace(part, parsed.Data).Data)
	if err != nil {
		return err
	}
	return s.rewrite(ctx, state, s.Value(data), "Save these changes?")
}

// rewrite shows a change, asks, and makes it unless the state is no longer from.
func (s *session) rewrite(ctx context.Context, from, to render.Value, question string) error {
	if bytes.Equal(from.Data, to.Data) {
		s.printf("no change\n")
		return nil
	}
	s.printDiff(from, to)
	if err := s.out.Flush(); err != nil {
		return err
	}
	if !s.yes && !cli.Confirm(ctx, s.stdin, s.stdout, question) {
		return errors.New("nothing was changed; answer y, or pass -y")
	}
	err := s.Replace(ctx, func(current []byte) ([]byte, error) {
		if !bytes.Equal(current, from.Data) {
			return nil, errMoved
		}
		return to.Data, nil
	})
	if err == nil {
		s.printf("saved\n")
	}
	return err
}

// writeTemp makes a file that only its owner can read.
func writeTemp(data []byte) (path string, err error) {
	f, err := os.CreateTemp("", "state-*.json")
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name()) // err says more
	}
	return f.Name(), err
}

// runEditor takes $EDITOR for a shell's command, as git does.
func (s *session) runEditor(ctx context.Context, path string) error {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")))
	if editor == "" {
		return errors.New("set $EDITOR to the editor that you want")
	}
	argv := []string{"sh", "-c", editor + ` "$1"`, "sh", path}
	if goruntime.GOOS == "windows" {
		argv = append(strings.Fields(editor), path)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	// Any other reader would be drained into a pipe, with the answer that is still to come.
	if terminal, ok := s.stdin.(*os.File); ok {
		cmd.Stdin = terminal
	}
	cmd.Stdout, cmd.Stderr = s.stdout, s.stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor failed, so nothing was changed: %w", err)
	}
	return nil
}
