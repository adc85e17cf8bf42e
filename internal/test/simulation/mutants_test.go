package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../../.."

// A suite is tests that may catch a mutant.
type suite struct {
	dir  string
	args []string
}

// suites has the quickest first.
var suites = []suite{
	{"internal/journal", nil},
	{"runtime/internal/commit", nil},
	{"internal/test/simulation", []string{"-test.skip", "TestMutants|TestReplay|TestUpgradeCutShort|TestSchedules"}},
	{"internal/test/simulation", []string{"-test.run", "TestSchedules", "-schedules", "150"}},
	{"runtime", []string{"-test.skip", "TestSoak|Allocates"}},
	{"internal/test/simulation", []string{"-test.run", "TestSchedules", "-seed", "151", "-schedules", "450"}},
}

// TestMutants shows that the tests can fail. It builds them once with all the mutants,
// and runs them for each. An ordinary run checks only that the mutants still apply.
func TestMutants(t *testing.T) {
	sources := mutate(t)
	if t.Failed() || os.Getenv("SYNCGEN_TORTURE") == "" {
		return
	}
	overlay, binaries := writeOverlay(t, sources), map[string]string{}
	for _, s := range suites {
		if binaries[s.dir] != "" {
			continue
		}
		binaries[s.dir] = filepath.Join(t.TempDir(), "mutants.test")
		build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binaries[s.dir], "./"+s.dir)
		build.Dir = root
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		if failure := s.run(t, binaries[s.dir], "none"); failure != "" {
			t.Fatalf("%s fails without a mutant: %s", s.dir, failure)
		}
	}
	for _, m := range mutants {
		t.Run(m.rule, func(t *testing.T) {
			for _, s := range suites {
				if failure := s.run(t, binaries[s.dir], m.rule); failure != "" {
					t.Logf("caught in %s: %s", s.dir, failure)
					return
				}
			}
			t.Error("no test noticed")
		})
	}
}

var failureLine = regexp.MustCompile(`(?m)--- FAIL: \S+|^panic: .*`)

// run returns the test that fails without a rule, or "". Running out of time is no catch.
func (s suite) run(t *testing.T, binary, rule string) string {
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"-test.failfast", "-test.timeout", "3m"}, s.args...)...)
	cmd.Dir, cmd.Env = filepath.Join(root, s.dir), append(os.Environ(), "SYNCGEN_TORTURE=", "SYNCGEN_MUTANT="+rule)
	out, err := cmd.CombinedOutput()
	if failures := failureLine.FindAllString(string(out), -1); len(failures) > 0 && !strings.Contains(string(out), "test timed out") {
		return failures[len(failures)-1]
	} else if err != nil {
		t.Fatalf("%v\n%.3000s", err, out)
	}
	return ""
}

const switchSource = `package %s

import "os"

var activeMutant = os.Getenv("SYNCGEN_MUTANT")

func either[T any](c bool, a, b T) T {
	if c {
		return a
	}
	return b
}
`

// mutate returns, by path, the sources that the mutants change or add.
func mutate(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, m := range mutants {
		path, err := filepath.Abs(filepath.Join(root, m.file))
		if err != nil {
			t.Fatal(err)
		}
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			dir := filepath.Dir(path)
			sources[path], sources[filepath.Join(dir, "mutant_switch.go")] = string(source), fmt.Sprintf(switchSource, filepath.Base(dir))
		}
		if n := strings.Count(sources[path], m.old); n != 1 {
			t.Errorf("%s has the rule %q in %d places; anchor its mutant on the code as it is now", m.file, m.rule, n)
		}
		sources[path] = strings.Replace(sources[path], m.old, strings.ReplaceAll(m.new, "MUTANT", fmt.Sprintf("(activeMutant == %q)", m.rule)), 1)
	}
	return sources
}

func writeOverlay(t *testing.T, sources map[string]string) string {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, source := range sources {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	config, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", config)
}
