package main

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/syncgen/syncgen/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// await returns the token in the first line that matches.
func await(p *proctest.Process, pattern string) int {
	for re := regexp.MustCompile(pattern); ; {
		if m := re.FindStringSubmatch(p.Line()); m != nil {
			token, _ := strconv.Atoi(m[1])
			return token
		}
	}
}

func TestSurvivorTakesOverWithAHigherToken(t *testing.T) {
	dir := t.TempDir()
	join := func(member string) *proctest.Process {
		return proctest.Start(t, "-store", dir, "-member", member, "-lease", "600ms")
	}
	a := join("a")
	first := await(a, `I lead, with token (\d+)`)
	b, c := join("b"), join("c")
	await(c, `token (\d+); members: a, b, c$`)

	for _, p := range []*proctest.Process{a, b} {
		if err := p.Process.Kill(); err != nil {
			t.Fatal(err)
		}
	}
	if next := await(c, `I lead, with token (\d+); members: c$`); next <= first {
		t.Errorf("token %d follows %d", next, first)
	}
}
