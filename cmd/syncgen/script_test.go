package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/syncgen/syncgen/internal/test/scripttest"
)

// After a change to the output, run: go test ./cmd/syncgen -update
func TestScripts(t *testing.T) {
	params := scripttest.Params(t, "../../testdata/gen")
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){"edit": edit}
	testscript.Run(t, params)
}

// edit is the script command "edit FILE OLD NEW". OLD must occur exactly once.
func edit(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: edit FILE OLD NEW")
	}
	text := ts.ReadFile(args[0])
	if n := strings.Count(text, args[1]); n != 1 {
		ts.Fatalf("%s holds %q %d times", args[0], args[1], n)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o666))
}
