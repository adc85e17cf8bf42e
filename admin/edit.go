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

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

func (s *session) edit(ctx context.Context, operands []string) error {
	shown, err := s.show(ctx, operands)
	if err != nil {
		return err
	}
	part, err := shown.state.Get(shown.path)
	if err != nil {
		return err
	}
	moves, err := s.followMoves(ctx, shown)
	if err != nil {
		return err
	}
	defer moves.Stop()
	original := []byte(part.Text(render.ExactIndented) + "\n")
	file, err := writeTemp(original)
	if err != nil {
		return err
	}

	err = s.runEditor(ctx, file)
	text, readErr := os.ReadFile(file)
	err = cmp.Or(err, readErr)
	if err == nil {
		err = s.saveEdit(ctx, shown, moves, part.Type, string(text))
	}
	if err != nil && readErr == nil && !bytes.Equal(text, original) {
		return fmt.Errorf("%w; your text is kept in %s", err, file)
	}
	_ = os.Remove(file) // It is in a folder for such files.
	return err
}

func (s *session) saveEdit(ctx context.Context, shown view, moves *timeline.Moves, t render.Type, text string) error {
	parsed, err := render.Parse(t, text)
	if err != nil {
		return err
	}
	return s.propose(ctx, shown, moves, parsed.Data, "Save these changes?")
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
