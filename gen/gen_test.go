package gen_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen"
)

// newModule returns a module of one package, made of src, that can import the runtime.
func newModule(t testing.TB, src string) string {
	t.Helper()
	dir := t.TempDir()
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir, "state.go", src)
	write(t, dir, "go.mod", fmt.Sprintf(`module example.com/app
go 1.26.0
require github.com/syncgen/syncgen v0.0.0
replace github.com/syncgen/syncgen => %q
`, checkout))
	return dir
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func generate(t testing.TB, config gen.Config) {
	t.Helper()
	config.Log = t.Output()
	if err := gen.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
}

func goTest(t *testing.T, dir string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=all", "-buildvcs=false")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func BenchmarkGenerate(b *testing.B) {
	b.Run("sharedmap", func(b *testing.B) {
		for b.Loop() {
			generate(b, gen.Config{Dir: "../examples/sharedmap", Check: true})
		}
	})
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprintf("mutators=%d", n), func(b *testing.B) {
			dir := newModule(b, manyMutators(n))
			for b.Loop() {
				generate(b, gen.Config{Dir: dir})
			}
		})
	}
}

func manyMutators(n int) string {
	var src strings.Builder
	src.WriteString("package app\n\nimport \"fmt\"\n\n//syncgen:state\ntype S struct {\n")
	for i := range n {
		fmt.Fprintf(&src, "\tF%d map[string]Row%[1]d\n", i)
	}
	src.WriteString("}\n")
	for i := range n {
		fmt.Fprintf(&src, `
type Row%d struct{ Tags []string }

//syncgen:update
func (s *S) Put%[1]d(key string, row Row%[1]d) (Row%[1]d, error) {
	old, ok := s.F%[1]d[key]
	if ok && len(row.Tags) == 0 {
		return old, fmt.Errorf("%%s has no tags", key)
	}
	s.F%[1]d[key] = row
	return old, nil
}
`, i)
	}
	return src.String()
}
