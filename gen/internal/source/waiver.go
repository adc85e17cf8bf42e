package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// Waived reports whether pos is inside a statement or function that is marked
// //syncgen:allow.
func (p *Program) Waived(pos token.Pos) bool {
	return slices.ContainsFunc(p.waivers[p.Fset.File(pos)], func(n ast.Node) bool {
		return n.Pos() <= pos && pos < n.End()
	})
}

func waivedNodes(fset *token.FileSet, file *ast.File) []ast.Node {
	var nodes []ast.Node
	for _, group := range file.Comments {
		if !slices.ContainsFunc(group.List, isWaiver) {
			continue
		}
		if n := markedBy(fset, file, group); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func isWaiver(c *ast.Comment) bool {
	return strings.Fields(c.Text)[0] == "//syncgen:allow"
}

// markedBy returns the outermost statement or function that starts on the
// comment's own line or, for a comment that stands alone, on the next one.
func markedBy(fset *token.FileSet, file *ast.File, comment *ast.CommentGroup) ast.Node {
	line := func(pos token.Pos) int { return fset.PositionFor(pos, false).Line }
	first, next := line(comment.Pos()), line(comment.End())+1
	var closed ast.Node // the outermost statement that the comment trails
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.BlockStmt:
		case ast.Stmt, *ast.FuncDecl:
			switch start := line(n.Pos()); {
			case start == first, start == next && closed == nil:
				return n
			case closed == nil && line(n.End()) == first:
				closed = n
			}
		}
	}
	return closed
}
