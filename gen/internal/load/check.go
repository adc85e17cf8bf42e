package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/generated"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A checker type-checks packages in one universe.
type checker struct {
	fset    *token.FileSet
	local   map[*packages.Package][]*packages.Package // parsed, each with the local packages it imports
	foreign map[string]*packages.Package              // imported by those, by import path
	built   map[string]*packages.Package              // the same, with export data but no imports
	exports types.Importer
	failed  map[*ast.File][]failedImport
	errs    scanner.ErrorList
}

// check fills in the syntax and types of roots and the local packages under them.
// Type errors are left for the caller to judge.
func (c *checker) check(config packages.Config, roots []*packages.Package) error {
	c.local, c.foreign = map[*packages.Package][]*packages.Package{}, map[string]*packages.Package{}
	c.built, c.failed = map[string]*packages.Package{}, map[*ast.File][]failedImport{}
	for _, p := range roots {
		if err := c.parse(p); err != nil {
			return err
		}
	}
	if len(c.errs) > 0 {
		return c.errs
	}
	if len(c.foreign) > 0 {
		compiled, err := list(config, packages.NeedExportFile, slices.Sorted(maps.Keys(c.foreign)))
		if err != nil {
			return err
		}
		for _, p := range compiled {
			c.built[p.ID] = p
		}
	}
	c.exports = importer.ForCompiler(c.fset, "gc", c.openExport)
	for _, p := range roots {
		c.typeCheck(p)
		for _, failed := range c.neededImports(p) {
			c.refuse(failed)
		}
	}
	return c.errs.Err()
}

func (c *checker) refuse(failed failedImport) {
	c.errs.Add(c.fset.Position(failed.spec.Path.Pos()), fmt.Sprintf("cannot import %s: %v", importPath(failed.spec), failed.err))
}

func isLocal(p *packages.Package) bool { return p.Module != nil && p.Module.Main && len(p.GoFiles) > 0 }

// parse parses p, less its outputs, and the local packages that it imports.
func (c *checker) parse(p *packages.Package) error {
	if _, done := c.local[p]; done {
		return nil
	}
	c.local[p], p.Fset = nil, c.fset
	for _, path := range p.GoFiles {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if generated.Is(path, data) {
			continue
		}
		file, err := parser.ParseFile(c.fset, path, data, parseMode)
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			c.errs = append(c.errs, list...)
			continue
		}
		p.Syntax = append(p.Syntax, file)
		for _, spec := range file.Imports {
			switch imported := p.Imports[importPath(spec)]; {
			case imported == nil:
			case isLocal(imported):
				c.local[p] = append(c.local[p], imported)
				if err := c.parse(imported); err != nil {
					return err
				}
			default:
				c.foreign[imported.ID] = imported
			}
		}
	}
	return nil
}

const parseMode = parser.ParseComments | parser.SkipObjectResolution

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
	return path
}

// parseLeniently returns as much as can be parsed of a file outside the build.
func (c *checker) parseLeniently(path string) *ast.File {
	if file, _ := parser.ParseFile(c.fset, path, nil, parseMode); file != nil {
		return file
	}
	return &ast.File{Name: new(ast.Ident)}
}

func (c *checker) openExport(path string) (io.ReadCloser, error) {
	built := c.built[path]
	if built != nil && built.ExportFile != "" {
		return os.Open(built.ExportFile)
	}
	// The fault may lie with any package under this one.
	for p := range packages.Postorder([]*packages.Package{c.foreign[path]}) {
		if len(p.Errors) > 0 {
			return nil, listError(p)
		}
	}
	if built != nil && len(built.Errors) > 0 {
		return nil, listError(built)
	}
	return nil, fmt.Errorf("a package that it imports does not compile; to see why, run: go build %s", path)
}

func (c *checker) typeCheck(p *packages.Package) {
	if p.Types != nil {
		return
	}
	p.Types = types.NewPackage(p.PkgPath, "")
	p.TypesSizes = types.SizesFor("gc", runtime.GOARCH)
	p.TypesInfo = source.NewInfo()
	imports := imported{}
	for _, file := range p.Syntax {
		if name := file.Name.Name; name != p.Syntax[0].Name.Name {
			c.errs.Add(c.fset.Position(file.Name.Pos()), fmt.Sprintf("package %s, but the folder also holds package %s", name, p.Syntax[0].Name))
		}
		for _, spec := range file.Imports {
			path := importPath(spec)
			if path == "C" {
				continue
			}
			var err error
			if imports[path], err = c.resolve(p, path); errors.Is(err, errCycle) || p.Imports[path] == nil {
				c.refuse(failedImport{spec, err})
			} else if err != nil {
				c.failed[file] = append(c.failed[file], failedImport{spec, err})
			}
		}
	}
	config := types.Config{
		Importer:    imports,
		Sizes:       p.TypesSizes,
		FakeImportC: true,
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok {
				p.TypeErrors = append(p.TypeErrors, e)
			}
		},
	}
	_ = types.NewChecker(&config, c.fset, p.Types, p.TypesInfo).Files(p.Syntax) // Error has collected them all.
	p.Types.MarkComplete()
}

var errCycle = errors.New("import cycle")

func (c *checker) resolve(from *packages.Package, path string) (*types.Package, error) {
	p := from.Imports[path]
	switch {
	case p == nil:
		return nil, listError(from)
	case !isLocal(p):
		return c.exports.Import(p.ID)
	}
	if c.typeCheck(p); !p.Types.Complete() {
		return nil, errCycle
	}
	return p.Types, nil
}

// imported is a [types.Importer] of packages that are loaded already.
type imported map[string]*types.Package

func (m imported) Import(path string) (*types.Package, error) {
	if m[path] == nil {
		return nil, errors.New("not loaded")
	}
	return m[path], nil
}

// localTo returns root and the local packages that it imports, however indirectly.
func (c *checker) localTo(root *packages.Package) []*packages.Package {
	all, seen := []*packages.Package{root}, map[*packages.Package]bool{root: true}
	for i := 0; i < len(all); i++ {
		for _, p := range c.local[all[i]] {
			if !seen[p] {
				all, seen[p] = append(all, p), true
			}
		}
	}
	return all
}
