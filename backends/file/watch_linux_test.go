package file

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// descriptors counts the process's open files, and its inotify instances.
func descriptors(t *testing.T) (all, inotify int) {
	t.Helper()
	paths, err := filepath.Glob("/proc/self/fd/*")
	check(t, err)
	for _, path := range paths {
		if target, _ := os.Readlink(path); target == "anon_inode:inotify" {
			inotify++
		}
	}
	return len(paths), inotify
}

// This test takes the signals themselves, so that polling cannot pass it. It is
// not parallel, because it counts descriptors.
func TestThousandFollowers(t *testing.T) {
	dir := t.TempDir()
	before, _ := descriptors(t)
	writers, followers := connect(t, osFS{}, dir, smallFiles), connect(t, osFS{}, dir, smallFiles)
	raised := make([]<-chan struct{}, 1000)
	for i := range raised {
		h := openNamed(t, followers, strconv.Itoa(i))
		if !h.watch(t.Context()) {
			t.Fatalf("segment %d is not watched", i)
		}
		raised[i] = h.changed.next()
	}
	if _, inotify := descriptors(t); inotify != 1 {
		t.Errorf("the store has %d inotify instances", inotify)
	}

	timeout := time.After(2 * time.Minute)
	for i := range raised {
		select {
		case <-raised[i]:
			t.Fatalf("follower %d was woken for nothing", i)
		default:
		}
		h := openNamed(t, writers, strconv.Itoa(i))
		_, err := h.Append(t.Context(), segment.Any, nil)
		check(t, err)
		check(t, h.Close())
		select {
		case <-raised[i]:
		case <-timeout:
			t.Fatalf("follower %d was not woken", i)
		}
	}

	check(t, followers.Close())
	if after, _ := descriptors(t); after > before {
		t.Errorf("%d descriptors were open before, and %d are after Close", before, after)
	}
}
