package main

import (
	"strings"
	"testing"

	"github.com/syncgen/syncgen/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

func TestTotalIsExact(t *testing.T) {
	out, err := proctest.Command(t, "-processes", "3", "-adds", "100").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "total 300 = 3 processes × 100 adds: exact") {
		t.Fatalf("%v\n%s", err, out)
	}
}
