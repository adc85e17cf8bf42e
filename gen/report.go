package gen

import (
	"cmp"
	"fmt"
	"go/token"
	"io"
	"path/filepath"
	"slices"
)

// A level is what a line of a report begins with, after its position.
type level string

const (
	failure level = ""
	warning level = "warning: "
	notice  level = "notice: "
)

// A report collects diagnostics, to print them as a compiler would.
type report struct {
	lines  []line
	failed bool
}

type line struct {
	pos  token.Position
	text string
}

var nowhere = inFile("syncgen")

func inFile(path string) token.Position { return token.Position{Filename: path} }

func (r *report) add(pos token.Position, l level, message string) {
	r.lines = append(r.lines, line{pos, string(l) + message})
	r.failed = r.failed || l == failure
}

// print writes the lines in the order of their positions, each once. Paths under
// dir are made relative to it.
func (r *report) print(w io.Writer, dir string) {
	if w == nil {
		return
	}
	slices.SortFunc(r.lines, func(a, b line) int {
		return cmp.Or(
			cmp.Compare(a.pos.Filename, b.pos.Filename), cmp.Compare(a.pos.Line, b.pos.Line),
			cmp.Compare(a.pos.Column, b.pos.Column), cmp.Compare(a.text, b.text))
	})
	dir, _ = filepath.Abs(dir) // On failure, paths stay as they are.
	for _, l := range slices.Compact(r.lines) {
		if rel, err := filepath.Rel(dir, l.pos.Filename); err == nil && filepath.IsLocal(rel) {
			l.pos.Filename = rel
		}
		fmt.Fprintf(w, "%s: %s\n", l.pos, l.text)
	}
}
