package lock

import (
	"regexp"
	"strconv"
	"strings"
)

// newestFormat is the log format of a state that is new to the lock.
const newestFormat = 2

// stateLine matches the first line of an entry. The format is the lock's own
// addition to it, and no part of the schema.
var stateLine = regexp.MustCompile(`^(\s*state\s+("(?:\\.|[^"\\])*"|\S+)\s+version=\d+)(?:\s+format=([12]))?\s*$`)

// Format returns the log format of the state with the given id: the one that its
// directive states, or else the one in the lock, or else the newest. The versions
// of an id share their logs, and so their format.
//
// It reads only the first line of each entry, so a reset keeps the formats even of
// a damaged lock.
func Format(lock []byte, id string, stated int) int {
	if stated != 0 {
		return stated
	}
	found := 0
	for line := range strings.Lines(strings.TrimPrefix(string(lock), "\ufeff")) {
		if m := stateLine.FindStringSubmatch(line); m != nil && (m[2] == id || m[2] == strconv.Quote(id)) {
			_, format := cutFormat(line)
			found = max(found, format, 1)
		}
	}
	if found == 0 {
		return newestFormat
	}
	return found
}

// cutFormat splits the first line of an entry into the schema's part and the
// format, which is 0 in a lock of the first release.
func cutFormat(line string) (rest string, format int) {
	m := stateLine.FindStringSubmatch(line)
	if m == nil {
		return line, 0
	}
	format, _ = strconv.Atoi(m[3]) // Only an absent number fails.
	return m[1], format
}
