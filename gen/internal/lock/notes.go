package lock

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// notes are the lines of an entry that are no part of its schema:
//
//	migrate from=1 body=5e0c21d7
//	value Jobs[].Phase Phase
//	value Timeout time.Duration
//	constants Phase Queued=0 Running=1
type notes struct {
	migration Migration
	values    []value
	constants map[string][]Constant // by the label of their type
	lines     map[string]int        // the line of each type's constants
}

// A Migration is the function that leads to a version of a state. The zero value is none.
type Migration struct {
	From        int
	Fingerprint string
}

// A Meaning is a named type, which says what a stored number or string stands for.
type Meaning struct {
	// Name has a package before it only if the type is from outside the user's modules.
	Name      string
	Constants []Constant
	Pos       token.Position
}

// A Constant is one value of an enum, written as in Go.
type Constant struct{ Name, Value string }

// A value is a place in the state that has a named type.
type value struct {
	path, label string
	line        int
}

// typeName returns the name in the label of v's type.
func (v value) typeName() string {
	name, _, _ := strings.Cut(v.label, "#")
	return name
}

// addType records a type's constants, and returns its label. That is its name, with
// "#2" and so on for namesakes from other packages that have other constants.
func (n notes) addType(m Meaning) string {
	for i, label := 2, m.Name; ; i, label = i+1, m.Name+"#"+strconv.Itoa(i) {
		if known, ok := n.constants[label]; !ok || slices.Equal(known, m.Constants) {
			n.constants[label] = m.Constants
			return label
		}
	}
}

func (v value) String() string {
	path := v.path
	if quoted := strconv.Quote(path); strings.ContainsAny(quoted, ` \`) {
		path = quoted
	}
	return "value " + path + " " + v.label
}

func constantsLine(label string, constants []Constant) string {
	line := "constants " + label
	for _, c := range constants {
		line += " " + c.Name + "=" + c.Value
	}
	return line
}

func (n notes) String() string {
	var b strings.Builder
	if m := n.migration; m.From != 0 {
		fmt.Fprintf(&b, "\tmigrate from=%d body=%s\n", m.From, m.Fingerprint)
	}
	for _, v := range n.values {
		fmt.Fprintf(&b, "\t%s\n", v)
	}
	for _, label := range slices.Sorted(maps.Keys(n.constants)) {
		if constants := n.constants[label]; len(constants) > 0 {
			fmt.Fprintf(&b, "\t%s\n", constantsLine(label, constants))
		}
	}
	return b.String()
}

func newNotes() notes { return notes{constants: map[string][]Constant{}, lines: map[string]int{}} }

// word matches text up to a space that is not between quotes.
var word = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\S)+`)

// read takes in the line of the given number if it is a note, and reports whether it is.
func (n *notes) read(text string, line int) (isNote bool, err error) {
	words := word.FindAllString(text, -1)
	if len(words) == 0 {
		return false, nil
	}
	switch words[0] {
	case "migrate":
		m := &n.migration
		if _, err := fmt.Sscanf(strings.Join(words, " "), "migrate from=%d body=%s", &m.From, &m.Fingerprint); err != nil || m.From < 1 {
			return true, errors.New("want migrate from=VERSION body=FINGERPRINT")
		}
	case "value":
		if len(words) != 3 {
			return true, errors.New("want value PATH TYPE")
		}
		if words[1][0] == '"' {
			words[1], err = strconv.Unquote(words[1])
		}
		n.values = append(n.values, value{words[1], words[2], line})
	case "constants":
		if len(words) < 3 {
			return true, errors.New("want constants TYPE NAME=VALUE…")
		}
		for _, pair := range words[2:] {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return true, fmt.Errorf("want NAME=VALUE, got %.20q", pair)
			}
			n.constants[words[1]], n.lines[words[1]] = append(n.constants[words[1]], Constant{name, value}), line
		}
	default:
		return false, nil
	}
	return true, err
}
