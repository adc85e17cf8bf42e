// Package probe tests an analysis on small programs that state what they expect.
//
// A program is a txtar archive of Go files. Those at the top are the package
// example.com/app, and those in a folder are its subpackages. A folder whose
// name has a dot, like github.com/google/uuid, is another module's package.
//
// A field may be marked //syncgen:local or //syncgen:derived. A type is stored whole
// if a function marked //syncgen:encode takes it. An interface that is marked
// //syncgen:oneof is stored, and can hold the top package's types that implement it.
//
// A function or method is a probe if its doc comment has a line "// want: …".
package probe

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/syncgen/syncgen/gen/internal/source"
)

const module = "example.com/app"

// A Program is a loaded archive.
type Program struct {
	*source.Program
	// Funcs are the functions and methods of the top package, in order.
	Funcs []*source.Decl
}

// Run calls check for each probe of each archive in testdata/analysis/dir.
func Run(t *testing.T, dir string, check func(t *testing.T, p *source.Program, fn *types.Func, want string)) {
	files, err := filepath.Glob(filepath.Join("..", "..", "..", "testdata", "analysis", dir, "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no archives in %s: %v", dir, err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p := Load(t, string(archive))
			for _, d := range p.Funcs {
				if _, want, ok := strings.Cut(d.Func.Doc.Text(), "want: "); ok {
					t.Run(source.Member(d.Obj), func(t *testing.T) {
						check(t, p.Program, d.Obj.(*types.Func), strings.TrimSpace(want))
					})
				}
			}
		})
	}
}

// Load type-checks an archive. Only a name that contains "NotYetGenerated" may
// be undefined.
func Load(tb testing.TB, archive string) Program {
	tb.Helper()
	l := &loader{tb: tb, fset: token.NewFileSet(), files: map[string][]*ast.File{}, done: map[string]*packages.Package{}}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		file, err := parser.ParseFile(l.fset, f.Name, f.Data, parser.ParseComments)
		if err != nil {
			tb.Fatal(err)
		}
		dir := path.Dir(f.Name)
		if dir == "." || !strings.Contains(dir, ".") {
			dir = path.Join(module, dir)
		}
		l.files[dir] = append(l.files[dir], file)
	}
	if _, err := l.Import(module); err != nil {
		tb.Fatal(err)
	}
	top := l.done[module]
	p := Program{Program: source.NewProgram(l.own, func(path string) *packages.Package { return l.done[path] }, storage(top))}
	for _, file := range top.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil {
				p.Funcs = append(p.Funcs, p.Decl(top.TypesInfo.Defs[fn.Name]))
			}
		}
	}
	return p
}

type loader struct {
	tb    testing.TB
	fset  *token.FileSet
	files map[string][]*ast.File
	done  map[string]*packages.Package
	own   []*packages.Package
}

// Import implements [types.Importer].
func (l *loader) Import(path string) (*types.Package, error) {
	if pkg := l.done[path]; pkg != nil {
		return pkg.Types, nil
	}
	if l.files[path] == nil {
		libraries, err := loadLibraries()
		if err == nil && libraries[path] == nil {
			err = fmt.Errorf("add %s to the libraries that probes can import", path)
		}
		return libraries[path], err
	}
	info := source.NewInfo()
	config := types.Config{Importer: l, FakeImportC: true, Error: func(err error) {
		if text := err.Error(); !strings.Contains(text, "NotYetGenerated") && !strings.Contains(text, "and not used") {
			l.tb.Error(err)
		}
	}}
	pkg, _ := config.Check(path, l.fset, l.files[path], info) // config.Error has had the errors
	l.done[path] = &packages.Package{PkgPath: path, Fset: l.fset, Syntax: l.files[path], Types: pkg, TypesInfo: info}
	if strings.HasPrefix(path, module) {
		l.own = append(l.own, l.done[path])
	}
	return pkg, nil
}

var loadLibraries = sync.OnceValues(func() (map[string]*types.Package, error) {
	pkgs, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, strings.Fields(`
		archive/zip bytes cmp container/heap container/list context crypto/rand crypto/sha256 database/sql encoding/binary encoding/hex
		encoding/asn1 encoding/json encoding/xml errors flag fmt hash/fnv hash/maphash io iter log log/slog maps math math/big math/rand
		math/rand/v2 net net/http net/netip net/url crypto/tls io/ioutil os path reflect regexp runtime slices sort strconv strings sync
		sync/atomic time unicode unicode/utf8 unique unsafe github.com/syncgen/syncgen/runtime`)...)
	libraries := map[string]*types.Package{}
	for _, pkg := range pkgs {
		libraries[pkg.PkgPath] = pkg.Types
	}
	return libraries, err
})
