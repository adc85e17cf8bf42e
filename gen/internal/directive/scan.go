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
	Type *ast.TypeSpec // for State and Dropped
	Func *ast.FuncDecl // for Update, Read and Migrate
}

var place = map[Verb]string{
	State:   "directly above a top-level struct type",
	Dropped: "directly above a top-level struct type",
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

// documentedBy maps doc comments to their functions and types. The comment on a
// group of several types belongs to none.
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
					if len(decl.Specs) == 1 {
						nodes[decl.Doc] = spec
					}
				}
			}
		}
	}
	return nodes
}

func (u Use) checkPlace(earlier []Use) error {
	var ok bool
	switch u.Verb {
	case State, Dropped:
		ok = u.Type != nil
	case Update, Read:
		ok = u.Func != nil && u.Func.Recv != nil
	case Migrate:
		ok = u.Func != nil && u.Func.Recv == nil
	case Allow:
		ok = u.Func != nil || u.inBody()
	}
	if !ok {
		return fmt.Errorf("misplaced %s%s; put it %s, with no blank line between", prefix, u.Verb, place[u.Verb])
	}
	exclusive := func(u Use) bool { return u.Verb != Dropped && u.Verb != Allow }
	if i := slices.IndexFunc(earlier, exclusive); i >= 0 && exclusive(u) {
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
