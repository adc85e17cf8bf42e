package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/release/testdata/app/shop"
	"github.com/syncgen/syncgen/runtime/segment"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestFixturesAreAsReleased(t *testing.T) {
	const want = "f4c983e36547f6c57c884b08308d0d61e02bc2b193254a770750cf5d02614ec5"
	hash := sha256.New()
	for _, dir := range []string{"app/shop", "stored"} {
		fixtures := os.DirFS("testdata")
		check(fs.WalkDir(fixtures, dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				fmt.Fprintf(hash, "%s %x\n", path, must(fs.ReadFile(fixtures, path)))
			}
			return err
		}))
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != want {
		t.Errorf("testdata has the sum %s; only the first release can make these files, so restore them", got)
	}
}

// The release's generated code runs here on today's runtime.
func TestStoredDataOpensAndTakesWrites(t *testing.T) {
	var stored shop.Summary
	check(json.Unmarshal(must(os.ReadFile("testdata/stored/summary.json")), &stored))

	for name, fill := range map[string]func(*testing.T) segment.Store{"folder": copyFolder, "savepoints": importSavepoints} {
		t.Run(name, func(t *testing.T) {
			ctx, store := t.Context(), fill(t)
			defer store.Close()
			clerk := must(shop.Hire(ctx, store))
			defer clerk.Close()
			if got := must(clerk.Summarize(ctx)); got != stored {
				t.Fatalf("opened %+v, want %+v", got, stored)
			}

			var tally shop.Tally
			for round := range 6 {
				if check(clerk.Serve(ctx, "cy", round, &tally)); round == 3 {
					check(clerk.Shop.Compact(ctx))
				}
			}
			want := must(clerk.Summarize(ctx))
			if want.Shop != stored.Shop+uint64(tally.Updates) || fmt.Sprint(tally.Tickets) != "[7 8]" || tally.Refusals != 4 {
				t.Errorf("the calls gave %+v, and left %+v", tally, want)
			}
			next := must(shop.Hire(ctx, store))
			defer next.Close()
			if got := must(next.Summarize(ctx)); got != want {
				t.Errorf("opened again as %+v, want %+v", got, want)
			}
		})
	}
}

func copyFolder(t *testing.T) segment.Store {
	dir := filepath.Join(t.TempDir(), "folder")
	check(os.CopyFS(dir, os.DirFS("testdata/stored/folder")))
	return must(file.Open(dir))
}

func importSavepoints(t *testing.T) segment.Store {
	store := memory.New()
	for _, name := range []string{"shop", "shelf"} {
		savepoint := must(journal.ParseSavepoint(must(os.ReadFile("testdata/stored/" + name + ".savepoint"))))
		check(journal.Import(t.Context(), must(store.Open(t.Context(), name)), savepoint, nil))
	}
	return store
}
