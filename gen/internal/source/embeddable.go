package source

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// File returns the user's file that holds pos, or nil.
func (p *Program) File(pos token.Pos) *ast.File {
	for _, pkg := range p.own {
		for _, file := range pkg.Syntax {
			if file.FileStart <= pos && pos <= file.FileEnd {
				return file
			}
		}
	}
	return nil
}

// Unembeddable says why generated code cannot rely on the user's file that holds pos
// being embedded and compiled together with it. It returns "" if it can.
func (p *Program) Unembeddable(pos token.Pos) string {
	type unembeddable struct{ *ast.File }
	file := p.File(pos)
	return Memo(p, unembeddable{file}, func() string {
		path := p.Fset.File(pos).Name()
		switch info, err := os.Lstat(path); {
		case err == nil && !info.Mode().IsRegular():
			return "is behind a symbolic link"
		case module.CheckFilePath(filepath.Base(path)) != nil:
			return "has a name that go:embed refuses"
		case p.Constrained(pos):
			return "uses cgo or has build constraints"
		}
		return ""
	})
}

// Constrained reports whether some builds leave out the user's file that holds pos.
func (p *Program) Constrained(pos token.Pos) bool {
	file := p.File(pos)
	return hasBuildLine(file) || namesPlatform(filepath.Base(p.Fset.File(pos).Name())) ||
		slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` })
}

func hasBuildLine(file *ast.File) bool {
	return slices.ContainsFunc(file.Comments, func(group *ast.CommentGroup) bool {
		return group.Pos() < file.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return constraint.IsGoBuild(c.Text) })
	})
}

// namesPlatform reports whether a file's name ends in a GOOS or a GOARCH.
func namesPlatform(name string) bool {
	nowhere := build.Context{GOOS: "none", GOARCH: "none", OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p")), nil
	}}
	builds, _ := nowhere.MatchFile("", name) // Nothing can fail in reading a string.
	return !builds
}
