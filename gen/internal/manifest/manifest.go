// Package manifest lists the declarations of a state's own package that the analyses
// of a marked method rest on, so that a binary can check that none has changed since.
package manifest

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/declhash"
)

// A Decl is a declaration that a binary can verify.
type Decl struct {
	// File is the name of its file, without the folder.
	File string
	// Hash is of its text after gofmt, and AsWritten of its text now.
	Hash, AsWritten uint32
}

// An Index holds the declarations of one package.
type Index struct {
	program *source.Program
	pkg     *packages.Package
	nodes   map[types.Object][]ast.Node // what declares an object, and for a constant what it repeats
	files   map[*token.File]hashedFile
}

type hashedFile struct{ formatted, asWritten []declhash.Decl }

// NewIndex reads and hashes the files of pkg that generated code can embed.
func NewIndex(p *source.Program, pkg *packages.Package) (*Index, error) {
	x := &Index{p, pkg, map[types.Object][]ast.Node{}, map[*token.File]hashedFile{}}
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			x.add(decl)
		}
		if p.Unembeddable(file.Package) != "" {
			continue
		}
		hashed, err := hashFile(pkg.Fset.File(file.Package).Name())
		if err != nil {
			return nil, err
		}
		x.files[pkg.Fset.File(file.Package)] = hashed
	}
	return x, nil
}

func hashFile(path string) (hashedFile, error) {
	src, err := os.ReadFile(path)
	if err != nil {
		return hashedFile{}, err
	}
	formatted, err := format.Source(src)
	if err != nil {
		return hashedFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return hashedFile{declhash.Of(formatted), declhash.Of(src)}, nil
}

func (x *Index) add(decl ast.Decl) {
	info := x.pkg.TypesInfo
	if fn, ok := decl.(*ast.FuncDecl); ok {
		x.nodes[info.Defs[fn.Name]] = []ast.Node{fn}
	}
	group, _ := decl.(*ast.GenDecl)
	if group == nil {
		return
	}
	var repeated []ast.Node
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			x.nodes[info.Defs[spec.Name]] = []ast.Node{spec}
		case *ast.ValueSpec:
			if len(spec.Values) > 0 || group.Tok != token.CONST {
				repeated = nil
			}
			for _, name := range spec.Names {
				x.nodes[info.Defs[name]] = append([]ast.Node{spec}, repeated...)
			}
			if len(spec.Values) > 0 {
				repeated = []ast.Node{spec}
			}
		}
	}
}

// Closure returns the declarations of the objects, and of all that those mention,
// however indirectly. They are sorted by hash.
func (x *Index) Closure(objects []types.Object) []Decl {
	found := map[uint32]Decl{}
	for obj := range x.reached(objects) {
		for _, node := range x.nodes[obj] {
			if decl, ok := x.declAt(node.Pos()); ok {
				found[decl.Hash] = decl
			}
		}
	}
	var decls []Decl
	for _, hash := range slices.Sorted(maps.Keys(found)) {
		decls = append(decls, found[hash])
	}
	return decls
}

// reached returns the objects, and all that their declarations mention, however indirectly.
func (x *Index) reached(objects []types.Object) map[types.Object]bool {
	seen := map[types.Object]bool{}
	for queue := slices.Clone(objects); len(queue) > 0; queue = queue[1:] {
		obj := queue[0]
		if fn, ok := obj.(*types.Func); ok {
			obj = fn.Origin()
		}
		if obj == nil || seen[obj] {
			continue
		}
		seen[obj] = true
		for _, node := range x.nodes[obj] {
			queue = append(queue, x.mentions(node)...)
		}
	}
	return seen
}

// mentions returns what the names in node stand for.
func (x *Index) mentions(node ast.Node) []types.Object {
	var objects []types.Object
	for n := range ast.Preorder(node) {
		if id, ok := n.(*ast.Ident); ok {
			objects = append(objects, x.pkg.TypesInfo.Uses[id])
		}
	}
	return objects
}

func (x *Index) declAt(pos token.Pos) (Decl, bool) {
	file := x.pkg.Fset.File(pos)
	hashed := x.files[file]
	i := slices.IndexFunc(hashed.asWritten, func(d declhash.Decl) bool { return d.End > file.Offset(pos) })
	if i < 0 {
		return Decl{}, false
	}
	return Decl{filepath.Base(file.Name()), hashed.formatted[i].Hash, hashed.asWritten[i].Hash}, true
}
