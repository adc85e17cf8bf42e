package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

func TestTwoProcesses(t *testing.T) {
	dir := t.TempDir()
	a, b := proctest.Start(t, "-store", dir), proctest.Start(t, "-store", dir)
	for i, step := range []struct {
		p            *proctest.Process
		line, answer string
	}{
		{a, "GET_ALL", "(empty)"},
		{b, "GET_ALL", "(empty)"},
		{a, "PUT p1, v1", "ok"},
		{a, "GET p1", "v1"},
		{b, "GET p1", "(not set)"},
		{b, "REFRESH", "ok"},
		{b, "GET p1", "v1"},
		{b, "REPLACE p1, newVal, v1", "ok"},
		{a, "REPLACE p1, anotherVal, v1", "refused: p1 is not v1"},
		{a, "GET p1", "newVal"},

		// b is stale each time, and acts on the true state.
		{a, "PUT p2, v2", "ok"},
		{b, "REMOVE p2", "ok (was v2)"},
		{a, "PUT p3, v3", "ok"},
		{b, "REPLACE p3, v4", "ok (was v3)"},
		{a, "PUT p4, v4", "ok"},
		{b, "CLEAR", "ok (3 removed)"},
		{a, "REMOVE p4", "refused: p4 is not set"},
		{a, "GET_ALL", "(empty)"},
	} {
		fmt.Fprintln(step.p.Input, step.line)
		if got := step.p.Line(); got != step.answer {
			t.Fatalf("step %d, %s: got %q, want %q", i, step.line, got, step.answer)
		}
	}
}

func runScript(t *testing.T, script string) (string, error) {
	return runScriptIn(t, t.TempDir(), script)
}

func runScriptIn(t *testing.T, store, script string) (string, error) {
	cmd := proctest.Command(t, "-store", store, "-name", "a/b")
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestScripts(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	for name, c := range map[string]struct{ script, want string }{
		"from Windows":   {"\ufeffput b, 2\r\n\r\n  Put\ta ,  1  \r\nget_all", "ok\nok\na = 1\nb = 2\n"},
		"quotes":         {`PUT "a,b", ' x, "y" '` + "\nPUT e, \"\"\nPUT q, \"1\"\"2\"\nPUT i, it's\nGET_ALL\n", "ok\nok\nok\nok\na,b = \" x, \\\"y\\\" \"\ne = \"\"\ni = it's\nq = 1\"2\n"},
		"conditions":     {"PUT_IF_ABSENT k, 1\nPUT_IF_ABSENT k, 2\nREMOVE k, 2\nREPLACE j, 1\nREMOVE k, 1\n", "ok\nrefused: k is already 1\nrefused: k is not 2\nrefused: j is not set\nok\n"},
		"comments":       {"# it's a note, \"\n  #PUT k, v\nPUT k, #1\nGET k\n", "ok\n#1\n"},
		"quit":           {"quit\nPUT k, v\n", ""},
		"long line":      {"PUT k, " + long + "\nGET k\n", "ok\n" + long + "\n"},
		"escapes hidden": {"PUT k, \x1b[2J\nGET k\n", "ok\n\"\\x1b[2J\"\n"},
	} {
		if got, err := runScript(t, c.script); err != nil || got != c.want {
			t.Errorf("%s: got %.200q, %v; want %.200q", name, got, err, c.want)
		}
	}
}

func TestAMalformedLineEndsTheScript(t *testing.T) {
	store := t.TempDir()
	if out, err := runScriptIn(t, store, "PUT k, v\n"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, line := range []string{
		"REMOVE k,", "REMOVE k, ", "REMOVE", "REMOVE k, v, w", "REMOVE ,v", "REPLACE k, w,", "REPLACE k", "PUT k", "PUT k w",
		"PUT k,", "PUT k, a, b", `PUT k, "open`, `PUT k, "a"b`, "CLEAR k", "CLEAR ,", "QUIT now", "DELETE k", "REPLACE k, “a, b”",
	} {
		out, err := runScriptIn(t, store, "GET_ALL\n\n"+line+"\nREMOVE k\n")
		if err == nil || !strings.HasPrefix(out, "k = v\nsharedconfig: line 3: ") || !strings.Contains(out, "usage") {
			t.Errorf("%s: got %q, %v; want a failure with the line's number and the usage", line, out, err)
		}
	}
	if out, err := runScriptIn(t, store, "GET_ALL\n"); err != nil || out != "k = v\n" {
		t.Errorf("the map is left as %q, %v", out, err)
	}
}

// A script that saves the map and then clears it must stop if the saving fails.
func TestALostAnswerEndsTheScript(t *testing.T) {
	store := t.TempDir()
	unwritable, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer unwritable.Close()
	cmd := proctest.Command(t, "-store", store, "-name", "a/b")
	cmd.Stdin, cmd.Stdout = strings.NewReader("PUT k, v\nGET_ALL\nCLEAR\n"), unwritable
	if cmd.Run() == nil {
		t.Error("the script has succeeded")
	}
	if out, err := runScriptIn(t, store, "GET_ALL\n"); err != nil || out != "k = v\n" {
		t.Errorf("the map is left as %q, %v", out, err)
	}
}

func TestUnreadableScriptsAreNamed(t *testing.T) {
	for script, want := range map[string]string{"\xff\xfeG\x00E\x00T\x00": "UTF-16", "PUT a, caf\xe9\n": "Latin-1", "# note\rPUT a, 1\r": "carriage return"} {
		if out, err := runScript(t, script); err == nil || !strings.Contains(out, want) {
			t.Errorf("%q: got %q, %v; want a failure that names %s", script, out, err, want)
		}
	}
}
