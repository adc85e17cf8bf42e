package integration

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

func program(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(servers.Tool(t, name), args...)
	cmd.Stderr = t.Output()
	return cmd
}

// startShell starts sharedconfig, and returns a function that gives it a
// command and checks the one line of its answer.
func startShell(t *testing.T, url string) func(command, want string) {
	t.Helper()
	cmd := program(t, "sharedconfig", "-store", url)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { must(t, errors.Join(in.Close(), cmd.Wait())) })
	answers := bufio.NewScanner(out)
	return func(command, want string) {
		t.Helper()
		_, err := fmt.Fprintln(in, command)
		if must(t, err); !answers.Scan() || answers.Text() != want {
			t.Fatalf("%s: got %q, want %q", command, answers.Text(), want)
		}
	}
}

func twoShells(t *testing.T, c *servers.Cluster) {
	url := c.URL(namespace())
	a, b := startShell(t, url), startShell(t, url)
	a("GET_ALL", "(empty)")
	b("GET_ALL", "(empty)")

	a("PUT p1, v1", "ok")
	a("GET p1", "v1")
	b("GET p1", "(not set)")
	b("REFRESH", "ok")
	b("GET p1", "v1")

	b("REPLACE p1, newVal, v1", "ok")
	a("REPLACE p1, anotherVal, v1", "refused: p1 is not v1")
	a("GET p1", "newVal")

	// A stale process acts on the true state.
	a("PUT p2, v2", "ok")
	b("REMOVE p2", "ok (was v2)")
	a("PUT p3, v3", "ok")
	b("REPLACE p3, v4", "ok (was v3)")
	a("PUT p5, v5", "ok")
	b("CLEAR", "ok (3 removed)")
	a("REFRESH", "ok")
	a("GET_ALL", "(empty)")
}

// importFromFile moves a state with a snapshot and later updates, which is too
// large for one record.
func importFromFile(t *testing.T, c *servers.Cluster) {
	folder, savepoint, url := t.TempDir(), filepath.Join(t.TempDir(), "savepoint"), c.URL(namespace())
	source := openMap(t, folder)
	for i := range 10 {
		_, _, err := source.Put(t.Context(), fmt.Sprint(i), strings.Repeat(fmt.Sprint(i), 500<<10))
		if must(t, err); i == 6 {
			must(t, source.Compact(t.Context()))
		}
	}
	want, err := summarize(t.Context(), source)
	must(t, err)

	must(t, program(t, "syncctl", "-store", folder, "export", mapName, savepoint).Run())
	must(t, program(t, "syncctl", "-store", url, "import", "-keep-revisions", mapName, savepoint).Run())
	must(t, program(t, "syncctl", "-store", url, "verify").Run())
	if got, err := summarize(t.Context(), openMap(t, url)); err != nil || got != want || want.Revision != 10 {
		t.Errorf("imported %+v, %v; want %+v at revision 10", got, err, want)
	}
}
