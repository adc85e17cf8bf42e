package servers

import (
	"os/exec"
	"testing"
)

// Chromium returns the path of Chromium or Chrome.
func Chromium(tb testing.TB) string {
	tb.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	missing(tb, "Chromium", "chromium", "chromium", "SYNCGEN_REQUIRE_CHROMIUM")
	return ""
}
