package emit

import (
	"go/scanner"
	"go/token"
	"maps"
	"strconv"
)

// A scope hands out names that are used neither in it nor in those around it.
type scope struct {
	outer *scope
	taken map[string]bool
}

func newScope(outer *scope, taken map[string]bool) *scope {
	s := &scope{outer, map[string]bool{}}
	maps.Copy(s.taken, taken)
	return s
}

func (s *scope) has(name string) bool { return s != nil && (s.taken[name] || s.outer.has(name)) }

func (s *scope) reserve(names ...string) {
	for _, name := range names {
		s.taken[name] = true
	}
}

// reserveIn reserves the names that a piece of code looks up in its scope.
func (s *scope) reserveIn(code string) {
	var scan scanner.Scanner
	scan.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	for last := token.ILLEGAL; last != token.EOF; {
		_, tok, name := scan.Scan()
		if tok == token.IDENT && last != token.PERIOD {
			s.reserve(name)
		}
		last = tok
	}
}

// name takes want if it is free, and otherwise the first of want2, want3…
func (s *scope) name(want string) string {
	name := want
	for n := 2; s.has(name) || token.IsKeyword(name); n++ {
		name = want + strconv.Itoa(n)
	}
	s.reserve(name)
	return name
}
