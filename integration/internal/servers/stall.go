package servers

import (
	_ "embed" // for the source of the library
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

//go:embed testdata/stall.c
var stallSource []byte

// stallable wraps the command of a SQL server that runs in dir, if config asks for that.
func stallable(tb testing.TB, config Config, dir string, argv ...string) []string {
	tb.Helper()
	if !config.Stallable {
		return argv
	}
	if _, err := exec.LookPath("cc"); err != nil || runtime.GOOS != "linux" {
		tb.Skip("stalling a server's disk needs Linux and a C compiler")
	}
	must(tb, os.WriteFile(filepath.Join(dir, "stall.c"), stallSource, 0o600))
	run(tb, dir, "cc", "-shared", "-fPIC", "-o", "stall.so", "stall.c", "-ldl")
	return append([]string{"env", "LD_PRELOAD=" + filepath.Join(dir, "stall.so"), "SYNCGEN_STALL=" + filepath.Join(dir, "stalled")}, argv...)
}

// Stall holds up the writes to the write-ahead log of a server that was started with
// Config.Stallable, until resume is called. Killing the server meanwhile loses them.
func (c *Cluster) Stall() (resume func()) {
	c.tb.Helper()
	file := filepath.Join(c.nodes[0].dir, "stalled")
	must(c.tb, os.WriteFile(file, nil, 0o600))
	return func() { must(c.tb, os.Remove(file)) }
}
