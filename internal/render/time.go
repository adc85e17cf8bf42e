package render

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

// Time returns t in RFC 3339's form, with seconds in the offset if it has any.
func Time(t time.Time) string {
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.Format(time.RFC3339Nano + ":00")
	}
	return t.Format(time.RFC3339Nano)
}

// zoneSuffix returns what follows the text of a stored time: [Europe/Berlin] for a zone
// with rules, as in RFC 9557, and (CET) for a fixed zone with a name.
func zoneSuffix(z zone.Zone) string {
	switch {
	case z.Rules:
		return "[" + z.Name + "]"
	case z.Name != "":
		return "(" + z.Name + ")"
	}
	return ""
}

// cutZone undoes [zoneSuffix]. The zone has no offset yet.
func cutZone(text string) (before string, z zone.Zone) {
	i := strings.IndexAny(text, "[(")
	if i < 0 {
		return text, z
	}
	if ends := text[i:i+1] + text[len(text)-1:]; ends != "[]" && ends != "()" {
		return text, z
	}
	return text[:i], zone.Zone{Name: text[i+1 : len(text)-1], Rules: text[i] == '['}
}

// time prints a stored time. In the plain JSON style it has no zone, so that any program can read it.
func (p *printer) time(t time.Time) {
	z := zone.Of(t)
	text := Time(t)
	if p.style != JSON {
		text += zoneSuffix(z)
	}
	if back, err := ParseTime(text); !p.is(exact) || err == nil && back.Equal(t) && zone.Of(back) == z {
		p.word(text)
		return
	}
	p.write(fmt.Sprintf("[%d,%d,%d", t.Unix(), t.Nanosecond(), z.Offset))
	if suffix := zoneSuffix(z); suffix != "" {
		p.write("," + JSONString(suffix))
	}
	p.write("]")
}

// timeLayouts include those that date(1), PostgreSQL and most log viewers print.
var timeLayouts = []string{
	time.RFC3339, time.RFC3339 + ":00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05 Z0700",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 UTC", "2006-01-02T15:04 UTC",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// goTime matches what Go prints for a time, in which the zone's abbreviation repeats the offset.
var goTime = regexp.MustCompile(`^(.* [+-]\d{4}) [\w+-]+(?: m=\S+)?$`)

var errTime = errors.New("write a time as 2006-01-02T15:04:05Z, or as 2006-01-02T15:04:05+01:00[Europe/Berlin]")

// ParseTime reads what [Time] returns, or a date or a time of day on a date in UTC. A
// space may stand for the T, and a zone's name may follow.
func ParseTime(text string) (time.Time, error) {
	text, z := cutZone(text)
	if m := goTime.FindStringSubmatch(text); m != nil {
		text = m[1]
	}
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	why := errTime
	for _, layout := range timeLayouts {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if wrong, ok := errors.AsType[*time.ParseError](err); ok && strings.HasSuffix(wrong.Message, "out of range") {
			why = errors.New("its" + strings.Replace(strings.TrimPrefix(wrong.Message, ":"), "out of", "is out of", 1))
		}
		if err != nil {
			continue
		}
		_, z.Offset = t.Zone()
		if z.Rules {
			loc, err := zone.Load(z.Name)
			if err != nil {
				return time.Time{}, err
			}
			if _, offset := t.In(loc).Zone(); offset != z.Offset {
				return time.Time{}, fmt.Errorf("the offset in %s is then %s", z.Name, t.In(loc).Format("-07:00"))
			}
		} else if z.Name != "" && !strings.Contains(layout, "Z") {
			break // A name alone does not give the offset.
		}
		return z.Time(t.Unix(), int64(t.Nanosecond())), nil
	}
	return time.Time{}, why
}

// appendTime reads a time's text, or an array of its seconds, nanoseconds, offset and perhaps zone.
func appendTime(b []byte, n node) ([]byte, error) {
	if n.kind != arrayNode {
		t, err := ParseTime(n.text)
		return AppendTime(b, t), err
	}
	var (
		z     zone.Zone
		parts [3]int64
	)
	if len(n.items) == len(parts)+1 {
		rest := ""
		if rest, z = cutZone(n.items[len(parts)].text); rest != "" {
			return b, errTime
		}
	} else if len(n.items) != len(parts) {
		return b, errTime
	}
	for i := range parts {
		var err error
		if parts[i], err = strconv.ParseInt(n.items[i].raw, 10, 64); err != nil {
			return b, err
		}
	}
	z.Offset = int(parts[2])
	return AppendTime(b, z.Time(parts[0], parts[1])), nil
}

// AppendTime appends the stored form of t.
func AppendTime(b []byte, t time.Time) []byte { return schema.AppendTime(b, t) }
