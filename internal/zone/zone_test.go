package zone

import (
	"encoding/binary"
	"testing"
	"time"
	_ "time/tzdata"
)

func load(t *testing.T, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

// invented returns a zone that no database has, with the rules of central Europe.
func invented(t *testing.T, name string) *time.Location {
	t.Helper()
	block := append([]byte("TZif2"), make([]byte, 15)...)
	for _, n := range []uint32{0, 0, 0, 0, 1, 4, 3600} { // the counts, and the one zone's offset
		block = binary.BigEndian.AppendUint32(block, n)
	}
	block = append(block, "\x00\x00CET\x00"...)
	loc, err := time.LoadLocationFromTZData(name, append(append(block, block...), "\nCET-1CEST,M3.5.0,M10.5.0/3\n"...))
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func TestAStoredTimeKeepsItsNameAndRules(t *testing.T) {
	const layout = time.RFC3339Nano + " MST"
	for _, loc := range []*time.Location{
		time.UTC, load(t, "Europe/Berlin"), load(t, "Australia/Lord_Howe"), load(t, "Etc/GMT+5"), load(t, "Etc/UTC"), load(t, "CET"),
		time.FixedZone("CET", 3600), time.FixedZone("GMT", 0), time.FixedZone("Europe/Berlin", 3600), time.FixedZone("", -1),
		invented(t, "Office"),
	} {
		for _, year := range []int{1, 1900, 2027, 2500} {
			want := time.Date(year, 3, 27, 9, 0, 0, 1, loc)
			got := Stored(want)
			if got.Location().String() != loc.String() || got != Stored(got) || Of(got) != Of(want) {
				t.Errorf("%v in %s came back as %v in %s", want, loc, got, got.Location())
			}
			for months := range 12 {
				if a, b := got.AddDate(0, months, 0).Format(layout), want.AddDate(0, months, 0).Format(layout); a != b {
					t.Errorf("%s: got %s, want %s", loc, a, b)
				}
			}
		}
	}
}

func TestOtherZoneDataKeepsTheNameAndTheClock(t *testing.T) {
	for _, z := range []Zone{
		{"Mars/Olympus", true, 5400}, {"Europe/Berlin", true, 5400}, {"Local", true, 5401}, {"../etc/passwd", true, 0}, {"UTC", true, 0},
	} {
		got := z.Time(1e9, 0)
		if _, offset := got.Zone(); offset != z.Offset || got.Location().String() != z.Name || Of(got) != z || got != z.Time(1e9, 0) {
			t.Errorf("%v was read as %v, and stored again as %v", z, got, Of(got))
		}
	}
	// A stand-in leads back to the rules wherever they agree with it.
	summer := Zone{"Europe/Berlin", true, 3600}.Time(time.Date(2027, 7, 1, 0, 0, 0, 0, time.UTC).Unix(), 0)
	if name, _ := Stored(summer.AddDate(0, 6, 0)).Zone(); name != "CET" {
		t.Errorf("in winter the zone is %s", name)
	}
}

func TestLocalIsStoredByItsName(t *testing.T) {
	defer func(local *time.Location) { time.Local = local }(time.Local)
	for given, want := range map[string]string{
		"Asia/Tehran": "Asia/Tehran", "/usr/share/zoneinfo/Europe/Paris": "Europe/Paris", "/srv/zone": "Local",
	} {
		time.Local = invented(t, given)
		if got := Of(time.Unix(0, 0)); got != (Zone{want, true, 3600}) {
			t.Errorf("%s is stored as %v", given, got)
		}
	}
	time.Local = load(t, "Etc/UTC")
	if got := Stored(time.Now()); got.Location() != time.UTC {
		t.Errorf("got %v", got.Location())
	}
}
