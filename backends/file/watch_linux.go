package file

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A watcher raises signals when head files are written. A store's segments
// share one inotify instance, as a user may have only 128 by default.
type watcher struct {
	mu      sync.Mutex
	fd      int
	events  *os.File // fd, read through the runtime's poller; nil until needed
	watches map[*signal]int
	signals map[int][]*signal // handles on one segment get the same watch
	reading sync.WaitGroup
}

// add ties a signal to a segment's head, if it is not already. It reports false
// if the system has no instance or watch to spare. It must not follow close.
func (w *watcher) add(at location, s *signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.watches[s]; ok {
		return true
	}
	if w.events == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return false
		}
		events := os.NewFile(uintptr(fd), "inotify")
		w.fd, w.events, w.watches, w.signals = fd, events, map[*signal]int{}, map[int][]*signal{}
		w.reading.Go(func() { w.read(events) })
	}
	// IN_ATTRIB reports that the file was removed.
	watch, err := unix.InotifyAddWatch(w.fd, at.headPath(), unix.IN_MODIFY|unix.IN_ATTRIB)
	if err != nil {
		return false
	}
	w.watches[s], w.signals[watch] = watch, append(w.signals[watch], s)
	return true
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
		_ = events.Close() // nothing was written
		w.reading.Wait()
	}
}

func (w *watcher) read(events *os.File) {
	buf := make([]byte, 4096)
	for {
		n, err := events.Read(buf)
		if err != nil {
			return
		}
		// An event on a watched file, unlike one in a directory, has no name.
		for event := range slices.Chunk(buf[:n], unix.SizeofInotifyEvent) {
			w.raise(int(binary.NativeEndian.Uint32(event)), binary.NativeEndian.Uint32(event[4:]))
		}
	}
}

func (w *watcher) raise(watch int, mask uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if mask&unix.IN_Q_OVERFLOW != 0 {
		for s := range w.watches {
			s.raise()
		}
	}
	for _, s := range w.signals[watch] {
		s.raise()
	}
}
