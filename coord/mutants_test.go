package coord

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// mutants are rules, each with an edit that takes it out.
var mutants = []struct{ rule, file, old, new string }{
	{"a lease is shorter than the TTL", "options.go", "return c.ttl - c.ttl/10", "return c.ttl + c.ttl/5"},
	{"a lease counts from the sending", "heartbeat.go", "deadline := sent.Add(", "deadline := c.clock.Now().Add("},
	{"a context reads the clock", "lease.go", "\tc.lease.live()\n", ""},
	{"an evictor waits a whole TTL", "evict.go", "s.length < s.member.TTL {", "s.length < s.member.TTL*3/4 {"},
	{"an evictor goes by the other's TTL", "evict.go", "s.length < s.member.TTL {", "s.length < c.ttl {"},
	{"a heartbeat restarts the count", "evict.go", "before.member == m {", "before.member.Joined == m.Joined {"},
	{"only the head of a queue holds", "queue.go", "min(l.Limit, ", "min(l.Limit+1, "},
	{"a shard gets a new token", "group.go", "s.Token = revision", "s.Token = revision%50 + 1"},
	{"a present owner keeps its shard until it yields", "group.go", "if g.Shards[i].Owner == (ticket{}) {", "if true {"},
	{"a restore is noticed", "state.go", "at.Revision != s.Revision+1", "false"},
	{"a restore is waited out", "client.go", " && !s.quarantined()", ""},
	{"a request in doubt is withdrawn", "client.go", "r.inDoubt || errors.Is(err, runtime.ErrOutcomeUnknown)", "false"},
	{"a request can be repeated", "state.go", "i := l.place(t); i >= 0", "i := l.place(t); false"},
}

var finding = regexp.MustCompile(`(two live holders|a token fell|no recovery|a place was kept):.{0,80}`)

// TestMutants shows that the simulation can fail: it must find fault with each mutant.
// Without SYNCGEN_TORTURE it checks only that the edits still apply.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.rule, func(t *testing.T) {
			source := string(must(os.ReadFile(m.file)))
			if n := strings.Count(source, m.old); n != 1 {
				t.Fatalf("%s has the rule in %d places", m.file, n)
			}
			if os.Getenv("SYNCGEN_TORTURE") == "" {
				return
			}
			mutated, overlay := filepath.Join(t.TempDir(), m.file), filepath.Join(t.TempDir(), "overlay.json")
			check(os.WriteFile(mutated, []byte(strings.Replace(source, m.old, m.new, 1)), 0o600))
			replace := map[string]map[string]string{"Replace": {must(filepath.Abs(m.file)): mutated}}
			check(os.WriteFile(overlay, must(json.Marshal(replace)), 0o600))

			out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay,
				"-failfast", "-run", "TestSimulation", ".", "-schedules", "200").CombinedOutput()
			if !finding.Match(out) {
				t.Fatalf("the simulation found nothing: %v\n%.2000s", err, out)
			}
			t.Logf("%s", finding.Find(out))
		})
	}
}
