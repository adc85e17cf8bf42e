// Package scripttest runs testscripts that use syncgen as a user would.
//
// A script has these on its PATH, built from this checkout:
//
//	syncgen    the generator
//	newmodule  makes the current folder a module that depends on this checkout,
//	           named example.com/app unless an argument says otherwise
//
// The go command shares the caller's build and module caches. With the test flag
// -update, a failed cmp rewrites the golden file in the script.
package scripttest

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	// Scripts build these behind go test's back. Importing them makes a change to
	// any of them invalidate its cached results.
	_ "github.com/syncgen/syncgen/backends/file"
	_ "github.com/syncgen/syncgen/backends/memory"
	_ "github.com/syncgen/syncgen/gen"
	_ "github.com/syncgen/syncgen/runtime"
)

var update = flag.Bool("update", false, "rewrite the golden files in scripts")

const module = "github.com/syncgen/syncgen"

// Run runs the scripts in dir. They also get the commands named, such as
// "cmd/syncctl", on their PATH.
func Run(t *testing.T, dir string, commands ...string) {
	testscript.Run(t, Params(t, dir, commands...))
}

// Params returns what [Run] uses, for a caller that wants to add to it.
func Params(t *testing.T, dir string, commands ...string) testscript.Params {
	t.Helper()
	bin := t.TempDir()
	build := []string{"build", "-buildvcs=false", "-o", bin + string(filepath.Separator)}
	for _, command := range append([]string{"cmd/syncgen", "internal/test/scripttest/newmodule"}, commands...) {
		build = append(build, module+"/"+command)
	}
	goCommand(t, build...)

	var (
		inherited map[string]string
		checkout  struct{ Dir string }
	)
	goJSON(t, &inherited, "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOTOOLCHAIN")
	goJSON(t, &checkout, "list", "-json", "-m", module)
	return testscript.Params{
		Dir:           dir,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			for name, value := range inherited {
				env.Setenv(name, value)
			}
			env.Setenv("GOFLAGS", "-buildvcs=false -ldflags=-w") // Debug information is half of a link's time.
			env.Setenv("GOGC", "400")                            // The tools are short-lived, so collecting gains little.
			env.Setenv("SYNCGEN_CHECKOUT", checkout.Dir)
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
	}
}

func goCommand(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return out
}

func goJSON[T any](t *testing.T, into *T, args ...string) {
	t.Helper()
	if err := json.Unmarshal(goCommand(t, args...), into); err != nil {
		t.Fatal(err)
	}
}
