package load

import (
	"go/parser"
	"go/types"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// libraries type-checks other modules' packages from source, one at a time and
// only on demand. What each one imports still comes from export data.
type libraries struct {
	*checker
	config packages.Config
	listed map[string]*packages.Package // all that the user's code imports, however indirectly
	read   map[string]*packages.Package
}

// load implements [source.Libraries].
func (l *libraries) load(path string) *packages.Package {
	if l.listed == nil {
		l.listAll()
	}
	if _, done := l.read[path]; !done && l.listed[path] != nil {
		l.read[path] = l.fromSource(l.listed[path])
	}
	return l.read[path]
}

// listAll finds the export data of every package under the user's imports. The
// go command has compiled them already.
func (l *libraries) listAll() {
	l.listed = map[string]*packages.Package{}
	for p := range packages.Postorder(slices.Collect(maps.Values(l.foreign))) {
		l.listed[p.ID] = p
	}
	// After a failure the imports of a library are missing, so it counts as unreadable.
	compiled, _ := list(l.config, packages.NeedExportFile|packages.NeedImports|packages.NeedDeps, slices.Sorted(maps.Keys(l.foreign)))
	for p := range packages.Postorder(compiled) {
		l.built[p.ID] = p
	}
}

// fromSource returns p with its syntax and types, or nil if it has any fault.
func (l *libraries) fromSource(p *packages.Package) *packages.Package {
	read := &packages.Package{PkgPath: p.PkgPath, Fset: l.fset, TypesInfo: source.NewInfo()}
	for _, path := range p.GoFiles {
		file, err := parser.ParseFile(l.fset, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil
		}
		read.Syntax = append(read.Syntax, file)
	}
	imports := imported{}
	for _, path := range slices.Sorted(maps.Keys(p.Imports)) {
		dependency := p.Imports[path]
		if built := l.built[dependency.ID]; path == "unsafe" || built != nil && built.ExportFile != "" {
			imports[path], _ = l.exports.Import(dependency.ID) // The type checker refuses what is missing.
		}
	}
	config := types.Config{Importer: imports, Sizes: types.SizesFor("gc", runtime.GOARCH), FakeImportC: true}
	var err error
	if read.Types, err = config.Check(p.PkgPath, l.fset, read.Syntax, read.TypesInfo); err != nil {
		return nil
	}
	return read
}
