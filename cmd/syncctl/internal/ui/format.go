package ui

import (
	"fmt"
	"html/template"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
)

const (
	// maxShown is the largest stored value whose start is shown in a list.
	maxShown = 64 << 10
	// maxLine is the length at which its text is cut.
	maxLine = 300
)

var functions = template.FuncMap{
	"ago":   ago,
	"count": count,
	"size":  cli.Size[uint64],
	"utc":   func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") },
}

// shorten returns a value as one short line, or "" for none.
func shorten(v *render.Value) string {
	switch {
	case v == nil:
		return ""
	case len(v.Data) > maxShown:
		return "(" + cli.Size(len(v.Data)) + ")"
	}
	return render.Shorten(v.Text(render.Line), maxLine)
}

// count returns "1 entry" or "12,000 entries".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + many
}

func ago(t time.Time) string {
	const day = 24 * time.Hour
	switch d := time.Since(t); {
	case d < -time.Minute:
		return "in the future"
	case d < 2*time.Second:
		return "just now"
	case d < time.Minute:
		return fmt.Sprintf("%d s ago", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/day)
	}
}
