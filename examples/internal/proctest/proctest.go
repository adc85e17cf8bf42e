// Package proctest runs an example program as real processes, by having its test
// binary stand in for it.
package proctest

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

const asProgram = "SYNCGEN_TEST_AS_PROGRAM"

// Main is a TestMain. In a process started by [Command] it runs main instead.
func Main(m *testing.M, main func()) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// Command prepares the program. It is killed when the test ends, or if it hangs.
func Command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// A Process is a running program that a test talks to.
type Process struct {
	*exec.Cmd
	Input  io.Writer
	t      *testing.T
	output *bufio.Scanner
}

// Start starts the program.
func Start(t *testing.T, args ...string) *Process {
	t.Helper()
	cmd := Command(t, args...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed by now
	return &Process{Cmd: cmd, Input: in, t: t, output: bufio.NewScanner(out)}
}

// Line returns the next line that the process prints.
func (p *Process) Line() string {
	p.t.Helper()
	if !p.output.Scan() {
		p.t.Fatal("the process has ended")
	}
	return p.output.Text()
}
