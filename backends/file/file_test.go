package file

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	segmenttest.Run(t, func(t *testing.T) func() segment.Store {
		dir := t.TempDir()
		return func() segment.Store {
			store, err := Open(dir)
			if err != nil {
				t.Fatal(err)
			}
			return store
		}
	})
}

// With a few records to a file, the suite keeps crossing from one to the next.
func TestConformanceWithSmallFiles(t *testing.T) {
	t.Parallel()
	segmenttest.Run(t, func(t *testing.T) func() segment.Store {
		dir := t.TempDir()
		return func() segment.Store {
			store := newStore(osFS{}, dir, 100)
			store.trimPolicy = eagerTrims
			return store
		}
	})
}

func TestOpenRefusesWhatIsNoFolder(t *testing.T) {
	t.Parallel()
	plain := filepath.Join(t.TempDir(), "plain")
	check(t, os.WriteFile(plain, nil, 0o600))
	for _, dir := range []string{"", plain} {
		if _, err := Open(dir); err == nil {
			t.Errorf("Open(%q) succeeded", dir)
		}
	}
}

func TestLookingCreatesNothing(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	store, err := Open(filepath.Join(parent, "new", "data"))
	check(t, err)
	defer store.Close()
	_, err = store.Find(t.Context(), logName)
	wantError(t, err, segment.ErrNotFound)
	names, err := store.List(t.Context())
	check(t, err)
	check(t, store.Delete(t.Context(), logName))
	if entries, err := os.ReadDir(parent); err != nil || len(entries)+len(names) > 0 {
		t.Fatalf("found %v and %q, %v", entries, names, err)
	}
	fill(t, openLog(t, store), 1)
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := connect(t, osFS{}, dir, smallFiles)
	h := openLog(t, store)
	fill(t, h, 10)
	check(t, os.WriteFile(filepath.Join(dir, "README"), nil, 0o600))
	check(t, os.WriteFile(h.logPath(1)+".bak", nil, 0o600))
	if names, err := store.List(t.Context()); err != nil || !slices.Equal(names, []string{logName}) {
		t.Fatalf("List = %q, %v", names, err)
	}
	wantLog(t, openLog(t, store), 1, 10)
	check(t, store.Delete(t.Context(), logName))
	if left := contents(t, dir); len(left) != 2 {
		t.Fatalf("Delete left %q, want the two other files", left)
	}
}

func TestTruncateAndDeleteFreeDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := connect(t, osFS{}, dir, defaultFileSize)
	h := openLog(t, store)
	for _, size := range []int{300_000, 3 * defaultFileSize} {
		for range 8 {
			tail, err := h.Append(t.Context(), segment.Any, make([]byte, size))
			check(t, err)
			check(t, h.Truncate(t.Context(), tail))
			used := 0
			for _, content := range contents(t, dir) {
				used += len(content)
			}
			if used > defaultFileSize+firstStep {
				t.Fatalf("an empty log takes %d bytes", used)
			}
		}
	}
	check(t, store.Delete(t.Context(), logName))
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Fatalf("Delete left %v, %v", entries, err)
	}
}

// Writes to the files of a folder that was removed would be lost.
func TestReplacedFolderIsFenced(t *testing.T) {
	t.Parallel()
	dir, backup := t.TempDir(), t.TempDir()
	store := connect(t, osFS{}, dir, smallFiles)
	h, idle := openLog(t, store), openLog(t, store)
	fill(t, h, 2)
	check(t, idle.sleep())
	check(t, os.CopyFS(backup, os.DirFS(dir)))
	check(t, os.RemoveAll(dir))
	_, err := h.Append(t.Context(), 2, nil)
	wantError(t, err, segment.ErrGone)

	check(t, os.CopyFS(dir, os.DirFS(backup)))
	_, err = h.Append(t.Context(), 2, nil)
	wantError(t, err, segment.ErrGone)
	_, err = idle.Append(t.Context(), 2, nil)
	wantError(t, err, segment.ErrGone)
	wantLog(t, openLog(t, store), 1, 2)
}

// Handles close and open their files all the while.
func TestMoreHandlesThanStayOpen(t *testing.T) {
	t.Parallel()
	store := connect(t, osFS{}, t.TempDir(), smallFiles)
	handles := make([]*handle, 2*maxAwake)
	for i := range handles {
		handles[i] = openLog(t, store)
	}
	var wg sync.WaitGroup
	for first := range 4 {
		wg.Go(func() {
			for i := range handles {
				if _, _, err := handles[(first+i)%len(handles)].Exchange(t.Context(), segment.Any, nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if records, err := readAll(t.Context(), handles[0], 0); err != nil || len(records) != 4*len(handles) {
		t.Errorf("read %d records, %v", len(records), err)
	}
}

func TestOpenRacesDelete(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var wg sync.WaitGroup
	for range 4 {
		store := connect(t, osFS{}, dir, smallFiles)
		wg.Go(func() {
			for range rounds(25) {
				seg, err := store.Open(t.Context(), logName)
				if err != nil {
					t.Errorf("Open: %v", err)
					return
				}
				_, appendErr := seg.Append(t.Context(), segment.Any, make([]byte, smallFiles))
				_, readErr := readAll(t.Context(), seg, 0)
				for _, err := range []error{appendErr, readErr, seg.Truncate(t.Context(), 1)} {
					if err != nil && !errors.Is(err, segment.ErrGone) && !errors.Is(err, segment.ErrTruncated) {
						t.Error(err)
					}
				}
				_, err = store.List(t.Context())
				if err := errors.Join(err, seg.Close(), store.Delete(t.Context(), logName)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if left := contents(t, dir); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestAppendSyncsOnce(t *testing.T) {
	t.Parallel()
	p, h := newDisk(0).open(t)
	fill(t, h, 1)
	var calls []string
	p.fault = func(op string) error {
		if op != "lock" {
			calls = append(calls, op)
		}
		return nil
	}
	_, err := h.Append(t.Context(), 1, payload(2))
	check(t, err)
	if want := []string{"linked", "read", "read", "write", "sync", "write"}; !slices.Equal(calls, want) {
		t.Fatalf("Append made the calls %q, want %q", calls, want)
	}
}
