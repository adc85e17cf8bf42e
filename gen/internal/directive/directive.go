// Package directive reads the //syncgen: comments of a file, and finds what each
// one is attached to.
package directive

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Verb is the word after "//syncgen:".
type Verb string

// The verbs.
const (
	State   Verb = "state"
	Update  Verb = "update"
	Read    Verb = "read"
	Migrate Verb = "migrate"
	Dropped Verb = "dropped"
	Allow   Verb = "allow"
	Local   Verb = "local"
	Derived Verb = "derived"
	Rebuild Verb = "rebuild"
	OneOf   Verb = "oneof"
	Encode  Verb = "encode"
	Decode  Verb = "decode"
)

var usage = map[Verb]string{
	State:   "//syncgen:state [id=X] [version=N]",
	Update:  "//syncgen:update [id=X] [retired]",
	Read:    "//syncgen:read",
	Migrate: "//syncgen:migrate",
	Dropped: "//syncgen:dropped NAME...",
	Allow:   "//syncgen:allow REASON",
	Local:   "//syncgen:local",
	Derived: "//syncgen:derived",
	Rebuild: "//syncgen:rebuild",
	OneOf:   "//syncgen:oneof [[NAME=]TYPE...]",
	Encode:  "//syncgen:encode",
	Decode:  "//syncgen:decode",
}

// A Directive is one comment's verb and arguments. What is not given is zero.
type Directive struct {
	Verb    Verb
	ID      string
	Version int
	Retired bool
	Names   []string // of Dropped, and the cases of OneOf as they are written
}

const prefix = "//syncgen:"

var (
	lookalike = regexp.MustCompile(`(?is)^/[/*][\s/]?\s*syncgen\s*:(\s*)(.*?)\s*(\*/)?$`)
	validID   = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./:-]*$`)
	validCase = regexp.MustCompile(`^([^\s=",]+=)?[^\s="]*[^\s=",]$`)
	word      = regexp.MustCompile(`"(\\.|[^"\\])*"(\s|$)|\S+`)
)

// Parse reads one comment. It returns nil for a comment that is no directive,
// and an error for one that is wrong or only looks like one.
func Parse(comment string) (*Directive, error) {
	if text, ok := strings.CutPrefix(comment, prefix); ok && strings.TrimLeft(text, " \t") == text {
		return parse(text)
	}
	if text, ok := strings.CutPrefix(comment, "//syncgen "); ok {
		if d, err := parse(text); err == nil && d.Verb != Allow && d.Verb != Dropped && d.Verb != OneOf { // those can read as prose
			return nil, fmt.Errorf("this comment is not a directive and would be ignored; write %s%s, with a colon", prefix, strings.TrimSpace(text))
		}
	}
	m := lookalike.FindStringSubmatch(comment)
	if m == nil {
		return nil, nil
	}
	// Prose may begin with the tool's name, but then it does not read as a directive.
	gap, text := m[1], m[2]
	_, err := parse(text)
	if err == nil || strings.HasPrefix(comment, prefix) || gap == "" && len(strings.Fields(text)) == 1 {
		return nil, fmt.Errorf("this comment is not a directive and would be ignored; write %s%s, with no space", prefix, strings.Join(strings.Fields(text), " "))
	}
	return nil, nil
}

func parse(text string) (*Directive, error) {
	words := word.FindAllString(text, -1)
	if len(words) == 0 {
		words = []string{""}
	}
	d := &Directive{Verb: Verb(words[0])}
	if usage[d.Verb] == "" {
		return nil, fmt.Errorf("unknown directive %s%s; the directives are state, update, read, migrate, dropped, allow, local, derived, rebuild, oneof, encode and decode", prefix, d.Verb)
	}
	if err := d.setArgs(words[1:]); err != nil {
		return nil, fmt.Errorf("%w; write %s", err, usage[d.Verb])
	}
	return d, nil
}

func (d *Directive) setArgs(args []string) error {
	if d.Verb == Allow {
		if len(args) == 0 {
			return errors.New("a waiver needs a reason")
		}
		return nil
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "//") }); i >= 0 {
		args = args[:i]
	}
	if d.Verb == Dropped {
		return d.setNames(args)
	}
	if d.Verb == OneOf {
		if i := slices.IndexFunc(args, func(arg string) bool { return !validCase.MatchString(arg) }); i >= 0 {
			return fmt.Errorf("bad case %s: separate types with spaces", args[i])
		}
		d.Names = args
		return nil
	}
	for _, arg := range args {
		switch key, value, _ := strings.Cut(arg, "="); {
		case key == "id" && d.ID == "" && (d.Verb == State || d.Verb == Update):
			if !validID.MatchString(value) {
				return fmt.Errorf("bad id %q: use letters, digits and _ . / : -", value)
			}
			d.ID = value
		case key == "version" && d.Version == 0 && d.Verb == State:
			n, err := strconv.Atoi(value)
			if err != nil || n < 1 || n > math.MaxInt32 {
				return fmt.Errorf("bad version %q: count from 1", value)
			}
			d.Version = n
		case arg == "format=2" && d.Verb == State: // It once asked for an upgrade, which every log now gets.
		case arg == "format=1" && d.Verb == State:
			return errors.New("logs of format 1 are no longer written: stop every process of an earlier release, " +
				"and remove format=1, after which the first write upgrades the log")
		case arg == "retired" && !d.Retired && d.Verb == Update:
			d.Retired = true
		default:
			return fmt.Errorf("unknown or repeated argument %q", arg)
		}
	}
	return nil
}

// setNames takes bare names, and quoted ones for those with spaces or commas.
func (d *Directive) setNames(args []string) error {
	if len(args) == 0 {
		return errors.New("nothing is named")
	}
	for _, arg := range args {
		name, err := strings.TrimSpace(arg), error(nil)
		if arg[0] == '"' {
			name, err = strconv.Unquote(name)
		}
		if err != nil || name == "" || arg[0] != '"' && strings.Contains(name, ",") {
			return fmt.Errorf("bad name %s: separate names with spaces", arg)
		}
		d.Names = append(d.Names, name)
	}
	return nil
}
