package file

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// sweepEvery is how often a watcher checks that the folder is still in place,
// since the system does not report a move of one that contains it.
const sweepEvery = time.Second

// A watcher raises signals when head files are written, removed or moved. A
// store's segments share one inotify instance, as a user may have only 128 by
// default.
//
// It uses inotify directly because [watcher.caughtUp] has to drain the kernel's
// queue, which fsnotify offers no way to do. Without that, every poll of an idle
// follower would have to open its files.
type watcher struct {
	mu      sync.Mutex
	fd      int
	events  *os.File // fd, awaited through the runtime's poller; nil until needed
	buffer  []byte
	watches map[*signal]int
	signals map[int][]*signal // handles on one segment get the same watch

	root      string
	rootWatch int
	swept     signal
	sweeper   *time.Timer
	reading   sync.WaitGroup
}

// add ties a signal to a segment's head, if it is not already. It reports false
// if the system has no instance or watch to spare. It must not follow close.
func (w *watcher) add(at location, s *signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.watches[s]; ok {
		return true
	}
	if w.events == nil && !w.start(filepath.Dir(at.dir)) {
		return false
	}
	// IN_ATTRIB reports that the file was removed.
	watch, err := unix.InotifyAddWatch(w.fd, at.headPath(), unix.IN_MODIFY|unix.IN_ATTRIB)
	if err != nil {
		return false
	}
	w.watches[s], w.signals[watch] = watch, append(w.signals[watch], s)
	return true
}

func (w *watcher) start(root string) bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return false
	}
	w.fd, w.root = fd, root
	events := os.NewFile(uintptr(fd), "inotify")
	conn, err := events.SyscallConn()
	if w.rootWatch = w.watchRoot(); err != nil || w.rootWatch < 0 {
		_ = events.Close() // nothing was written
		return false
	}
	w.events, w.buffer, w.watches, w.signals = events, make([]byte, 4096), map[*signal]int{}, map[int][]*signal{}
	w.sweeper = time.AfterFunc(sweepEvery, w.sweep)
	w.reading.Go(func() {
		_ = conn.Read(func(uintptr) bool { // until the file is closed
			w.mu.Lock()
			defer w.mu.Unlock()
			w.drain()
			return false
		})
	})
	return true
}

// watchRoot returns the same watch for as long as the same folder is in place,
// and -1 if none is.
func (w *watcher) watchRoot() int {
	watch, _ := unix.InotifyAddWatch(w.fd, w.root, unix.IN_MOVED_FROM)
	return watch
}

func (w *watcher) remove(s *signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	watch, ok := w.watches[s]
	if !ok {
		return
	}
	delete(w.watches, s)
	w.signals[watch] = slices.DeleteFunc(w.signals[watch], func(other *signal) bool { return other == s })
	if len(w.signals[watch]) == 0 {
		delete(w.signals, watch)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) // fails if it went with its file
	}
}

func (w *watcher) close() {
	w.mu.Lock()
	events := w.events
	w.events, w.watches, w.signals = nil, nil, nil
	w.mu.Unlock()
	if events != nil {
		w.sweeper.Stop()
		_ = events.Close() // nothing was written
		w.reading.Wait()
	}
}

// caughtUp returns a channel that is closed once every change from before the
// call has raised its signals.
func (w *watcher) caughtUp() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.swept.next()
}

func (w *watcher) sweep() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events == nil {
		return
	}
	w.drain()
	if watch := w.watchRoot(); watch != w.rootWatch {
		w.rootWatch = watch
		w.raiseAll()
	}
	w.swept.raise()
	w.sweeper.Reset(sweepEvery)
}

// drain deals with the events that are queued. The caller holds mu.
func (w *watcher) drain() {
	const longestEvent = unix.SizeofInotifyEvent + unix.NAME_MAX + 1
	for more := w.events != nil; more; {
		n, _ := unix.Read(w.fd, w.buffer) // fails if there are none
		for rest := w.buffer[:max(n, 0)]; len(rest) > 0; {
			watch, mask := int(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			name := rest[unix.SizeofInotifyEvent:][:binary.NativeEndian.Uint32(rest[12:])]
			rest = rest[unix.SizeofInotifyEvent+len(name):]

			// A name that starts with a dot is that of a new segment, moving into place.
			if mask&unix.IN_Q_OVERFLOW != 0 || len(name) > 0 && name[0] != '.' {
				w.raiseAll()
			}
			for _, s := range w.signals[watch] {
				s.raise()
			}
		}
		more = n > len(w.buffer)-longestEvent
	}
}

func (w *watcher) raiseAll() {
	for s := range w.watches {
		s.raise()
	}
}
