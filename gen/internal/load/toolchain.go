package load

import (
	"context"
	"fmt"
	"go/version"
	"os/exec"
	"regexp"
	"runtime"
)

// checkToolchain refuses a go command of a later release than the one that built
// this program, whose type checker can read neither its syntax nor its export data.
func checkToolchain(ctx context.Context, dir string) error {
	cmd := exec.CommandContext(ctx, "go", "env", "GOVERSION")
	cmd.Dir = dir
	out, _ := cmd.Output() // If it fails, so does the listing, with a fuller account.
	theirs, ours := release(string(out)), release(runtime.Version())
	if ours != "" && version.Compare(theirs, ours) > 0 {
		return fmt.Errorf("this syncgen was built with %s and cannot read what %s compiles; "+
			"install it again with that release, or run it as \"go tool syncgen\", which does so by itself", ours, theirs)
	}
	return nil
}

var releasePattern = regexp.MustCompile(`go1\.\d+`)

// release returns "go1.26" for a version such as "go1.26.8 X:nodwarf5".
func release(text string) string { return releasePattern.FindString(text) }
