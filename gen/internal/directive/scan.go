package directive

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Use is a directive and the declaration that it marks.
type Use struct {
	*Directive
	Pos  token.Pos
	File *ast.File
	// One of these is set.
	Type  *ast.TypeSpec
	Func  *ast.FuncDecl
	Field *ast.Field
}

var place = map[Verb]string{
	State:   "directly above a top-level struct type",
	Dropped: "directly above a top-level struct or interface type, or a field that has a oneof",
	OneOf:   "directly above a top-level interface type or a field",
	Local:   "directly above a field of a top-level struct type",
	Derived: "directly above a field of a top-level struct type",
	Rebuild: "directly above a method",
	Encode:  "directly above a function that is not a method",
	Decode:  "directly above a function that is not a method",
	Update:  "directly above a method",
	Read:    "directly above a method",
	Migrate: "directly above a function that is not a method",
	Allow:   "directly above a function or a statement",
}

// Scan returns a file's directives in order, and a diagnostic for each that is
// wrong or misplaced. Waivers are checked but not returned: [source.Program] reads them.
func Scan(file *ast.File) (uses []Use, faults []source.Diagnostic) {
	documented := documentedBy(file)
	for _, group := range file.Comments {
		first := len(uses)
		for _, comment := range group.List {
			d, err := Parse(comment.Text)
			if d != nil {
				use := Use{Directive: d, Pos: comment.Pos(), File: file}
				use.Type, _ = documented[group].(*ast.TypeSpec)
				use.Func, _ = documented[group].(*ast.FuncDecl)
				use.Field, _ = documented[group].(*ast.Field)
				if err = use.checkPlace(uses[first:]); err == nil && d.Verb != Allow {
					uses = append(uses, use)
				}
			}
			if err != nil {
				faults = append(faults, source.Diagnostic{Pos: comment.Pos(), Message: err.Error()})
			}
		}
	}
	return uses, faults
}

// documentedBy maps doc comments to their functions, types and fields. The comment
// on a group of several types belongs to none. A field has the one after it too.
func documentedBy(file *ast.File) map[*ast.CommentGroup]ast.Node {
	nodes := map[*ast.CommentGroup]ast.Node{}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			nodes[decl.Doc] = decl
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok {
					nodes[spec.Doc] = spec
					addFields(nodes, spec)
					if len(decl.Specs) == 1 {
						nodes[decl.Doc] = spec
					}
				}
			}
		}
	}
	return nodes
}

func addFields(nodes map[*ast.CommentGroup]ast.Node, spec *ast.TypeSpec) {
	for n := range ast.Preorder(spec) {
		if st, ok := n.(*ast.StructType); ok {
			for _, f := range st.Fields.List {
				nodes[f.Doc], nodes[f.Comment] = f, f
			}
		}
	}
}

func (u Use) checkPlace(earlier []Use) error {
	var ok bool
	switch u.Verb {
	case State:
		ok = u.Type != nil
	case Dropped, OneOf:
		ok = u.Type != nil || u.Field != nil
	case Local, Derived:
		ok = u.Field != nil
	case Update, Read, Rebuild:
		ok = u.Func != nil && u.Func.Recv != nil
	case Migrate, Encode, Decode:
		ok = u.Func != nil && u.Func.Recv == nil
	case Allow:
		ok = u.Func != nil || u.inBody()
	}
	if !ok {
		return fmt.Errorf("misplaced %s%s; put it %s, with no blank line between", prefix, u.Verb, place[u.Verb])
	}
	exclusive := func(u Use) bool { return u.Verb != Dropped && u.Verb != Allow }
	if i := slices.IndexFunc(earlier, exclusive); i >= 0 && exclusive(u) && (u.Verb != OneOf || earlier[i].Verb != OneOf) {
		return fmt.Errorf("%s%s follows %s%s on one declaration; keep one", prefix, u.Verb, prefix, earlier[i].Verb)
	}
	return nil
}

// inBody reports whether u lies among statements.
func (u Use) inBody() bool {
	found := false
	ast.Inspect(u.File, func(n ast.Node) bool {
		if n == nil || u.Pos < n.Pos() || u.Pos >= n.End() {
			return false
		}
		_, block := n.(*ast.BlockStmt)
		found = found || block
		return !found
	})
	return found
}
