package model

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"io"
	"path/filepath"
	"strings"
)

// constrain notes that the code generated for s needs file to be in the build.
func (b *builder) constrain(s *State, file *ast.File) {
	for _, group := range file.Comments {
		for _, c := range group.List {
			if c.Pos() < file.Package && constraint.IsGoBuild(c.Text) {
				if expr, err := constraint.Parse(c.Text); err == nil {
					s.Constraints = append(s.Constraints, expr)
				}
			}
		}
	}
	tags := nameTags(filepath.Base(b.path(file.Package)))
	for _, spec := range file.Imports {
		if spec.Path.Value == `"C"` {
			tags = append(tags, "cgo")
		}
	}
	for _, tag := range tags {
		s.Constraints = append(s.Constraints, &constraint.TagExpr{Tag: tag})
	}
}

// nameTags returns the GOOS and GOARCH that a file's name implies. go/build keeps
// its lists of them private, so this asks which systems would build the file.
func nameTags(name string) []string {
	builds := func(system string) bool {
		c := build.Context{GOOS: system, GOARCH: system, OpenFile: func(string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader("package p")), nil
		}}
		ok, _ := c.MatchFile("", name) // Nothing can fail in reading a string.
		return ok
	}
	stem, _, _ := strings.Cut(name, ".")
	switch words := strings.Split(stem, "_"); {
	case len(words) == 1 || builds("none"):
		return nil
	case builds(words[len(words)-1]):
		return words[len(words)-1:]
	default:
		return words[len(words)-2:]
	}
}
