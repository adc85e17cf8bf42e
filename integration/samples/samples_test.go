package samples

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/internal/test/release"
)

func TestSamplesAreUnchanged(t *testing.T) {
	release.CheckUnchanged(t, "testdata/1", "e894672be96b982952a588026dbb9b18")
	release.CheckUnchanged(t, "testdata/2", "0f7feacb8509771f27ebf899b87c44fe")
}

func TestServers(t *testing.T) {
	for _, sample := range []struct {
		name string
		// load starts a server, fills it from a dump, and returns the store's URL.
		load func(t *testing.T, sample string) string
	}{
		{"1/postgres", loadPostgres},
		{"1/nats", loadNATS},
		{"1/etcd", loadEtcd},
		{"2/postgres", loadPostgres},
		{"2/mysql", loadMySQL},
		{"2/nats", loadNATS},
		{"2/etcd", loadEtcd},
	} {
		t.Run(sample.name, func(t *testing.T) {
			t.Parallel()
			path := "testdata/" + sample.name
			store, err := backends.Open(t.Context(), sample.load(t, path))
			must(t, err)
			defer store.Close()
			release.Check(t, store, path+".want.json")
		})
	}
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
