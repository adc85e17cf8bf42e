package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/stack"
)

// A node is a JSON value. Package encoding/json cannot serve here: it replaces bytes
// that are not UTF-8, merges repeated keys, and stops short of a state's depth.
type node struct {
	kind nodeKind
	// raw is the value as it was written, and text is a string's content, or else raw.
	raw, text string
	// before is all that was written before the value, from which errors tell its line.
	before string
	// items are an array's elements, or an object's keys and values in turn.
	items []node
}

type nodeKind uint8

const (
	nullNode nodeKind = iota
	boolNode
	numberNode
	stringNode
	arrayNode
	objectNode
	// A wordNode is text that may stand for any scalar: an object's key, or an
	// argument that is not JSON.
	wordNode
)

func word(text string) node { return node{kind: wordNode, raw: text, text: text} }

// member returns the value of an object that has the given key alone.
func (n node) member(key string) (value node, ok bool) {
	if n.kind != objectNode || len(n.items) != 2 || n.items[0].raw != `"`+key+`"` {
		return node{}, false
	}
	return n.items[1], true
}

// A scanner reads JSON. Its first error is sticky.
type scanner struct {
	text  string
	at    int
	depth int
	err   error
}

// parseJSON reads a text that holds one value.
func parseJSON(text string) (node, error) {
	s := scanner{text: text}
	n := s.value()
	if s.skipSpace(); s.at < len(text) {
		s.fail("more follows the value")
	}
	return n, s.err
}

func (s *scanner) fail(why string) {
	if s.err == nil {
		s.err = fmt.Errorf("malformed JSON on line %d: %s", 1+strings.Count(s.text[:s.at], "\n"), why)
	}
}

func (s *scanner) skipSpace() { s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], " \t\r\n")) }

// take consumes the token if it comes next.
func (s *scanner) take(token string) bool {
	if s.skipSpace(); s.err != nil || !strings.HasPrefix(s.text[s.at:], token) {
		return false
	}
	s.at += len(token)
	return true
}

func (s *scanner) value() (n node) {
	s.skipSpace()
	start := s.at
	n.before = s.text[:start]
	switch {
	case s.take("null"):
	case s.take("true") || s.take("false"):
		n.kind = boolNode
	case s.take(`"`):
		n.kind, n.text = stringNode, s.string()
	case s.take("["):
		n.kind = arrayNode
		s.list("]", func() { n.items = append(n.items, s.value()) })
	case s.take("{"):
		n.kind = objectNode
		s.list("}", func() {
			key := s.value()
			if key.kind != stringNode || !s.take(":") {
				s.fail("want a quoted key and a colon")
			}
			key.kind = wordNode
			n.items = append(n.items, key, s.value())
		})
	default:
		n.kind = numberNode
		s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], "+-.0123456789eE"))
		if !json.Valid([]byte(s.text[start:s.at])) {
			s.at = start
			s.fail(s.whyNoValue())
		}
	}
	if n.raw = s.text[start:s.at]; n.kind != stringNode {
		n.text = n.raw
	}
	return n
}

// whyNoValue names the mistake where a value should come next.
func (s *scanner) whyNoValue() string {
	rest, _, _ := strings.Cut(s.text[s.at:], "\n")
	rest = strings.TrimSpace(rest)
	switch {
	case strings.TrimSpace(s.text) == "":
		return "the text is empty"
	case rest == "":
		return "the text ends before the value does"
	case strings.IndexAny(rest, "]}") == 0 && strings.HasSuffix(strings.TrimSpace(s.text[:s.at]), ","):
		return "a comma comes before " + rest[:1]
	case strings.IndexAny(rest, "/#") == 0:
		return "JSON has no comments"
	}
	return Shorten(Printable(rest), 20) + " is no value; text, and NaN too, goes in double quotes"
}

func (s *scanner) list(end string, item func()) {
	for first := true; s.err == nil && !s.take(end); first = false {
		if !first && !s.take(",") {
			s.fail("want a comma or " + end)
		}
		if s.depth++; s.depth%stack.Levels == 0 {
			stack.Fresh(item)
		} else {
			item()
		}
		s.depth--
	}
}

// string reads the rest of a string. It undoes [JSONString].
func (s *scanner) string() string {
	var b []byte
	for s.err == nil {
		rest := s.text[s.at:]
		switch i := strings.IndexAny(rest, "\"\\\n"); {
		case i < 0 || rest[i] == '\n':
			s.fail("a string does not end")
		case rest[i] == '"':
			s.at += i + 1
			return string(append(b, rest[:i]...))
		default:
			var err error
			if b, rest, err = unescape(append(b, rest[:i]...), rest[i:]); err != nil {
				s.fail(err.Error())
			}
			s.at = len(s.text) - len(rest)
		}
	}
	return ""
}

// unescape appends what the escape at the start of text stands for.
func unescape(b []byte, text string) (_ []byte, rest string, err error) {
	if len(text) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return append(b, "\"\\/\b\f\n\r\t"[i]), text[2:], nil
		}
	}
	switch r, rest := codeUnit(text); {
	case r >= 0xdc80 && r <= 0xdcff:
		return append(b, byte(r)), rest, nil
	case r >= 0 && !utf16.IsSurrogate(r):
		return utf8.AppendRune(b, r), rest, nil
	default:
		low, rest := codeUnit(rest)
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return utf8.AppendRune(b, r), rest, nil
		}
	}
	return b, text, errors.New("a bad escape in a string")
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text string) (r rune, rest string) {
	if len(text) >= 6 && strings.HasPrefix(text, `\u`) {
		if n, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(n), text[6:]
		}
	}
	return -1, text
}
