// Package load finds, parses and type-checks the user's packages as if syncgen
// had never run, so that no output, however stale or damaged, affects the next.
//
// The user's modules are checked from source, for the analyses; all else comes
// from the compiler's export data, until an analysis asks for a library's source.
// go/packages cannot be asked for that mixture: given an overlay, it checks even
// the standard library from source.
package load

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Package is a package that mentions syncgen's directives or holds its files.
type Package struct {
	// Package has Fset, Syntax, Types, TypesInfo and TypeErrors.
	*packages.Package
	// Local is the package itself, and those of the user's modules that it imports.
	Local []*packages.Package
	// Libraries reads the packages of other modules that Local imports, however indirectly.
	Libraries source.Libraries
	// Excluded are the package's other files: tests, and those that build
	// constraints leave out. They are parsed as far as they can be.
	Excluded []*ast.File
	// Outputs are the files that an earlier run wrote.
	Outputs []string
}

// Packages loads what the patterns match, from dir and with the given build tags.
// Syntax errors are returned as a [go/scanner.ErrorList].
func Packages(ctx context.Context, dir, tags string, patterns []string) ([]*Package, error) {
	config := packages.Config{Context: ctx, Dir: dir}
	if tags != "" {
		config.BuildFlags = []string{"-tags=" + tags}
	}
	if err := checkToolchain(ctx, dir); err != nil {
		return nil, err
	}
	folders, err := findFolders(config, patterns)
	if err != nil || len(folders) == 0 {
		return nil, err
	}

	config.Overlay = map[string][]byte{}
	for _, f := range folders {
		for _, path := range f.outputs {
			config.Overlay[path] = []byte("//go:build ignore\n\npackage ignore\n")
		}
	}
	roots, err := list(config, packages.NeedImports|packages.NeedDeps|packages.NeedModule, slices.Sorted(maps.Keys(folders)))
	if err != nil {
		return nil, err
	}
	config.Overlay = nil

	c := &checker{fset: token.NewFileSet()}
	if err := c.check(config, roots); err != nil {
		return nil, err
	}
	var loaded []*Package
	libraries := &libraries{checker: c, config: config, read: map[string]*packages.Package{}}
	for _, root := range roots {
		f := folders[root.Dir]
		if f == nil {
			return nil, fmt.Errorf("cannot load %s: %w", root.ID, listError(root))
		}
		p := &Package{Package: root, Outputs: f.outputs, Local: c.localTo(root), Libraries: libraries.load}
		for _, path := range f.sources {
			if !slices.Contains(root.GoFiles, path) {
				p.Excluded = append(p.Excluded, c.parseLeniently(path))
			}
		}
		loaded = append(loaded, p)
	}
	slices.SortFunc(loaded, func(a, b *Package) int { return strings.Compare(a.Dir, b.Dir) })
	return loaded, nil
}

func list(config packages.Config, mode packages.LoadMode, patterns []string) ([]*packages.Package, error) {
	config.Mode = packages.NeedName | packages.NeedFiles | mode
	pkgs, err := packages.Load(&config, patterns...)
	if err != nil {
		// What the go command said is clearer without the account of running it.
		if _, said, ok := strings.Cut(err.Error(), "stderr: "); ok && strings.TrimSpace(said) != "" {
			err = errors.New(strings.TrimSpace(said))
		}
	}
	return pkgs, err
}

// listError returns what the go command had against p.
func listError(p *packages.Package) error {
	if len(p.Errors) == 0 {
		return errors.New("the go command does not list it")
	}
	return errors.New(strings.Join(strings.Fields(p.Errors[0].Msg), " "))
}
