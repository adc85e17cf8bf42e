// Package emit writes the Go code for a model. The model has refused whatever
// cannot be written, so nothing here reports on the user's code.
//
// Jennifer lays the code out, but does not prevent clashes, so every name comes
// from a [scope]: imports too.
package emit

import (
	"bytes"
	"fmt"
	"go/ast"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/generated"
	"github.com/syncgen/syncgen/gen/internal/model"
)

// Files returns, by path, an output for each source file that declares states.
func Files(pkg *model.Package) (map[string][]byte, error) {
	global := newScope(nil, pkg.Declared)
	codecs, holders := map[*model.State]string{}, map[*model.Method]string{}
	sources := map[*model.State]sourceNames{}
	bySource := map[string][]*model.State{}
	for _, s := range pkg.States {
		for p := range s.Named.TypeParams().TypeParams() {
			global.reserve(p.Obj().Name())
		}
	}
	declarable := newScope(global, pkg.Imported)
	for _, s := range pkg.States {
		codecs[s] = declarable.name(model.Unexported(s.Name()) + "Codec")
		sources[s] = sourceNames{declarable.name(model.Unexported(s.Name()) + "Files"), declarable.name(model.Unexported(s.Name()) + "Source")}
		global.reserve(codecs[s], sources[s].files, sources[s].source)
		for _, m := range s.Mutators {
			if hasHolder(m) {
				holders[m] = declarable.name(model.Unexported(s.Name()) + model.Capital(m.Func.Name()) + "Results")
				global.reserve(holders[m])
			}
		}
		bySource[s.Source] = append(bySource[s.Source], s)
	}
	files := map[string][]byte{}
	for source, states := range bySource {
		f := &file{speller: newSpeller(pkg.Types, global), states: states, codecs: codecs, sources: sources, holders: holders, declared: pkg.Declared}
		data, err := f.render()
		if err != nil {
			return nil, fmt.Errorf("writing the code for %s (this is a bug in syncgen): %w", source, err)
		}
		files[generated.Path(source)] = data
	}
	return files, nil
}

// A file is one output.
type file struct {
	*speller
	states  []*model.State
	codecs  map[*model.State]string // the name of each state's codec type
	sources map[*model.State]sourceNames
	// holders names the struct that holds a mutator's results, if it needs one.
	holders  map[*model.Method]string
	declared map[string]bool // see [model.Package]
}

func (f *file) render() ([]byte, error) {
	// Locals must avoid the names of imports, which only a first pass can tell.
	f.declarations()
	decls := f.declarations()

	out := jen.NewFile(f.pkg.Name())
	out.HeaderComment(generated.Header + buildLine(f.states))
	out.Add(f.imports())
	for _, decl := range decls {
		out.Line().Add(decl)
	}
	var buf bytes.Buffer
	err := out.Render(&buf)
	return buf.Bytes(), err
}

func (f *file) declarations() []jen.Code {
	decls := []jen.Code{
		doc("If this does not compile, syncgen and its runtime differ in version: update the older, and run syncgen again.").
			Const().Id("_").Op("=").Add(f.runtime("SupportsGenerator3")),
	}
	for _, s := range f.states {
		decls = append(decls, newWriter(f, s).declarations()...)
	}
	return decls
}

// doc returns a comment, wrapped as a person would wrap it.
func doc(format string, args ...any) *jen.Statement {
	const width = 80
	comment, line := jen.Null(), "//"
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if len(line)+len(word) >= width && line != "//" {
			comment.Comment(line).Line()
			line = "//"
		}
		line += " " + word
	}
	return comment.Comment(line).Line()
}

// userDoc returns the user's comment, less its directives.
func userDoc(group *ast.CommentGroup) *jen.Statement {
	comment := jen.Null()
	for line := range strings.Lines(group.Text()) {
		if line = strings.TrimSuffix(line, "\n"); line != "" && line[0] != '\t' {
			line = " " + line
		}
		comment.Comment("//" + line).Line()
	}
	return comment
}
