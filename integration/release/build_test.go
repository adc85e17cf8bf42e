package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const library = "github.com/syncgen/syncgen"

// A build is the program and syncctl, made in one way.
type build struct{ name, app, syncctl string }

func builds(t *testing.T) []build {
	today, err := filepath.Abs("../..")
	must(t, err)
	all := []build{buildWith(t, "updated", today, false), buildWith(t, "regenerated", today, true)}
	if released := os.Getenv("SYNCGEN_RELEASE"); released != "" {
		return append(all, buildWith(t, "released", released, false))
	}
	t.Log("SYNCGEN_RELEASE is not set, so the release itself takes no part")
	return all
}

// buildWith makes the program a module that depends on the library in source.
func buildWith(t *testing.T, name, source string, generate bool) build {
	dir := filepath.Join(t.TempDir(), name)
	must(t, os.CopyFS(dir, os.DirFS("../../internal/test/release/testdata/app")))
	for _, file := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(source, file))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, file), data, 0o666))
	}
	run(t, dir, "go", "mod", "edit", "-module", "example.com/app", "-require", library+"@v0.0.0", "-replace", library+"="+source)
	if generate {
		run(t, dir, "go", "tool", "syncgen", "./shop")
	}
	run(t, dir, "go", "build", "-buildvcs=false", "-o", "bin/", ".", library+"/cmd/syncctl")
	return build{name, filepath.Join(dir, "bin", "app"), filepath.Join(dir, "bin", "syncctl")}
}

func run(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
