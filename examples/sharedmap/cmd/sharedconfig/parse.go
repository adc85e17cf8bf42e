package main

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// parse splits a line into its command, in upper case, and its arguments. The command
// is empty for a blank line, a comment and a line that cannot be read as text.
func parse(line string) (command string, args []string, err error) {
	switch {
	case !utf8.ValidString(line):
		return "", nil, errors.New("the text is in another encoding, such as UTF-16 or Latin-1; save it as UTF-8")
	case strings.Contains(line, "\r"):
		return "", nil, errors.New("the lines end in a bare carriage return; save them with LF or CRLF")
	case strings.HasPrefix(strings.TrimSpace(line), "#"):
		return "", nil, nil
	}
	command, rest := strings.TrimSpace(line), ""
	if i := strings.IndexFunc(command, unicode.IsSpace); i >= 0 {
		command, rest = command[:i], command[i:]
	}
	command = strings.ToUpper(command)
	for more := rest != ""; more; {
		var arg string
		if arg, rest, more, err = cutArg(rest); err != nil {
			return command, nil, err
		}
		args = append(args, arg)
	}
	return command, args, nil
}

// cutArg takes the first argument off s, and reports whether a comma follows it.
// An argument in single or double quotes is taken as it is, but for a doubled
// quote, which stands for one.
func cutArg(s string) (arg, rest string, more bool, err error) {
	s = strings.TrimSpace(s)
	if !strings.HasPrefix(s, `"`) && !strings.HasPrefix(s, `'`) {
		arg, rest, more = strings.Cut(s, ",")
		if arg = strings.TrimSpace(arg); arg == "" {
			err = errors.New(`an argument is missing (write "" for an empty one)`)
		} else if strings.IndexAny(arg, "“”‘’„") == 0 {
			// Taken as text, they would let a comma inside them split the argument.
			err = errors.New(`an argument starts with a typographic quote (use " or ')`)
		}
		return arg, rest, more, err
	}

	quote, rest := s[:1], s[1:]
	for {
		text, after, closed := strings.Cut(rest, quote)
		if !closed {
			return "", "", false, errors.New("a quote is not closed")
		}
		arg += text
		var doubled bool
		if rest, doubled = strings.CutPrefix(after, quote); !doubled {
			break
		}
		arg += quote
	}
	stray, rest, more := strings.Cut(rest, ",")
	if strings.TrimSpace(stray) != "" {
		return "", "", false, errors.New("text follows a closing quote (double a quote to include it)")
	}
	return arg, rest, more, nil
}

// show quotes text that would otherwise be invisible, or act on the terminal.
func show(s string) string {
	if s == "" || s != strings.TrimSpace(s) || strings.ContainsFunc(s, func(r rune) bool {
		return r == unicode.ReplacementChar || !unicode.IsPrint(r)
	}) {
		return strconv.Quote(s)
	}
	return s
}
