// Package ctl is the syncctl command, apart from its contact with the process.
//
// Only import, fail and rm change a state, and compact appends a request. Everything
// else finds a log without creating it and never appends.
package ctl

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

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
	s := &session{Env: env, out: bufio.NewWriter(env.Stdout)}
	cmd, args, err := s.parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		s.help(cmd)
		return s.exit(s.out.Flush())
	case err != nil:
		s.warn(err)
		fmt.Fprintln(s.Stderr, usageHint(cmd))
		return exitUsage
	}

	if s.store, err = s.OpenStore(ctx, s.url); err != nil {
		return s.exit(err)
	}
	defer s.store.Close()
	err = cmd.run(s, ctx, args)
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	return s.exit(err)
}

// A session is one run of one command.
type session struct {
	Env
	options
	out   *bufio.Writer
	store segment.Store
}

// printf leaves any error for the next flush to report.
func (s *session) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

// warn is the one way for an error, which may quote stored text, to be printed.
func (s *session) warn(err error) {
	fmt.Fprintln(s.Stderr, "syncctl:", render.Printable(err.Error()))
}

func (s *session) exit(err error) int {
	if err == nil {
		return exitOK
	}
	s.warn(err)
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
