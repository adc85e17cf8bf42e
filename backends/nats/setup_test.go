package nats

import "testing"

func TestCheckVersion(t *testing.T) {
	for version, fit := range map[string]bool{
		"": false, "2.9.25": false, "2.11.9": false, "2.12.0": false, "2.12.1-RC.2": false, "2.12.2": false,
		"2.12.3": true, "2.12.10": true, "2.15.0-dev": true, "3.0.0": true,
	} {
		if err := checkVersion(version); (err == nil) != fit {
			t.Errorf("version %q: got error %v", version, err)
		}
	}
}
