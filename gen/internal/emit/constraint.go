package emit

import (
	"go/build/constraint"
	"go/version"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// language is the version of Go that the output is written in.
const language = "go1.26"

// buildLine returns the paragraph that keeps an output out of any build that
// lacks something it refers to, or "".
func buildLine(states []*model.State) string {
	var (
		all     constraint.Expr
		require func(constraint.Expr)
	)
	seen := map[string]bool{}
	require = func(expr constraint.Expr) {
		switch and, ok := expr.(*constraint.AndExpr); {
		case ok:
			require(and.X)
			require(and.Y)
		case all == nil:
			all = expr
		case !seen[expr.String()]:
			all = &constraint.AndExpr{X: all, Y: expr}
		}
		seen[expr.String()] = true
	}
	for _, s := range states {
		for _, expr := range s.Constraints {
			require(expr)
		}
	}
	if all == nil {
		return ""
	}
	// A release in a constraint also sets the file's language version.
	if v := constraint.GoVersion(all); v != "" && version.Compare(v, language) < 0 {
		require(&constraint.TagExpr{Tag: language})
	}
	return "\n\n//go:build " + all.String()
}
