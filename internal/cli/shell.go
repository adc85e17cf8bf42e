// Package cli is the command line that syncctl and package admin share: the table of
// commands with its parsing and help, and the commands that only read a state's log.
// Each of the two adds its own commands to those.
package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

// A Shell is one run of one command.
type Shell struct {
	Out *bufio.Writer
	// Note tells the operator something that is no part of the output.
	Note func(text string)

	// Named says that commands take the state's name as their first operand.
	Named bool
	// WithLog calls fn on a state's log. The name is empty unless Named is set.
	WithLog func(ctx context.Context, name string, fn func(*timeline.Log) error) error
	// JSONStyle is how -json prints values.
	JSONStyle render.Style

	// These are set by the flags that several commands have.
	JSON, Yes bool
	At        timeline.Moment

	follow, changes bool
	since           timeline.Moment
}

// JSONFlag returns -json.
func (s *Shell) JSONFlag() Flag { return Bool(&s.JSON, "json", "print JSON, one value a line") }

// YesFlag returns -y.
func (s *Shell) YesFlag() Flag { return Bool(&s.Yes, "y", "do not ask") }

// AtFlag returns -at.
func (s *Shell) AtFlag() Flag { return Var(&s.At, "at", "take the state as it was at this `MOMENT`") }

// Commands returns the commands that read a state.
func (s *Shell) Commands() []Command {
	since := Var(&s.since, "since", "start after this `MOMENT`")
	return []Command{
		s.OnLog(s.get, Command{
			Name: "get", Operands: "[PATH]", Flags: []Flag{s.AtFlag(), s.JSONFlag()},
			Summary: "print the state, or a part of it",
		}),
		s.OnLog(s.diff, Command{
			Name: "diff", Operands: "FROM [TO] [PATH]", Flags: []Flag{s.JSONFlag()},
			Summary: "print what changed between two moments",
			Details: "FROM and TO are each a MOMENT, and TO defaults to now.",
		}),
		s.OnLog(s.log, Command{
			Name: "log", Operands: "[PATH]",
			Flags: []Flag{
				Bool(&s.changes, "changes", "print what each call changed"),
				Bool(&s.follow, "f", "go on printing calls as they commit"), s.JSONFlag(), since,
			},
			Summary: "print the calls that the log has kept, or those that changed a part",
			Details: "Each line has a call's revision, its writer's time, its arguments and its actor.",
		}),
		s.OnLog(s.blame, Command{
			Name: "blame", Operands: "PATH", Flags: []Flag{s.JSONFlag(), since},
			Summary: "print who changed a part, when, and from what to what",
		}),
	}
}

// OnLog makes a command of a function that works on a state's log.
func (s *Shell) OnLog(run func(ctx context.Context, l *timeline.Log, operands []string) error, cmd Command) Command {
	if s.Named {
		cmd.Operands = strings.TrimSpace("NAME " + cmd.Operands)
	}
	cmd.Run = func(ctx context.Context, operands []string) error {
		name := ""
		if s.Named {
			name, operands = operands[0], operands[1:]
		}
		return s.WithLog(ctx, name, func(l *timeline.Log) error { return run(ctx, l, operands) })
	}
	return cmd
}

// Printf leaves any error for the next flush to report.
func (s *Shell) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s.Out, format, args...) }

// write is Printf for texts that need no formatting.
func (s *Shell) write(texts ...string) {
	for _, text := range texts {
		_, _ = s.Out.WriteString(text)
	}
}

// Style returns the style for -json, or else the given one.
func (s *Shell) Style(text render.Style) render.Style {
	if s.JSON {
		return s.JSONStyle
	}
	return text
}
