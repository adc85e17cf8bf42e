package file

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// bargeFor is how long after its turn a handle may take the lock again without
// queueing.
const bargeFor = time.Millisecond

// A lock excludes all other users of a segment, in this process and in others.
//
// A file lock alone is unfair: a busy writer takes it again before the waiter
// that it woke can run. So whoever waits for main holds gate meanwhile, and the
// writer soon has to queue there.
type lock struct {
	path       string // of main
	gate, main file

	// token is full while a goroutine holds the file locks or waits for them.
	token    chan struct{}
	lastTurn time.Time // guarded by token
}

func newLock(path string, gate, main file) *lock {
	return &lock{path: path, gate: gate, main: main, token: make(chan struct{}, 1)}
}

// acquire takes the lock, unless ctx ends or closed is closed first.
func (l *lock) acquire(ctx context.Context, closed <-chan struct{}) error {
	select {
	case l.token <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return segment.ErrClosed
	}
	switch held, err := l.try(); {
	case err != nil:
		<-l.token
		return err
	case held:
		return nil
	}

	// The wait for a file lock cannot be interrupted, so a goroutine does it.
	// If the caller has left by then, the goroutine gives everything back.
	leaveLine, err := lines.reachFront(ctx, closed, l.path)
	if err != nil {
		<-l.token
		return err
	}
	result, left := make(chan error), make(chan struct{})
	defer close(left)
	go func() {
		err := l.queue()
		leaveLine()
		if err != nil {
			<-l.token
		}
		select {
		case result <- err:
		case <-left:
			if err == nil {
				l.release()
			}
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return segment.ErrClosed
	}
}

// try takes the file lock if that needs no waiting.
func (l *lock) try() (bool, error) {
	if time.Since(l.lastTurn) >= bargeFor {
		if free, err := l.gate.tryLock(); !free {
			return false, err
		}
		defer l.gate.unlock()
		l.lastTurn = time.Now()
	}
	return l.main.tryLock()
}

func (l *lock) queue() error {
	if err := l.gate.lock(); err != nil {
		return err
	}
	defer l.gate.unlock()
	err := l.main.lock()
	l.lastTurn = time.Now()
	return err
}

func (l *lock) release() {
	l.main.unlock()
	<-l.token
}

// close closes both files: now or, if an abandoned wait is using them, when
// that ends. The lock must not be held.
func (l *lock) close() error {
	closeFiles := func() error { return errors.Join(l.gate.Close(), l.main.Close()) }
	select {
	case l.token <- struct{}{}:
		return closeFiles()
	default:
		go func() {
			l.token <- struct{}{}
			_ = closeFiles() // nobody is left to tell
		}()
		return nil
	}
}

// lines lets one goroutine of this process at a time wait for each file lock.
// Such a wait keeps a thread and two descriptors even after its caller has given
// up, so without this they would pile up behind a process that is stopped.
var lines = lineSet{byPath: map[string]*line{}}

type lineSet struct {
	mu     sync.Mutex
	byPath map[string]*line
}

type line struct {
	front  chan struct{} // full while a goroutine is at the front
	length int
}

// reachFront waits in the line for a path. Unless it fails, the caller must call
// leave.
func (s *lineSet) reachFront(ctx context.Context, closed <-chan struct{}, path string) (leave func(), err error) {
	s.mu.Lock()
	l := s.byPath[path]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		s.byPath[path] = l
	}
	l.length++
	s.mu.Unlock()

	quit := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if l.length--; l.length == 0 {
			delete(s.byPath, path)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() { <-l.front; quit() }, nil
	case <-ctx.Done():
	case <-closed:
	}
	quit()
	return nil, alive(ctx, closed)
}
