package timeline

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		earlier := time.Now().Add(-90 * time.Minute)
		for text, want := range map[string]Moment{
			"0": {}, "41": {Revision: 41}, "now": {Now: true},
			"-1h30m": {Time: earlier}, "90m": {Time: earlier},
			"1999-12-31T23:30:00+01:00": {Time: earlier}, "1999-12-31 22:30:00": {Time: earlier},
			"1999-12-31 22:30:00Z": {Time: earlier}, "1999-12-31 22:30": {Time: earlier}, "1999-12-31 23:30:00+01": {Time: earlier},
			"1999-12-31 22:30:00 UTC": {Time: earlier}, "1999-12-31t22:30:00z": {Time: earlier}, "1999-12-31 23:30:00 +01:00": {Time: earlier},
			"1999-12-31 23:30:00 +0100 CET m=+0.5": {Time: earlier}, "-1d12h": {Time: time.Now().Add(-36 * time.Hour)},
			"1999-12-31 17:30:00 -0500": {Time: earlier}, "-2d": {Time: time.Now().Add(-48 * time.Hour)},
		} {
			var got Moment
			if err := got.Set(text); err != nil || !got.Given || got.Now != want.Now || got.Revision != want.Revision || !got.Time.Equal(want.Time) {
				t.Errorf("%s: got %#v, %v", text, got, err)
			}
		}
		for _, text := range []string{"", "-3", "noon", "--1m", "+1m", "-0", "1.5d", "1d-1h", "1d1d", "1999-12-31 23:30:00 CET", "12/31/1999"} {
			if new(Moment).Set(text) == nil {
				t.Errorf("%q was accepted", text)
			}
		}
	})
}
