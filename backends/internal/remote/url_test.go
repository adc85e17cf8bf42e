package remote

import (
	"slices"
	"testing"
)

func TestListsOfURLs(t *testing.T) {
	for _, raw := range []string{
		"nats://u:p%2C@a,b:1?stream=s",
		"nats://u:p%2C@a,nats://b:1?stream=s",
		"NATS://u:p%2C@a/, NATS://u:p%2C@b:1/?stream=s",
	} {
		u, err := ParseURL(raw, "nats", "4222", "stream")
		if err != nil || u.User != "u" || u.Password != "p," || u.Params.Get("stream") != "s" || !slices.Equal(u.Hosts, []string{"a:4222", "b:1"}) {
			t.Errorf("ParseURL(%q) = %+v, %v", raw, u, err)
		}
	}
}
