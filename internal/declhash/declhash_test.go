package declhash_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/declhash"
)

const original = `package p

import "math/rand"

const (
	a = iota
	b
)

type T struct {
	x, y int //syncgen:local
}

func f(n int) int { return g(n, rand.Intn(0xff)) }
`

func hashes(src string) []uint32 {
	var all []uint32
	for _, d := range declhash.Of([]byte(src)) {
		all = append(all, d.Hash)
	}
	return all
}

func TestEdits(t *testing.T) {
	for _, c := range []struct{ old, edited, changed string }{
		{"\n", "\r\n", ""},
		{"package", "\uFEFF// Package p is a sample.\npackage", ""},
		{"{ return g(n, rand.Intn(0xff)) }", "{\n// why\nreturn g(\nn,\nrand.Intn(0XFF),\n)\n}", ""},
		{`import "math/rand"`, "import (\n\"os\"\n\"math/rand\" // dice\n)", ""},
		{"\tb\n", "\tb\n\tc\n", ""},
		{"func f", "var unrelated = 1\nfunc f", ""},
		{"\tb\n", "\tc\n\tb\n", "b"},
		{"a = iota", "a = iota + 1", "ab"},
		{"syncgen:local", "syncgen:derived", "T"},
		{"func f", "//syncgen:allow why\nfunc f", "f"},
		{"math/rand", "math/rand/v2", "f"},
		{"g(n, ", "g(n+", "f"},
		{"package", "//go:build linux\n\npackage", "abTf"},
	} {
		now, changed := hashes(strings.ReplaceAll(original, c.old, c.edited)), ""
		for i, hash := range hashes(original) {
			if !slices.Contains(now, hash) {
				changed += "abTf"[i : i+1]
			}
		}
		if changed != c.changed {
			t.Errorf("replacing %q with %q changed %q, want %q", c.old, c.edited, changed, c.changed)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	for end := range len(original) {
		if got := hashes(original[:end]); len(got) > 4 {
			t.Errorf("got %d declarations in %q", len(got), original[:end])
		}
	}
}
