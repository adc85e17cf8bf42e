package timeline

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/render"
)

// MomentHelp says how to write a [Moment].
const MomentHelp = "a revision, a time such as 2006-01-02T15:04:05Z, a time ago such as -10m, or now"

// A Moment is a point in a state's history. It is a [flag.Value].
type Moment struct {
	// Given is false for the zero Moment, and Now is true for "now".
	Given, Now bool
	// Revision counts if Time is zero.
	Revision uint64
	Time     time.Time
}

// Set reads what [MomentHelp] describes.
func (m *Moment) Set(text string) (err error) {
	*m = Moment{Given: true, Now: text == "now"}
	if revision, err := strconv.ParseUint(text, 10, 64); err == nil || m.Now {
		m.Revision = revision
		return nil
	}
	if ago, err := ParseDuration(strings.TrimPrefix(text, "-")); err == nil && ago > 0 && text[0] != '+' {
		m.Time = time.Now().Add(-ago)
		return nil
	}
	if m.Time, err = render.ParseTime(text); err != nil || m.Time.IsZero() {
		return errors.New("want " + MomentHelp)
	}
	return nil
}

// LooksLikeMoment reports whether a word is meant as a moment, well formed or not, rather than as a path.
func LooksLikeMoment(word string) bool {
	return word == "now" || strings.IndexAny(word, "+-0123456789") == 0
}

// ParseDuration is [time.ParseDuration], and also reads a whole number of days in front, as in 30d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	digits, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0, err
	}
	const day = 24 * time.Hour
	part, err := time.ParseDuration(cmp.Or(rest, "0"))
	if err != nil || part >= day || strings.ContainsAny(rest, "+-") {
		return 0, errors.New("only a part of a day may follow the days")
	}
	return time.Duration(days)*day + part, nil
}

// String is for package flag. A Moment has no default to show.
func (m *Moment) String() string { return "" }

// AtRevision returns the moment of a revision.
func AtRevision(revision uint64) Moment { return Moment{Given: true, Revision: revision} }

// IsNow reports whether m is "now", or the zero Moment, which stands for it.
func (m Moment) IsNow() bool { return m.Now || !m.Given }
