package runtime

import (
	"cmp"
	lru "container/list"
	"context"
	"errors"
	"fmt"
	"sync"
)

// A Registry holds handles on many states of one type, such as one for each
// tenant. It opens them on demand and closes those least recently used. It is safe
// for concurrent use.
type Registry[H Handle] struct {
	open    func(ctx context.Context, name string) (H, error)
	maxOpen int
	work    sync.WaitGroup // calls of Do, and handles being closed

	mu       sync.Mutex
	entries  map[string]*registered[H]
	idle     lru.List // of the open entries without users, oldest first
	live     int      // entries that are opening or open
	closed   bool
	closeErr error
}

// A registered is one handle, from before it is opened until it is closed. The
// registry's mu guards it.
type registered[H Handle] struct {
	name string
	// users counts the calls of Do that have the handle or wait for it.
	users int
	idle  *lru.Element

	// opened is closed once handle or err is set.
	opened chan struct{}
	handle H
	err    error
	// gone is set when the handle starts to close, and is closed afterwards.
	gone chan struct{}
}

// errAbandoned has those who wait for a handle try again, since its opener gave up.
var errAbandoned = errors.New("the opening was abandoned")

// NewRegistry returns a registry that gets its handles from open, whose context
// covers only the opening. More than maxOpen handles stay open only while they are
// all in use, so a call of [Registry.Do] never waits for another to end.
func NewRegistry[H Handle](open func(ctx context.Context, name string) (H, error), maxOpen int) *Registry[H] {
	return &Registry[H]{open: open, maxOpen: maxOpen, entries: map[string]*registered[H]{}}
}

// Do calls fn with the handle on the named state, and returns its error. The handle
// stays open until fn returns; fn must not close or keep it.
//
// Callers that race for a name share one attempt to open it. A failure is not
// remembered, and a handle that has stopped for good is replaced.
func (r *Registry[H]) Do(ctx context.Context, name string, fn func(handle H) error) error {
	if r.maxOpen < 1 {
		return fmt.Errorf("syncgen: a registry's maxOpen is %d; it needs at least 1", r.maxOpen)
	}
	for {
		if again, err := r.try(ctx, name, fn); !again {
			return err
		}
	}
}

// try is one attempt at Do.
func (r *Registry[H]) try(ctx context.Context, name string, fn func(H) error) (again bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	e, first, closing, err := r.acquire(name)
	if err != nil {
		return false, err
	}
	defer r.release(e)
	if first {
		if err := r.fill(ctx, e, closing); err != nil {
			return false, err
		}
	}
	if err := awaitClosed(ctx, e.opened); err != nil {
		return false, err
	}
	if e.err != nil {
		return errors.Is(e.err, errAbandoned), e.err
	}
	return false, fn(e.handle)
}

// Close waits for the calls of Do that are under way, and closes every handle. Later
// calls get [ErrClosed]. It returns the first error from closing any handle.
func (r *Registry[H]) Close() error {
	r.mu.Lock()
	r.closed = true
	r.trim()
	r.mu.Unlock()

	r.work.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closeErr
}

// acquire makes the caller a user of the name's entry. Its first user must fill it,
// once the handles that it displaces have closed.
func (r *Registry[H]) acquire(name string) (e *registered[H], first bool, closing []chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, false, nil, fmt.Errorf("syncgen: the registry is %w", ErrClosed)
	}
	r.work.Add(1)

	e = r.entries[name]
	if e != nil && e.gone == nil && !e.spent() {
		if e.users++; e.idle != nil {
			r.idle.Remove(e.idle)
			e.idle = nil
		}
		return e, false, nil, nil
	}
	if e != nil && e.idle != nil {
		r.retire(e)
	}
	if e != nil && e.gone != nil {
		closing = append(closing, e.gone)
	}
	e = &registered[H]{name: name, users: 1, opened: make(chan struct{})}
	r.entries[name] = e
	r.live++
	return e, true, append(closing, r.trim()...), nil
}

// fill opens the entry's handle.
func (r *Registry[H]) fill(ctx context.Context, e *registered[H], closing []chan struct{}) (err error) {
	defer close(e.opened)
	e.err = errAbandoned // also if open panics
	for _, gone := range closing {
		if err := awaitClosed(ctx, gone); err != nil {
			return err
		}
	}
	if e.handle, err = r.open(ctx, e.name); err == nil || ctx.Err() == nil {
		e.err = err
	}
	return err
}

func (r *Registry[H]) release(e *registered[H]) {
	defer r.work.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.users--; {
	case e.users > 0:
	case e.err != nil:
		r.live--
		r.forget(e)
	case r.entries[e.name] != e: // it has stopped, and been replaced
		r.retire(e)
	default:
		e.idle = r.idle.PushBack(e)
		r.trim()
	}
}

// trim retires the idle handles that are too many, and returns their gone channels.
func (r *Registry[H]) trim() (closing []chan struct{}) {
	for r.idle.Len() > 0 && (r.live > r.maxOpen || r.closed) {
		e := r.idle.Front().Value.(*registered[H])
		r.retire(e)
		closing = append(closing, e.gone)
	}
	return closing
}

// retire closes a handle without users. That can take I/O, so it goes on in the background.
func (r *Registry[H]) retire(e *registered[H]) {
	if e.idle != nil {
		r.idle.Remove(e.idle)
	}
	e.idle, e.gone = nil, make(chan struct{})
	r.live--
	r.work.Go(func() {
		defer close(e.gone)
		err := e.handle.untyped().Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closeErr = cmp.Or(r.closeErr, err)
		r.forget(e)
	})
}

func (r *Registry[H]) forget(e *registered[H]) {
	if r.entries[e.name] == e {
		delete(r.entries, e.name)
	}
}

// spent reports whether the entry has failed to open, or its handle has stopped for good.
func (e *registered[H]) spent() bool {
	select {
	case <-e.opened:
	default:
		return false
	}
	return e.err != nil || e.handle.untyped().engine.Stopped()
}

func awaitClosed(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
