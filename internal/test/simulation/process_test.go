package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
)

// A life is one run of a process, with one handle.
type life struct {
	client
	w      *world
	link   *link
	binary binary

	feed  sync.WaitGroup
	fed   atomic.Uint64 // the last revision that its feed has yielded
	feeds atomic.Bool   // and whether that goes on
	ended atomic.Bool

	mu     sync.Mutex
	latest sighting // of its copy
}

// process lives a few lives, and returns the last one. That is nil if it failed to open.
func (w *world) process(i int) (last *life) {
	d := newDice(w.seed, uint64(i)+1)
	r, newFormat := original, false
	lives := 2
	if w.busy && i < 2 {
		lives = 1 // These are the ones that meet.
	}
	for n := range lives {
		last.close()
		time.Sleep(w.rest(d, 50*time.Millisecond))
		if (n > 0 || lives == 1 && w.upgrade != migrating) && d.chance(50) {
			r = w.upgrade
		}
		if w.upgrade == changed && i < 2 {
			r = [...]release{original, changed}[i] // so that the two bodies are sure to meet
		}
		newFormat = newFormat || (n > 0 || lives == 1) && d.chance(50)
		if last = w.open(fmt.Sprintf("%c%d", 'A'+i, n), d, w.build(d, r, newFormat)); last == nil {
			continue
		}
		if d := d.fork(); d.chance(25) {
			last.feed.Go(func() { last.follow(d) })
		}
		var wg sync.WaitGroup
		for range pick(d, 1, 1, 1, 2, 3) {
			d, calls := d.fork(), 2+d.n(5)
			if lives == 1 {
				calls = 10 + d.n(10)
			}
			wg.Go(func() { last.work(d, calls) })
		}
		wg.Wait()
	}
	return last
}

func (w *world) build(d *dice, r release, newFormat bool) binary {
	b := binary{release: r, format: 1, flaw: w.flaw}
	if w.format == format2 || w.format == upgraded && newFormat {
		b.format = 2
	}
	luck, runs := 1, d.fork()
	if r == changed {
		luck = int(w.seed % 3) // So the new body refuses, or does the same, or does something else.
	} else if w.flaw == randomProcesses {
		luck = d.n(3)
	}
	if b.luck = func() int { return luck }; w.flaw == randomRuns {
		b.luck = func() int { return pick(runs, 0, 1, 1, 1, 1, 2) }
	}
	return b
}

func (w *world) open(name string, d *dice, b binary) *life {
	opts := []runtime.Option{runtime.WithCompaction(pick(d,
		runtime.Never(), runtime.Proportional(), runtime.Every(1), runtime.Every(5), runtime.EveryOf("Transfer", 2)))}
	if d.chance(30) {
		opts = append(opts, runtime.Follow())
	}
	if b.release == migrating && d.chance(80) {
		opts = append(opts, runtime.Migrate())
	}
	ctx, done := w.deadline(d, name+" opening")
	defer done()
	l, err := w.openOn(ctx, w.connect(name, d.fork()), b, opts...)
	if b.release != migrating || !errors.Is(err, runtime.ErrIncompatible) {
		w.expect(name+" opening", err)
	}
	return l
}

func (w *world) openOn(ctx context.Context, link *link, b binary, opts ...runtime.Option) (*life, error) {
	opts = append(opts, runtime.WithLogger(slog.New(alarm{w, link.name})))
	if b.format == 2 && w.retention != 0 {
		opts = append(opts, runtime.Retain(w.retention))
	}
	c, err := b.open(ctx, store{link: link}, opts...)
	w.tracef("%s has opened as %s: %v", link.name, b.release, err)
	if err != nil {
		return nil, err
	}
	l := &life{client: c, w: w, link: link, binary: b}
	l.observe()
	return l, nil
}

// close ends a life, if there is one.
func (l *life) close() {
	if l != nil {
		l.ended.Store(true)
		l.Close()
		l.feed.Wait()
		l.w.tracef("%s has closed", l.link.name)
	}
}

var errStuck = errors.New("stuck")

// deadline is generous, but for some calls that give up at a bad moment. done fails the
// test if the generous one has passed.
func (w *world) deadline(d *dice, what string) (_ context.Context, done func()) {
	if !w.healed.Load() && d.chance(2*w.faultPercent) {
		return context.WithTimeout(context.Background(), d.upTo(20*time.Millisecond))
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), 5*time.Minute+d.upTo(time.Second), errStuck)
	return ctx, func() {
		if cancel(); errors.Is(context.Cause(ctx), errStuck) && !w.server.lostAll() {
			w.t.Errorf("%s got nowhere in five minutes", what)
		}
	}
}

// work makes random calls.
func (l *life) work(d *dice, calls int) {
	w := l.w
	odds := 100
	if w.busy {
		odds = 200
	}
	for range calls {
		time.Sleep(w.rest(d, 10*time.Millisecond))
		ctx, done := w.deadline(d, l.link.name+" working")
		switch n := d.n(odds); {
		case n < 7:
			w.expect(l.link.name+" compacting", l.Compact(ctx))
		case n < 10:
			l.lookBack(ctx, uint64(d.n(int(l.Revision())+1)))
		case n < 12:
			l.loadUntyped(ctx)
		default:
			l.call(ctx, d)
		}
		done()
		if l.observe(); l.link.crashed() {
			return
		}
	}
}

// rest returns how long a process does nothing. While one is paused, the others take
// their time, so that they are still at work when it goes on.
func (w *world) rest(d *dice, usual time.Duration) time.Duration {
	switch left := time.Until(time.Unix(0, w.wake.Load())); {
	case left > 0 && d.chance(25):
		return d.upTo(left)
	case w.busy || d.chance(50):
		return d.upTo(time.Microsecond)
	}
	return d.upTo(usual)
}

// expectOfHistory is [world.expect] for a reader of the past.
func (w *world) expectOfHistory(what string, err error) {
	switch {
	case errors.Is(err, runtime.ErrCompacted) && !w.keepsAll():
		w.counts.note(historyGone, true)
	case errors.Is(err, runtime.ErrIncompatible) && w.upgrade == migrating:
	case w.vetoes && errors.Is(err, runtime.ErrDiverged) && strings.Contains(err.Error(), "were yielded before"):
	default:
		w.expect(what, err)
	}
}

// lookBack asks for the state at a revision.
func (l *life) lookBack(ctx context.Context, revision uint64) {
	books, err := l.booksAt(ctx, revision)
	if l.w.expectOfHistory(l.link.name+" in StateAt", err); err != nil {
		return
	}
	if len(books.Marks) != int(revision) {
		l.w.t.Errorf("%s: the state at revision %d has had %d updates", l.link.name, revision, len(books.Marks))
	}
	l.w.counts.note(pastState, revision < l.Revision())
	l.w.witness.see(sight(l, "StateAt", books))
}

// loadUntyped reads the log as a tool does.
func (l *life) loadUntyped(ctx context.Context) {
	img, err := journal.LoadPatiently(ctx, l.link)
	if l.w.expect(l.link.name+" in journal.Load", err); err == nil {
		l.w.counts.note(untypedLoad, len(img.Batches) > 0)
		l.w.witness.hearBatches(l.link.name+"'s journal.Load", img.Batches)
	}
}

// follow consumes a feed until the handle closes, at times slowly.
func (l *life) follow(d *dice) {
	after := uint64(d.n(int(l.Revision()) + 1))
	l.fed.Store(after)
	l.feeds.Store(true)
	defer l.feeds.Store(false)
	source := l.link.name + "'s feed"
	for c, err := range l.changes(context.Background(), after) {
		if err != nil {
			if !l.ended.Load() || !errors.Is(err, runtime.ErrClosed) {
				l.w.expectOfHistory(source, err)
			}
			return
		}
		if last := l.fed.Swap(c.revision); c.revision != last+1 {
			l.w.t.Errorf("%s goes from revision %d to %d", source, last, c.revision)
		}
		l.w.counts.note(fedChange, true)
		l.w.witness.hear(claim{source, c})
		if d.chance(10) && !l.w.healed.Load() {
			time.Sleep(d.upTo(100 * time.Millisecond))
		}
	}
}
