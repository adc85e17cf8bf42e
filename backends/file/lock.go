package file

import (
	"context"
	"errors"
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
	gate, main file

	// token is full while a goroutine holds the file locks or waits for them.
	token    chan struct{}
	lastTurn time.Time // guarded by token
}

func newLock(gate, main file) *lock {
	return &lock{gate: gate, main: main, token: make(chan struct{}, 1)}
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
	result, left := make(chan error), make(chan struct{})
	defer close(left)
	go func() {
		err := l.queue()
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
