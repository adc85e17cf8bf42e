package runtime_test

import (
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/runtime"
)

// usage is what a process holds.
type usage struct {
	heap, disk              int64
	goroutines, descriptors int
}

func measure(t *testing.T, dir string) usage {
	goruntime.GC()
	var mem goruntime.MemStats
	goruntime.ReadMemStats(&mem)
	descriptors, _ := os.ReadDir("/dev/fd") // none where there is no such folder
	u := usage{heap: int64(mem.HeapAlloc), goroutines: goruntime.NumGoroutine(), descriptors: len(descriptors)}
	ok(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // a compaction has just removed it
		}
		if info, err := entry.Info(); err == nil {
			u.disk += info.Size()
		}
		return nil
	}))
	return u
}

// Two writers and a follower share a folder under the default policy.
func TestSoak(t *testing.T) {
	const phases, goroutines = 6, 64
	perPhase := 300
	if os.Getenv("SYNCGEN_TORTURE") != "" {
		perPhase = 5000
	}
	dir := t.TempDir()
	idle := measure(t, dir)

	var handles []*bank.SharedBank
	var stores []*file.Store
	for range 3 {
		store, err := file.Open(dir)
		ok(t, err)
		stores, handles = append(stores, store), append(handles, openBank(t, store, runtime.Follow()))
	}
	var first usage
	for phase := range phases {
		var wg sync.WaitGroup
		for g := range goroutines {
			wg.Go(func() {
				for range perPhase {
					if _, err := handles[g%2].Deposit(t.Context(), 0, 0, 1); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		now := measure(t, dir)
		t.Logf("after %d updates: %+v", (phase+1)*goroutines*perPhase, now)
		if phase == 0 {
			first = now
		}
		if now.heap > first.heap+2<<20 || now.disk > first.disk+4<<20 ||
			now.goroutines > first.goroutines+10 || now.descriptors > first.descriptors+10 {
			t.Errorf("usage grew from %+v to %+v", first, now)
		}
	}

	for i, b := range handles {
		ok(t, b.Refresh(t.Context()))
		equal(t, b.Balance(0), phases*goroutines*perPhase)
		if size := b.Stats().LogBytes; size > 1<<20 {
			t.Errorf("the log has %d bytes", size)
		}
		ok(t, b.Close())
		ok(t, stores[i].Close())
	}
	for tries := 0; ; tries++ { // a goroutine that has said it is done may not have exited yet
		now := measure(t, dir)
		if now.goroutines <= idle.goroutines && now.descriptors <= idle.descriptors {
			return
		}
		if tries == 100 {
			t.Fatalf("closing left %+v, from %+v", now, idle)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
