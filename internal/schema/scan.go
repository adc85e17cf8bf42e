package schema

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// quote returns a name as the text form writes it: bare if it can be.
func quote(name string) string {
	if name == "" || strings.ContainsFunc(name, endsWord) {
		return strconv.Quote(name)
	}
	return name
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-/", r)
}

// A scanner takes tokens off the front of one line. Its first error is sticky.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) failf(format string, args ...any) {
	if s.err == nil {
		s.rest, s.err = "", fmt.Errorf(format, args...)
	}
}

func (s *scanner) unexpected(want string) {
	if s.rest == "" {
		s.failf("want %s at the end of the line", want)
	}
	s.failf("want %s at %.20q", want, s.rest)
}

func (s *scanner) skipSpace() { s.rest = strings.TrimLeft(s.rest, " \t") }

// accept consumes token if that is what comes next.
func (s *scanner) accept(token string) (ok bool) {
	s.skipSpace()
	s.rest, ok = strings.CutPrefix(s.rest, token)
	return ok
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(strconv.Quote(token))
	}
}

func (s *scanner) end() {
	if s.skipSpace(); s.rest != "" {
		s.unexpected("the end of the line")
	}
}

// name reads what quote wrote.
func (s *scanner) name() string {
	if s.skipSpace(); strings.HasPrefix(s.rest, `"`) {
		quoted, _ := strconv.QuotedPrefix(s.rest)
		name, err := strconv.Unquote(quoted)
		if err != nil {
			s.unexpected("a quoted name")
			return ""
		}
		s.rest = s.rest[len(quoted):]
		return name
	}
	n := strings.IndexFunc(s.rest, endsWord)
	if n < 0 {
		n = len(s.rest)
	}
	name := s.rest[:n]
	if s.rest = s.rest[n:]; n == 0 {
		s.unexpected("a name")
	}
	return name
}

func (s *scanner) number() int {
	word := s.name()
	n, err := strconv.Atoi(word)
	if err != nil || n < 0 {
		s.failf("want a number, got %.20q", word)
	}
	return n
}

// label reads a type's label, and returns it with the Go name that it holds.
func (s *scanner) label() (label, name string) {
	if s.skipSpace(); !strings.HasPrefix(s.rest, "#") {
		name = s.name()
		label = quote(name)
	}
	if s.accept("#") {
		label += "#" + strconv.Itoa(s.number())
	}
	return label, name
}
