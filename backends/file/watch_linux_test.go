package file

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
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
func TestManyFollowers(t *testing.T) {
	dir := t.TempDir()
	before, _ := descriptors(t)
	writers, followers := connect(t, osFS{}, dir, smallFiles), connect(t, osFS{}, dir, smallFiles)
	handles, raised := make([]*handle, 200), make([]<-chan struct{}, 200)
	for i := range raised {
		h := openNamed(t, followers, strconv.Itoa(i))
		if handles[i] = h; !h.watch(t.Context()) {
			t.Fatalf("segment %d is not watched", i)
		}
		raised[i] = h.changed.next()
	}
	if all, inotify := descriptors(t); inotify != 1 || all > before+3*maxAwake+10 {
		t.Errorf("the store has %d descriptors and %d inotify instances", all-before, inotify)
	}

	// Idle followers that poll and wait again touch no file.
	var polls sync.WaitGroup
	for _, h := range handles {
		_, err := h.sight(t.Context(), true)
		check(t, err)
	}
	for _, h := range handles {
		h.usedLately.Store(false)
		polls.Go(func() {
			tail, err := h.PollTail(t.Context())
			if waitErr := h.Wait(soon(t), 0); tail != 0 || err != nil || waitErr == nil || h.usedLately.Load() {
				t.Errorf("PollTail = %d, %v; Wait = %v; used its files: %v", tail, err, waitErr, h.usedLately.Load())
			}
		})
	}
	polls.Wait()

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

// This test is not parallel, because it counts descriptors. Each waiting thread
// has two.
func TestAbandonedWaitsDoNotPileUp(t *testing.T) {
	dir := t.TempDir()
	stalled := openLog(t, connect(t, osFS{}, dir, smallFiles))
	_, err := stalled.enter(t.Context())
	check(t, err)
	before, _ := descriptors(t)
	for range 10 {
		store := connect(t, osFS{}, dir, smallFiles)
		_, err := store.Open(soon(t), logName)
		wantError(t, err, context.DeadlineExceeded)
		wantError(t, store.Delete(soon(t), logName), context.DeadlineExceeded)
		check(t, store.Close())
	}
	if after, _ := descriptors(t); after > before+2 {
		t.Errorf("%d descriptors are left", after-before)
	}
	stalled.leave()
	fill(t, openLog(t, connect(t, osFS{}, dir, smallFiles)), 1)
}

func TestFollowerNoticesAMove(t *testing.T) {
	t.Parallel()
	for _, moved := range []string{"outer", "outer/data", "outer/data/" + dirName(logName)} {
		t.Run(moved, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			h := openLog(t, connect(t, osFS{}, filepath.Join(dir, "outer/data"), smallFiles))
			wantError(t, h.Wait(soon(t), 0), context.DeadlineExceeded)
			check(t, os.Rename(filepath.Join(dir, moved), filepath.Join(dir, "away")))
			_, err := h.PollTail(t.Context())
			wantError(t, err, segment.ErrGone)
			wantError(t, h.Wait(t.Context(), 0), segment.ErrGone)
		})
	}
}

func TestPollTailSeesEveryWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writer, follower := openLog(t, connect(t, osFS{}, dir, smallFiles)), openLog(t, connect(t, osFS{}, dir, smallFiles))
	for want := segment.Position(1); want <= 50; want++ {
		_, err := follower.sight(t.Context(), follower.watch(t.Context()))
		check(t, err)
		fill(t, writer, want)
		if tail, err := follower.PollTail(t.Context()); tail != want || err != nil {
			t.Fatalf("PollTail = %d, %v; want %d", tail, err, want)
		}
	}
}
