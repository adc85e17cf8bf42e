package servers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A node is a server's process. The process stops when its input is closed, so
// it cannot outlive the program that started it.
type node struct {
	addr  string
	dir   string
	argv  []string
	ready string // what its log says once it serves

	input  io.WriteCloser // nil while it is down
	exited chan struct{}
}

func (n *node) logFile() string { return filepath.Join(n.dir, "log") }

func (n *node) start(tb testing.TB) {
	tb.Helper()
	log, err := os.Create(n.logFile())
	must(tb, err)
	defer log.Close()

	cmd := exec.Command(n.argv[0], n.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.dir, log, log
	input, err := cmd.StdinPipe()
	must(tb, err)
	must(tb, cmd.Start())
	exited := make(chan struct{})
	n.input, n.exited = input, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // a crash is the only way that it ends
	}()
}

func (n *node) await(tb testing.TB) {
	tb.Helper()
	await(tb, n.addr, func() error {
		select {
		case <-n.exited:
			tb.Fatalf("the server on %s has exited", n.addr)
		default:
		}
		log, err := os.ReadFile(n.logFile())
		if err == nil && !bytes.Contains(log, []byte(n.ready)) {
			err = errors.New("not ready")
		}
		return err
	})
}

func (n *node) kill() {
	if n.input != nil {
		_ = n.input.Close() // fails only if the process is gone
		<-n.exited
		n.input = nil
	}
}

// finish stops the node, and shows the end of its log if the test has failed.
func (n *node) finish(tb testing.TB) {
	tb.Helper()
	n.kill()
	if log, err := os.ReadFile(n.logFile()); err == nil && tb.Failed() {
		tb.Logf("the log of %s ends:\n%s", n.addr, log[max(0, len(log)-1500):])
	}
}

func embeddedNode(tb testing.TB, engine, addr, config string) *node {
	tb.Helper()
	dir := tb.TempDir()
	must(tb, os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	return &node{addr: addr, dir: dir, argv: []string{Tool(tb, "embedded"), engine, "config"}, ready: "embedded: ready"}
}

var tools = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// Tool builds a program that go.mod lists as a tool, and returns its path in the
// build cache.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	tools.Lock()
	defer tools.Unlock()
	if tools.paths[name] == "" {
		cmd := exec.Command("go", "tool", "-n", name)
		cmd.Stderr = tb.Output()
		out, err := cmd.Output()
		must(tb, err)
		tools.paths[name] = strings.TrimSpace(string(out))
	}
	return tools.paths[name]
}

// missing skips a test that needs a program, or fails it if a variable says so.
func missing(tb testing.TB, what, debian, homebrew, variable string) {
	tb.Helper()
	message := fmt.Sprintf("%s is not installed: get it with `apt-get install %s` or `brew install %s`", what, debian, homebrew)
	if os.Getenv(variable) == "1" {
		tb.Fatal(message)
	}
	tb.Skip(message)
}

// untilEOF wraps a command so that it gets a signal when its input is closed.
func untilEOF(signal string, argv ...string) []string {
	script := `"$@" & read -r _; kill -` + signal + ` $!; wait`
	return append([]string{"sh", "-c", script, "sh"}, argv...)
}

func run(tb testing.TB, dir string, argv ...string) {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}
