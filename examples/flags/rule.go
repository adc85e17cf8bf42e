package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"hash/crc32"
	"strconv"
)

// A User is a set of attributes, such as id and country.
type User map[string]string

// A Rule says for whom a flag is on. The types below are its cases.
type Rule interface {
	Match(User) bool
	fmt.Stringer
}

type (
	// Always is on, or off, for everyone.
	Always bool
	// Percent is on for that share of users, chosen by id.
	Percent uint8
	// Is tests one attribute.
	Is struct{ Attribute, Value string }
	// Not inverts a rule.
	Not struct{ Rule Rule }
	// And needs both of its rules.
	And struct{ Left, Right Rule }
	// Or needs either.
	Or struct{ Left, Right Rule }
)

func (r Always) Match(User) bool    { return bool(r) }
func (r Percent) Match(u User) bool { return crc32.ChecksumIEEE([]byte(u["id"]))%100 < uint32(r) }
func (r Is) Match(u User) bool      { return u[r.Attribute] == r.Value }
func (r Not) Match(u User) bool     { return !r.Rule.Match(u) }
func (r And) Match(u User) bool     { return r.Left.Match(u) && r.Right.Match(u) }
func (r Or) Match(u User) bool      { return r.Left.Match(u) || r.Right.Match(u) }

func (r Always) String() string  { return strconv.FormatBool(bool(r)) }
func (r Percent) String() string { return fmt.Sprintf("percent(%d)", uint8(r)) }
func (r Is) String() string      { return fmt.Sprintf("%s == %q", r.Attribute, r.Value) }
func (r Not) String() string     { return fmt.Sprintf("!(%v)", r.Rule) }
func (r And) String() string     { return fmt.Sprintf("(%v && %v)", r.Left, r.Right) }
func (r Or) String() string      { return fmt.Sprintf("(%v || %v)", r.Left, r.Right) }

// parseRule reads a rule in Go's syntax, such as: plan == "pro" || !(country == "de") && percent(20)
func parseRule(text string) (Rule, error) {
	expr, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	var convert func(ast.Expr) Rule
	convert = func(expr ast.Expr) Rule {
		switch e := ast.Unparen(expr).(type) {
		case *ast.Ident:
			if e.Name == "true" || e.Name == "false" {
				return Always(e.Name == "true")
			}
		case *ast.CallExpr:
			var p Percent
			if _, err := fmt.Sscanf(types.ExprString(e), "percent(%d)", &p); err == nil && p <= 100 {
				return p
			}
		case *ast.UnaryExpr:
			if e.Op == token.NOT {
				return Not{convert(e.X)}
			}
		case *ast.BinaryExpr:
			attribute, named := e.X.(*ast.Ident)
			value, err := strconv.Unquote(types.ExprString(e.Y))
			switch {
			case e.Op == token.LAND:
				return And{convert(e.X), convert(e.Y)}
			case e.Op == token.LOR:
				return Or{convert(e.X), convert(e.Y)}
			case e.Op == token.EQL && named && err == nil:
				return Is{attribute.Name, value}
			}
		}
		err = fmt.Errorf("%s is not a rule", types.ExprString(expr))
		return nil
	}
	rule := convert(expr)
	return rule, err
}
