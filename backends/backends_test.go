package backends_test

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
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
		"file://localhost" + absolute + "/my%20data", ` "file://my data"`,
	} {
		if got := names(t, location); !slices.Equal(got, []string{"x"}) {
			t.Errorf("%s holds %q", location, got)
		}
	}
}

// The first release made a folder of each of these, which must still open.
func TestOddFolderThatHoldsAStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows few of these names")
	}
	t.Chdir(t.TempDir())
	for location, dir := range map[string]string{
		"127.0.0.1:2379": "127.0.0.1:2379", "$URL": "$URL", "~/data": "~/data", "a=b": "a=b", "data\n": "data\n",
		"file://localhost/abs": "localhost/abs", "file://line\n": "line\n",
	} {
		names(t, "file://./"+strings.ReplaceAll(url.PathEscape(dir), "$", "%24"), location)
		if got := names(t, location); !slices.Equal(got, []string{location}) {
			t.Errorf("%q holds %q", location, got)
		}
	}
}

func TestOrdinaryPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"app.db", "postgres", "nats/data", "./localhost", "data/env=prod", "data/me@home", "100%", "données", "v1.2.3", "a~"} {
		names(t, path, "x")
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			t.Errorf("%s is no folder: %v", path, err)
		}
	}
}

// The missing database is reported by the backend, which the URL has therefore reached.
func TestPastedURLs(t *testing.T) {
	for _, location := range []string{
		" mysql://127.0.0.1\r\n", `"mysql://127.0.0.1"`, "'mysql://127.0.0.1'\n", "\ufeffMySQL://127.0.0.1", "jdbc:mariadb://127.0.0.1", "mysql+pymysql://127.0.0.1",
	} {
		if _, err := backends.Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), "names no database") {
			t.Errorf("Open(%q): %v", location, err)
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
		"":                                      "no store is given",
		"redis://u:hunter2@127.0.0.1":           `unknown kind of store "redis": use mem://, file://, postgres://, mysql://, nats://, etcd://`,
		"postgres:/u:hunter2@127.0.0.1":         "without a scheme and //",
		"nats//u:hunter2@127.0.0.1":             "malformed",
		"host=h password=hunter2":               "connection settings",
		"service=prod":                          "connection settings",
		"user=app port=5432 database=app":       "connection settings",
		"Server=db;Password=hunter2":            "connection settings",
		"Data Source=db;Password=hunter2":       "connection settings",
		"app:hunter2@127.0.0.1:5432/db":         "without a scheme",
		"app:hunter2@tcp(127.0.0.1:3306)/db":    "without a scheme",
		"app:hun/hunter2@127.0.0.1/db":          "without a scheme",
		"127.0.0.1:2379":                        "server's address",
		"127.0.0.1":                             "server's address",
		"[::1]:2379":                            "server's address",
		":4222":                                 "server's address",
		"localhost":                             "server's address",
		"a:2379,b:2379":                         "server's address",
		"$DATABASE_URL":                         "variable",
		"${DATABASE_URL}":                       "variable",
		"$(DATABASE_URL)":                       "variable",
		"%DATABASE_URL%":                        "variable",
		"{{ .Values.url }}":                     "placeholder",
		"<your URL>":                            "placeholder",
		"data/$TENANT":                          "variable",
		"file://$HOME/data":                     "variable",
		"~/data":                                "only a shell",
		"file://~/data":                         "only a shell",
		"data\n":                                "white space",
		"data\r":                                "white space",
		"data\u00a0":                            "white space",
		"\ufeffdata":                            "white space",
		" ":                                     "white space",
		"file://data\n":                         "white space",
		`"data"`:                                "quote",
		`"postgres://u:hunter2@127.0.0.1`:       "malformed URL",
		"sqlite:app.db":                         "without a scheme",
		":memory:":                              "without a scheme",
		"nats+tls://u:hunter2@127.0.0.1":        `unknown kind of store "nats+tls"`,
		"URL=postgres://u:hunter2@127.0.0.1":    "malformed URL",
		"psql 'postgres://u:hunter2@127.0.0.1'": "malformed",
		"mysql://u:hunter2@127.0.0.1":           "names no database",
		"mysql://u:hunter2/x@127.0.0.1/db":      "percent-encode",
		"mysql://u:hunter2%zz@127.0.0.1/db":     "%25",
		"mysql://u:hunter2":                     "must look like",
		"mysql://u:hunter2@127.0.0.1/db?tls=x":  "tls must be",
		"mysql://u:hunter2@127.0.0.1/db?ca=missing.pem":         "missing.pem",
		"mysql://u:hunter2@127.0.0.1/db?prefix=A":               "lower-case",
		"mysql://127.0.0.1/db?password=a&hunter2":               "no value",
		"mysql://127.0.0.1/db?strict=true":                      "not supported",
		"postgres://127.0.0.1?gssencmode=require":               "use sslmode",
		"postgres://127.0.0.1?sslcrl=revoked.pem":               "sslcrl is not supported",
		"postgres://127.0.0.1?hostaddr=x":                       "one IP address",
		"postgres://127.0.0.1?keepalives_idle=x":                "must be a number",
		"nats://u:hunter2@127.0.0.1,nats://v:hunter2@127.0.0.1": "those of the first",
		"nats://127.0.0.1?stream=a,nats://127.0.0.1":            "only the last",
		"nats://127.0.0.1?sync_interval=2m":                     "can only be always",
		"nats://127.0.0.1?accept_loss=maybe":                    "accept_loss",
		"etcd://127.0.0.1?quota=8GB":                            "number of bytes",
		"://127.0.0.1":                                          "malformed URL",
		"./postgres://u:hunter2@127.0.0.1":                      "malformed URL",
		"JDBC:redis://127.0.0.1":                                `unknown kind of store "redis"`,
		"localhost/db":                                          "server's address",
		"::1":                                                   "server's address",
		"app-%STAGE%":                                           "variable",
		"“data”":                                                "quote",
		`"`:                                                     "quote",
		"mem://x":                                               "nothing may follow",
		"file://":                                               "takes a path",
		"file://a?b":                                            "takes a path",
		"file://100%":                                           "takes a path",
		"postgres://u:hunter2/x@127.0.0.1":                      "percent-encode",
		"postgres://u:1?hunter2@127.0.0.1":                      "percent-encode",
		"postgres://u:x@hunter2@127.0.0.1":                      "percent-encode",
		"postgres://u:hunter2%zz@127.0.0.1":                     "cannot parse the URL",
		"postgres://u:hunter2":                                  "cannot parse the URL",
		"postgres://u:hunter2@127.0.0.1?sslmode=x":              "sslmode is invalid",
		"postgres://127.0.0.1:x?password=hunter2":               "cannot parse the URL",
		"postgres://127.0.0.1?password=hunter2%zz":              "cannot parse the URL",
		"postgres://127.0.0.1?password=a&hunter2":               "cannot parse the URL",
		"nats://u:hunter2#@127.0.0.1":                           "percent-encode",
		"nats://u:hunter2%zz@127.0.0.1":                         "%25",
		"nats://u:hunter2":                                      "must look like",
		"tls://u:hunter2@127.0.0.1,tls://127.0.0.1?replicas=x":  "must be a number",
		"nats://u:hunter2@":                                     "must look like",
		"nats://u:hunter2@127.0.0.1/stream":                     "must look like",
		"nats://u:hunter2@127.0.0.1?replicas=x":                 "must be a number",
		"nats://127.0.0.1?password=hunter2":                     `unknown URL parameter "password": the known ones are stream, replicas`,
		"etcd://u:hunter2@127.0.0.1:99999":                      "must look like",
		"etcd://u:hunter2@127.0.0.1,":                           "must look like",
		"etcd://u:hunter2@127.0.0.1?prefix=%zz":                 "malformed",
		"etcd://u:hunter2@127.0.0.1?tls=no":                     "can only be true",
		"etcd://u:hunter2@127.0.0.1?ca=missing.pem":             "missing.pem",
		"etcd://u:hunter2@127.0.0.1?cert=a.pem&key=b.p":         "cert and key",
		"etcd://hunter2@127.0.0.1":                              "both a user and a password",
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
