package lock

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

const (
	title  = "# What this package's states store, and what their numbers mean."
	header = title + `
# syncgen writes this file, and checks each change to the code against it.
# Commit it; after a merge conflict, run syncgen.
`
)

// A locked is a state as the lock records it.
type locked struct {
	*schema.State
	notes
	// namesTypes says that a number with no note had no named type. The earliest
	// locks have no notes. They are known by having neither the title nor a format.
	namesTypes bool
	line       int
}

func (l locked) String() string { return l.State.String() + l.notes.String() }

// statedFormat matches the end of an entry's first line in a lock that gives a log
// format, which no longer has any effect.
var statedFormat = regexp.MustCompile(`\s+format=[12]\s*$`)

func contents(states []locked) []byte {
	if len(states) == 0 {
		return nil
	}
	slices.SortFunc(states, func(a, b locked) int { return byKey(a.State, b.State) })
	data := []byte(header)
	for _, s := range states {
		data = append(append(data, '\n'), s.String()...)
	}
	return data
}

// parse returns the states in a lock: one list, or one for each side if the
// file has merge conflicts.
func parse(data []byte) ([][]locked, *schema.SyntaxError) {
	sides, err := splitConflicts(strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n"))
	if err != nil {
		return nil, err
	}
	states := make([][]locked, len(sides))
	for i, lines := range sides {
		if states[i], err = parseStates(lines); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// splitConflicts returns each side of a merge, with the lines that are not its
// own made blank so that the others keep their numbers.
func splitConflicts(lines []string) ([][]string, *schema.SyntaxError) {
	const ours, base, theirs, both = "<<<<<<<", "|||||||", "=======", ">>>>>>>"
	follows := map[string][]string{ours: {both}, base: {ours}, theirs: {ours, base}, both: {theirs}}

	left, right := make([]string, len(lines)), make([]string, len(lines))
	section, opened := both, 0
	for i, line := range lines {
		if marker := line[:min(len(line), len(both))]; follows[marker] != nil {
			if !slices.Contains(follows[marker], section) {
				return nil, &schema.SyntaxError{Line: i + 1, Err: errors.New("stray merge conflict marker")}
			}
			if section = marker; marker == ours {
				opened = i + 1
			}
			continue
		}
		if section == both || section == ours {
			left[i] = line
		}
		if section == both || section == theirs {
			right[i] = line
		}
	}
	switch {
	case section != both:
		return nil, &schema.SyntaxError{Line: opened, Err: errors.New("the merge conflict does not end")}
	case opened == 0:
		return [][]string{lines}, nil
	}
	return [][]string{left, right}, nil
}

func parseStates(lines []string) ([]locked, *schema.SyntaxError) {
	// An entry starts at each "state" line, and at any other text above the first.
	var starts []int
	for i, line := range lines {
		if words := strings.Fields(line); len(words) > 0 && (words[0] == "state" || starts == nil && words[0][0] != '#') {
			starts = append(starts, i)
		}
	}
	titled := slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, title) })
	var states []locked
	for i, start := range starts {
		end := len(lines)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		s, err := parseEntry(slices.Clone(lines[start:end]), start)
		if err != nil {
			return nil, err
		}
		s.namesTypes = s.namesTypes || titled
		states = append(states, s)
	}

	slices.SortStableFunc(states, func(a, b locked) int { return byKey(a.State, b.State) })
	for i := 1; i < len(states); i++ {
		if s := states[i]; byKey(states[i-1].State, s.State) == 0 {
			return nil, &schema.SyntaxError{Line: s.line, Err: fmt.Errorf("version %d of %s is listed twice", s.Version, s.ID)}
		}
	}
	return states, nil
}

// parseEntry reads the lines of one entry, above which there are so many others.
func parseEntry(lines []string, above int) (locked, *schema.SyntaxError) {
	entry := locked{notes: newNotes(), namesTypes: statedFormat.MatchString(lines[0]), line: above + 1}
	lines[0] = statedFormat.ReplaceAllString(lines[0], "")
	for i, line := range lines {
		isNote, err := entry.read(line, entry.line+i)
		if err != nil {
			return entry, &schema.SyntaxError{Line: entry.line + i, Err: err}
		}
		if isNote {
			lines[i] = ""
		}
	}
	s, err := schema.Parse(strings.Join(lines, "\n"))
	if syntax, ok := errors.AsType[*schema.SyntaxError](err); ok {
		return entry, &schema.SyntaxError{Line: above + syntax.Line, Err: syntax.Err}
	}
	entry.State = s
	return entry, nil
}
