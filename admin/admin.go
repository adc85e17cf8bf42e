// Package admin gives any program an operator's command line for its shared state:
//
//	if len(os.Args) > 1 && os.Args[1] == "admin" {
//		return admin.Run(ctx, ledger, os.Args[2:], os.Stdin, os.Stdout)
//	}
//
// It has syncctl's commands for reading a state, and shows values as their Go types
// spell them. It can also call the state's methods, and change its value.
//
// The commands are:
//
//	get [-at MOMENT] [-json] [PATH]     print the state, or a part of it
//	diff [-json] FROM [TO] [PATH]       print what changed between two moments
//	log [-changes] [-f] [-json] [-since MOMENT] [PATH]
//	                                    print the calls that the log has kept
//	blame [-json] [-since MOMENT] PATH  print who changed a part
//	methods [-json]                     list the mutators and reads
//	call [-json] METHOD [VALUE...]      run one, and print its results
//	set PATH VALUE                      change a part
//	edit [-y] [PATH]                    change the state, or a part, in $EDITOR
//	restore -at MOMENT [-y] [PATH]      bring back an earlier value, as a new revision
//	compact                             write a snapshot
//	stats [-json]                       print the handle's figures
//
// A moment is a revision, a time, a time ago such as -10m, or now. A path looks
// like Jobs[3].Owner. docs/syncctl.md has the details.
package admin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/invoke"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime"
)

// Run runs one command on the state behind h. args starts with the command's name;
// without one, or with "help", Run lists the commands. Questions go to stdout, and
// their answers come from stdin.
//
// Writes are logged under the name of the user who runs the process. Neither the
// output nor the error holds anything unprintable, so stored text cannot drive the
// terminal. The error wraps that of a mutator or of the runtime.
func Run(ctx context.Context, h runtime.Handle, args []string, stdin io.Reader, stdout io.Writer) error {
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	s := newSession(h, stdin, stdout)
	err := s.run(ctx, args)
	if err := cmp.Or(err, s.Out.Flush()); err != nil {
		return printable{err}
	}
	return nil
}

// A printable is an error that may quote stored text.
type printable struct{ error }

func (e printable) Error() string { return render.Printable(e.error.Error()) }
func (e printable) Unwrap() error { return e.error }

// A session is one run of one command.
type session struct {
	*invoke.Target
	cli.Shell
	program timeline.Program
	stdin   io.Reader
	stdout  io.Writer // what Out writes to
}

func newSession(h runtime.Handle, stdin io.Reader, stdout io.Writer) *session {
	s := &session{Target: invoke.Of(h), stdin: stdin, stdout: stdout}
	s.Shell = cli.Shell{Out: bufio.NewWriter(stdout), Note: s.note, WithLog: s.withLog, JSONStyle: render.Exact}
	s.program = timeline.Program{Schema: s.Schema, State: s.State, Current: s.current, StateAt: s.EncodedAt, Params: s.params}
	return s
}

func (s *session) params(writer *journal.Schema, id string) []render.Type {
	if agrees, _ := s.Logged.Agrees(writer, id); !agrees {
		return nil
	}
	return invoke.Types(s.Updates[id])
}

func (s *session) run(ctx context.Context, args []string) error {
	table := s.table()
	cmd, operands, err := table.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp), errors.Is(err, cli.ErrNoCommand):
		table.PrintHelp(s.Out, cmd)
		return nil
	case err != nil && cmd != nil:
		return fmt.Errorf("%w; usage: %s", err, table.Usage(cmd))
	case err != nil:
		return err
	}
	return cmd.Run(runtime.WithActor(ctx, userName()), operands)
}

// note prints a comment, unless the output is for a program to read.
func (s *session) note(text string) {
	if !s.JSON {
		s.Printf("# %s\n", render.Printable(text))
		_ = s.Out.Flush() // The last flush reports a failure.
	}
}

func (s *session) withLog(ctx context.Context, _ string, fn func(*timeline.Log) error) error {
	l, err := timeline.Open(ctx, s.Log())
	if err != nil {
		return err
	}
	l.Program = s.program
	return fn(l)
}

// current returns the state once the handle has caught up.
func (s *session) current(ctx context.Context) (state []byte, revision uint64, err error) {
	if err := s.Refresh(ctx); err != nil {
		return nil, 0, err
	}
	return s.Current(ctx)
}

// userName looks behind sudo, since "root" would tell nothing.
func userName() string {
	if name := os.Getenv("SUDO_USER"); name != "" && os.Getuid() == 0 {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}
