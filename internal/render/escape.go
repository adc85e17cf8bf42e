package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Name returns s as it is if that is plain to read, and otherwise quoted.
func Name(s string) string {
	if s != "" && isPlainASCII(s) && strings.TrimSpace(s) == s {
		return s
	}
	if quoted := strconv.Quote(s); s == "" || len(quoted) != len(s)+2 || strings.TrimSpace(s) != s {
		return quoted
	}
	return s
}

// isPlainASCII reports whether s needs no escape in any style. Most text does not.
func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' || s[i] == '"' || s[i] == '\\' {
			return false
		}
	}
	return true
}

// Printable returns s with Go's escapes in place of whatever a terminal might
// act on or hide: control characters, line breaks, direction marks, bad UTF-8.
func Printable(s string) string {
	return escape(s, "", func(raw string, _ rune) string {
		quoted := strconv.Quote(raw)
		return quoted[1 : len(quoted)-1]
	})
}

// JSONString returns s as a JSON string that is as safe to print as
// [Printable]'s result. A byte that is not UTF-8 becomes the lone surrogate
// U+DC00 plus its value, so that no two strings look alike.
func JSONString(s string) string {
	return `"` + escape(s, `"\`, func(raw string, r rune) string {
		switch {
		case strings.ContainsRune("\"\\\n\r\t", r):
			return strconv.Quote(raw)[1:3]
		case len(raw) == 1 && r == utf8.RuneError:
			r = 0xdc00 + rune(raw[0])
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, r)
	}) + `"`
}

// escape replaces each bad byte, and each rune that is special or not printable.
func escape(s, special string, replace func(raw string, r rune) string) string {
	if isPlainASCII(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if !strconv.IsPrint(r) || size == 1 && r == utf8.RuneError || strings.ContainsRune(special, r) {
			b.WriteString(replace(s[:size], r))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Shorten returns s, cut to about n bytes if it is longer.
func Shorten(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}
