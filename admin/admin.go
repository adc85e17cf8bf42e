// Package admin gives any program an operator's command line for its shared state:
//
//	if len(os.Args) > 1 && os.Args[1] == "admin" {
//		return admin.Run(ctx, ledger, os.Args[2:], os.Stdin, os.Stdout)
//	}
//
// Unlike syncctl, it runs inside the program. It can therefore show the current
// state, call its methods, and print and read values as their types spell them.
//
// The commands are:
//
//	get [-at MOMENT] [-json] [PATH]   print the state, or a part of it
//	methods [-json]                   list the mutators and reads
//	call [-json] METHOD [ARG...]      run one, and print its results
//	log [-f] [-json] [-since MOMENT]  print the updates that the log has kept
//	diff [-json] FROM [TO]            print what changed between two moments
//	edit [-y] [PATH]                  change the state, or a part, in $EDITOR
//	restore -at MOMENT [-y]           bring back an earlier state, as a new revision
//	compact                           write a snapshot
//	stats [-json]                     print the handle's figures
//
// A moment is a revision, a time, a time ago such as -10m, or now. A path looks
// like Jobs[3].Owner. docs/admin.md has the details.
package admin

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"

	"github.com/syncgen/syncgen/internal/invoke"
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
	s := &session{Target: invoke.Of(h), stdin: stdin, stdout: stdout, out: bufio.NewWriter(stdout)}
	if err := errors.Join(s.run(ctx, args), s.out.Flush()); err != nil {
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
	options
	stdin  io.Reader
	stdout io.Writer
	out    *bufio.Writer // around stdout
}

func (s *session) run(ctx context.Context, args []string) error {
	cmd, operands, err := s.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		s.help(cmd)
		return nil
	}
	if err != nil {
		return err
	}
	if cmd.needsLog {
		if err := s.Refresh(ctx); err != nil {
			return err
		}
	}
	if s.keepsHistory() {
		ctx = runtime.WithActor(ctx, userName())
	}
	return cmd.run(s, ctx, operands)
}

// keepsHistory reports whether the log's format has actors and rewrites.
func (s *session) keepsHistory() bool { return s.Stats().Format >= 2 }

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

// printf leaves any error for the next flush to report.
func (s *session) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

// style returns the style for -json, or else the given one.
func (s *session) style(text render.Style) render.Style {
	if s.json {
		return render.Exact
	}
	return text
}

// stateAt returns the state at a moment, by default now, and its revision.
func (s *session) stateAt(ctx context.Context, m timeline.Moment) (state render.Value, revision uint64, err error) {
	var data []byte
	if !m.Given || m.Now {
		data, revision, err = s.Current(ctx)
	} else if revision, err = s.revisionAt(ctx, m); err == nil {
		data, err = s.EncodedAt(ctx, revision)
	}
	return s.Value(data), revision, err
}

func (s *session) revisionAt(ctx context.Context, m timeline.Moment) (uint64, error) {
	switch latest := s.Revision(); {
	case m.Now:
		return latest, nil
	case !m.Time.IsZero():
		return s.RevisionAt(ctx, m.Time)
	case m.Revision > latest:
		return 0, fmt.Errorf("there is no revision %d; the latest is %d", m.Revision, latest)
	}
	return m.Revision, nil
}
