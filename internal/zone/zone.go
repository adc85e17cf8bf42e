// Package zone turns a time's location into what is stored for it, and back.
//
// Processes may have different zone data, or none. Whatever they have, a stored time
// shows the same clock and the same name in all of them, and is stored again as it was.
package zone

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"sync"
	"time"
)

// A Zone is what is stored of a time's location. The zero value is UTC.
type Zone struct {
	// Name is that of a zone with rules, such as Europe/Berlin, or else whatever
	// was given to [time.FixedZone].
	Name  string
	Rules bool
	// Offset is in seconds east of UTC, at the time's instant.
	Offset int
}

// Of returns the zone of t.
func Of(t time.Time) Zone {
	loc := t.Location()
	if loc == time.UTC {
		return Zone{}
	}
	abbreviation, offset := t.Zone()
	if name, ok := Name(loc); ok {
		return Zone{name, true, offset}
	}
	name := loc.String()
	if loc == time.Local {
		name = localName(name)
	}
	start, end := t.ZoneBounds()
	constant := start.IsZero() && end.IsZero()
	switch {
	case constant && offset == 0 && abbreviation == "UTC" && (loc == time.Local || name == "UTC"):
		return Zone{}
	case constant && name == abbreviation, name == "", name == "UTC":
		return Zone{name, false, offset}
	}
	lookup(name, loc)
	return Zone{name, true, offset}
}

// Time returns an instant in z. Equal results are also ==, and so can be map keys.
//
// If this process lacks z's rules, or they give another offset at that instant, the
// location is a stand-in that has z's name and keeps z's offset all year.
func (z Zone) Time(seconds, nanos int64) time.Time {
	t := time.Unix(seconds, nanos)
	if z == (Zone{}) {
		return t.UTC()
	}
	if z.Rules {
		if loc, err := Load(z.Name); err == nil {
			if _, offset := t.In(loc).Zone(); offset == z.Offset {
				return t.In(loc)
			}
		}
	}
	return t.In(z.Fixed())
}

// Stored returns what t is once it has been stored and read back.
func Stored(t time.Time) time.Time { return Of(t).Time(t.Unix(), int64(t.Nanosecond())) }

// Each location is made once and kept, since == on times compares their addresses.
var (
	mu     sync.Mutex // held while one is made
	fixed  sync.Map   // from a Zone to its *time.Location
	loaded sync.Map   // from a name to its rules
	names  sync.Map   // from a *time.Location that stands for a zone with rules to its name
)

type rules struct {
	loc *time.Location
	err error
}

// Fixed returns the location that has z's name, and z's offset all year.
func (z Zone) Fixed() *time.Location {
	return intern(&fixed, z, func() *time.Location {
		loc := time.FixedZone(z.Name, z.Offset)
		if z.Rules {
			names.Store(loc, z.Name)
		}
		return loc
	})
}

// Name returns the name of the zone with rules for which this package gave out loc.
func Name(loc *time.Location) (name string, ok bool) {
	found, _ := names.Load(loc)
	name, ok = found.(string)
	return name, ok
}

// Load returns this process's rules for a zone. The answer for a name never changes.
func Load(name string) (*time.Location, error) {
	r := lookup(name, nil)
	return r.loc, r.err
}

// lookup finds a zone in the database. If it is not there, it takes the rules of
// seen, which may have come from [time.LoadLocationFromTZData].
func lookup(name string, seen *time.Location) rules {
	return intern(&loaded, name, func() rules {
		loc, err := time.LoadLocation(name)
		switch {
		case err != nil && seen != nil:
			loc = seen
		case err != nil:
			return rules{err: err}
		case loc == time.UTC, loc == time.Local && localName(loc.String()) != name:
			return rules{err: errOtherName}
		}
		names.Store(loc, name)
		return rules{loc: loc}
	})
}

var errOtherName = errors.New("the zone has another name in this process")

func intern[K comparable, V any](m *sync.Map, key K, create func() V) V {
	if v, ok := m.Load(key); ok {
		return v.(V)
	}
	mu.Lock()
	defer mu.Unlock()
	v, ok := m.Load(key)
	if !ok {
		v = create()
		m.Store(key, v)
	}
	return v.(V)
}

// localName returns the name in the zone database of [time.Local], which calls itself
// given. Where the system does not say, as on Windows, that is "Local".
func localName(given string) string {
	if given == "Local" {
		given = systemZoneFile()
	}
	if strings.IndexAny(given, "/.") == 0 { // It is the path of a file.
		_, given, _ = strings.Cut(given, "zoneinfo/")
	}
	return cmp.Or(given, "Local")
}

var systemZoneFile = sync.OnceValue(func() string {
	target, _ := os.Readlink("/etc/localtime") // It is empty unless that is a link.
	return target
})
