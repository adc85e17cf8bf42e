package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A mutant is the runtime with one rule taken out.
type mutant struct{ rule, file, old, new string }

var mutants = []mutant{
	{"a snapshot describes the last counted record", "runtime/internal/compact/compactor.go",
		"Position: s.Cursor.Position", "Position: s.Cursor.Read"},
	{"truncate only when all parts are durable", "runtime/internal/compact/snapshot.go",
		"	for i := range parts {", "	_ = w.session.Log.Truncate(w.session.Health.Life, w.through)\n	for i := range parts {"},
	{"the newest snapshot describes the greatest position", "internal/journal/load.go",
		" && (l.newest == nil || whole.describes >= l.newest.describes)", ""},
	{"duplicate parts are ignored", "internal/journal/parts.go",
		"a.parts[r.Seq] = ", "a.parts[uint64(len(a.parts))] = "},
	{"a load reads through a tail taken after its first record", "internal/journal/load.go",
		"if tail <= l.read {", "if true {"},
	{"a missing start is never a fresh start", "internal/journal/load.go",
		"if !l.born {", "if !l.born || l.newest == nil {"},
	{"an initial state's last part is conditional", "internal/journal/create.go",
		"seg.Append(ctx, img.Cursor.Read, last)", "seg.Append(ctx, segment.Any, last)"},
	{"a conditional record is sent again only if nothing changed", "runtime/internal/commit/flight.go",
		"case a.Err != nil || a.Moved:", "case a.Err != nil || a.Moved && f.record.Kind != journal.KindOrigin:"},
	{"an origin ranks at its last part", "internal/journal/parts.go",
		"a.describes = at", "a.describes = a.first"},
	{"a migration truncates only before its first part", "runtime/migrate.go",
		"_ = m.seg.Truncate(m.ctx, compact.Through(head.Landmarks, position))",
		"_ = m.seg.Truncate(m.ctx, max(compact.Through(head.Landmarks, position), m.cursor.Position-1))"},
	{"a call in doubt is not run again", "runtime/internal/commit/flight.go",
		"case outcome == journal.Landed:", "case outcome == journal.Landed && ordered:"},
	{"only success or the log settles a doubt", "runtime/internal/commit/flight.go",
		"	case retry.Fatal(a.Err):", "	case errors.Is(a.Err, segment.ErrRejected):\nreturn w.done(Failed, a.Err)\n	case retry.Fatal(a.Err):"},
	{"a writer that may have been evicted is told so", "internal/journal/writers.go",
		"case !known && w.evicted > mark:", "case false:"},
	{"a refusal is confirmed against the tail", "runtime/calls.go",
		"r.Work.ran && r.Work.confirmed", "r.Work.ran && (r.Work.confirmed || r.Work.err != nil)"},
}

// TestMutants shows that the tests can fail. It builds and tests the runtime once
// for each mutant, so an ordinary run checks only that the mutants still apply.
func TestMutants(t *testing.T) {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range mutants {
		t.Run(m.rule, func(t *testing.T) {
			path := filepath.Join(root, m.file)
			source, err := os.ReadFile(path)
			if n := strings.Count(string(source), m.old); err != nil || n != 1 {
				t.Fatalf("%s has the rule in %d places: %v", m.file, n, err)
			}
			if os.Getenv("SYNCGEN_TORTURE") == "" {
				return
			}
			overlay := writeOverlay(t, path, strings.Replace(string(source), m.old, m.new, 1))
			for _, args := range [][]string{
				{"./internal/test/simulation", "-run", "TestSchedules", "-schedules", "1000"},
				{"./runtime", "-skip", "TestSoak"},
			} {
				cmd := exec.CommandContext(t.Context(), "go", append([]string{"test", "-overlay", overlay, "-failfast", "-timeout", "3m"}, args...)...)
				cmd.Dir = root
				out, err := cmd.CombinedOutput()
				if failures := failed.FindAllString(string(out), -1); len(failures) > 0 {
					t.Log("caught:", failures[len(failures)-1])
					return
				} else if err != nil {
					t.Fatalf("%v\n%.3000s", err, out)
				}
			}
			t.Error("no test noticed")
		})
	}
}

var failed = regexp.MustCompile(`--- FAIL: \S+`)

func writeOverlay(t *testing.T, path, source string) string {
	dir := t.TempDir()
	mutated, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	config, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
	if err == nil {
		err = os.WriteFile(mutated, []byte(source), 0o600)
	}
	if err == nil {
		err = os.WriteFile(overlay, config, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return overlay
}
