// Package ctl is the syncctl command, apart from its contact with the process.
//
// Only import, retain, fail and rm change a state, and compact appends a request.
// Everything else finds a log without creating it and never appends.
package ctl

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An Env is the world that a command runs in.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StdoutIsTerminal keeps savepoints off the screen, and StderrIsTerminal
	// puts progress and hints on it.
	StdoutIsTerminal, StderrIsTerminal bool

	// StoreURL stands in for a missing -store flag.
	StoreURL  string
	OpenStore func(ctx context.Context, url string) (segment.Store, error)
}

// StoreVariable is the environment variable from which [Env.StoreURL] comes.
const StoreVariable = "SYNCCTL_STORE"

// The exit codes.
const (
	exitOK = iota
	exitFailure
	exitUsage
	exitNotFound
	exitCorrupt
)

// Run runs a command line, less the program's name, and returns the exit code.
func Run(ctx context.Context, env Env, args []string) int {
	s := newSession(env)
	table := s.table()
	cmd, operands, err := table.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		s.help(table, cmd)
		return s.exit(s.Out.Flush())
	case err != nil:
		return s.misuse(table, cmd, err)
	case slices.Contains(operands, ""):
		return s.misuse(table, cmd, errors.New("an argument is empty"))
	case s.url == "":
		return s.misuse(table, cmd, errors.New("no store given: use -store URL, or set "+StoreVariable))
	}

	s.store, err = s.OpenStore(ctx, s.url)
	if err != nil {
		return s.exit(err)
	}
	defer s.store.Close()
	err = cmd.Run(ctx, operands)
	return s.exit(cmp.Or(err, s.Out.Flush()))
}

// A session is one run of one command.
type session struct {
	Env
	cli.Shell
	options
	store segment.Store
}

func newSession(env Env) *session {
	s := &session{Env: env, options: options{url: env.StoreURL}}
	s.Shell = cli.Shell{
		Out: bufio.NewWriter(env.Stdout), Note: s.note,
		Named: true, WithLog: s.withLog, JSONStyle: render.JSON,
	}
	return s
}

// note is the one way for a message, which may quote stored text, to be printed.
func (s *session) note(text string) {
	_ = s.Out.Flush() // That keeps the two streams in order, and the last flush reports a failure.
	fmt.Fprintln(s.Stderr, "syncctl:", render.Printable(text))
}

func (s *session) help(table *cli.Table, cmd *cli.Command) {
	if cmd != nil {
		table.PrintHelp(s.Out, cmd)
		return
	}
	s.Printf("syncctl inspects, saves, restores and deletes the states that syncgen shares.\n\n")
	s.Printf("Usage: %s COMMAND [FLAGS] [ARGUMENTS]\n\n", table.Program)
	table.PrintHelp(s.Out, nil)
	s.Printf("The store is a folder, or a file://, postgres://, mysql://, nats:// or etcd:// URL.\n")
	s.Printf("It defaults to $%s. Run 'syncctl COMMAND -h' for more on a command.\n\n", StoreVariable)
	s.Printf("Exit codes: %d done, %d failed, %d wrong usage, %d no such state, %d damaged data.\n",
		exitOK, exitFailure, exitUsage, exitNotFound, exitCorrupt)
}

func (s *session) misuse(table *cli.Table, cmd *cli.Command, err error) int {
	s.note(err.Error())
	if cmd == nil {
		fmt.Fprintln(s.Stderr, "Run 'syncctl -h' for the commands. Those that change a value are the program's own (package admin).")
	} else {
		fmt.Fprintln(s.Stderr, "Usage:", table.Usage(cmd))
	}
	return exitUsage
}

func (s *session) exit(err error) int {
	if err == nil {
		return exitOK
	}
	s.note(err.Error())
	switch {
	case errors.Is(err, segment.ErrCorrupt):
		return exitCorrupt
	case errors.Is(err, segment.ErrNotFound), errors.Is(err, segment.ErrGone):
		return exitNotFound
	}
	return exitFailure
}

// about says which state an error, if there is one, concerns.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", render.Name(name), err)
}
