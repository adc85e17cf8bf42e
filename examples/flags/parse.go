package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
)

// parseRule reads a rule in Go's syntax, such as: plan == "pro" || !(country == "de") && percent(20)
func parseRule(text string) (Rule, error) {
	expr, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return toRule(expr)
}

func toRule(expr ast.Expr) (Rule, error) {
	switch e := ast.Unparen(expr).(type) {
	case *ast.Ident:
		if e.Name == "true" || e.Name == "false" {
			return Always(e.Name == "true"), nil
		}
	case *ast.CallExpr:
		if types.ExprString(e.Fun) == "percent" && len(e.Args) == 1 {
			if n, err := strconv.ParseUint(types.ExprString(e.Args[0]), 10, 8); err == nil && n <= 100 {
				return Percent(n), nil
			}
		}
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			rule, err := toRule(e.X)
			return Not{rule}, err
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			left, leftErr := toRule(e.X)
			right, rightErr := toRule(e.Y)
			if e.Op == token.LAND {
				return And{left, right}, cmp.Or(leftErr, rightErr)
			}
			return Or{left, right}, cmp.Or(leftErr, rightErr)
		}
		attribute, named := e.X.(*ast.Ident)
		if value, err := strconv.Unquote(types.ExprString(e.Y)); e.Op == token.EQL && named && err == nil {
			return Is{attribute.Name, value}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a rule", types.ExprString(expr))
}
