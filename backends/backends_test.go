package backends_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/backends"
)

// names opens a location, creates the given segments and lists all there are.
func names(t *testing.T, location string, create ...string) []string {
	t.Helper()
	store, err := backends.Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for _, name := range create {
		if _, err := store.Open(t.Context(), name); err != nil {
			t.Fatal(err)
		}
	}
	list, err := store.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestEverySpellingOfAFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	names(t, "my data", "x")
	absolute := "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
	for _, location := range []string{
		filepath.Join(dir, "my data"), "./my data", "file://my data", "FILE://my%20data", "file://" + absolute + "/my%20data",
	} {
		if got := names(t, location); !slices.Equal(got, []string{"x"}) {
			t.Errorf("%s holds %q", location, got)
		}
	}
}

func TestEachMemoryStoreIsNew(t *testing.T) {
	names(t, "mem://", "x")
	if got := names(t, "mem://", "y"); !slices.Equal(got, []string{"y"}) {
		t.Errorf("the second store holds %q", got)
	}
}

// None of these gets as far as connecting.
func TestBadLocations(t *testing.T) {
	t.Chdir(t.TempDir())
	for location, want := range map[string]string{
		"":                                              "no store is given",
		"redis://u:hunter2@127.0.0.1":                   `unknown kind of store "redis": use mem://, file://, postgres://, nats://, etcd://`,
		"postgres:/u:hunter2@127.0.0.1":                 "malformed",
		"nats//u:hunter2@127.0.0.1":                     "malformed",
		" etcd://u:hunter2@127.0.0.1":                   "malformed",
		"host=h password=hunter2":                       "malformed",
		"mem://x":                                       "nothing may follow",
		"file://":                                       "takes a path",
		"file://a?b":                                    "takes a path",
		"file://100%":                                   "takes a path",
		"postgres://u:hunter2/x@127.0.0.1":              "percent-encode",
		"postgres://u:1?hunter2@127.0.0.1":              "percent-encode",
		"postgres://u:x@hunter2@127.0.0.1":              "percent-encode",
		"postgres://u:hunter2%zz@127.0.0.1":             "cannot parse the URL",
		"postgres://u:hunter2":                          "cannot parse the URL",
		"postgres://u:hunter2@127.0.0.1?sslmode=x":      "sslmode is invalid",
		"postgres://127.0.0.1:x?password=hunter2":       "cannot parse the URL",
		"postgres://127.0.0.1?password=hunter2%zz":      "cannot parse the URL",
		"postgres://127.0.0.1?password=a&hunter2":       "cannot parse the URL",
		"nats://u:hunter2#@127.0.0.1":                   "percent-encode",
		"nats://u:hunter2%zz@127.0.0.1":                 "%25",
		"nats://u:hunter2":                              "must look like",
		"nats://u:hunter2@":                             "must look like",
		"nats://u:hunter2@127.0.0.1/stream":             "must look like",
		"nats://u:hunter2@127.0.0.1?replicas=x":         "must be a number",
		"nats://127.0.0.1?password=hunter2":             `unknown URL parameter "password": the known ones are stream, replicas`,
		"etcd://u:hunter2@127.0.0.1:99999":              "must look like",
		"etcd://u:hunter2@127.0.0.1,":                   "must look like",
		"etcd://u:hunter2@127.0.0.1?prefix=%zz":         "malformed",
		"etcd://u:hunter2@127.0.0.1?tls=no":             "can only be true",
		"etcd://u:hunter2@127.0.0.1?ca=missing.pem":     "missing.pem",
		"etcd://u:hunter2@127.0.0.1?cert=a.pem&key=b.p": "cert and key",
		"etcd://hunter2@127.0.0.1":                      "both a user and a password",
	} {
		store, err := backends.Open(t.Context(), location)
		if store != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v, %v; want an error with %q and no password", location, store, err, want)
		}
	}
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}
