package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

// A life is one run of a process, with one handle.
type life struct {
	client
	w      *world
	name   string
	link   *link
	manual bool // It reads the log only when asked to.

	feed  sync.WaitGroup
	fed   atomic.Uint64 // the last revision that its feed has yielded
	feeds atomic.Bool   // and whether that goes on
	ended atomic.Bool

	mu     sync.Mutex
	latest sighting // of its copy
}

// process lives two lives, and returns the last one. That is nil if it failed to open.
func (w *world) process(i int) (last *life) {
	d, was := newDice(w.seed, uint64(i)+1), release1
	for n := range 2 {
		last.close()
		time.Sleep(w.downtime(d, i, n))
		r := w.deploy(d, i, n)
		w.counts.note(rolledBack, slices.Index(w.releases, r) < slices.Index(w.releases, was))
		was = r

		link := w.connect(fmt.Sprintf("%c%d", 'A'+i, n), d.fork(), w.build(d, r))
		link.readOnly = i >= w.processes
		last = w.open(link, d)
		if last != nil {
			last.live(d, w.paired(i))
		}
	}
	return last
}

// paired reports whether a process is one of those that are sure to meet, with the same code.
func (w *world) paired(process int) bool {
	return w.busy && process < w.processes-min(len(w.releases)-1, 1)
}

// downtime returns how long a process waits before a life. In a busy schedule all begin their
// second at about one time, which may be when the writers have forgotten each other's code.
func (w *world) downtime(d *dice, process, n int) time.Duration {
	switch {
	case w.cutAt != 0 && n == 0 && process > 0:
		return time.Second
	case !w.busy:
		return w.rest(d, 50*time.Millisecond)
	}
	wait := max(time.Until(w.start.Add(time.Duration(n*int(min(w.seed%4, 1)))*2*time.Second)), 0)
	if w.paired(process) {
		return wait + d.upTo(time.Microsecond)
	}
	return wait + d.upTo(pick(d, 30*time.Millisecond, 60*time.Millisecond, 100*time.Millisecond))
}

// deploy returns the release for a life of a process.
func (w *world) deploy(d *dice, process, n int) release {
	releases := w.releases
	if w.paired(process) {
		d = newDice(w.seed, uint64(100+n))
	}
	switch {
	case w.oldFormat != 0 && n == 0 && (process == 0 || w.paired(process)):
		return releases[0]
	case w.newest() == version2 && (n == 0 || process >= w.processes):
		releases = releases[:len(releases)-1]
	}
	return pick(d, releases...)
}

func (w *world) build(d *dice, r release) binary {
	runs, lucks := d.fork(), []int{0, 1, 1, 2}
	if w.flaw == wrongReplayable {
		lucks = lucks[1:] // Processes then differ in what a gamble leaves, but agree on the revisions.
	}
	return binary{release: r, flaw: w.flaw, size: w.size, luck: func() int { return pick(runs, lucks...) }}
}

func (w *world) open(link *link, d *dice) *life {
	opts := []runtime.Option{runtime.WithCompaction(pick(d,
		runtime.Never(), runtime.Proportional(), runtime.Proportional(), runtime.Every(1), runtime.Every(5), runtime.EveryOf("Transfer", 2)))}
	manual := d.chance(15)
	if manual {
		opts = append(opts, runtime.Manual())
	} else if d.chance(35) {
		opts = append(opts, runtime.Follow())
	}
	if link.binary.release == version2 && d.chance(80) {
		opts = append(opts, runtime.Migrate())
	}
	if link.readOnly {
		opts = append(opts, runtime.ReadOnly())
	}
	if w.skew != 0 {
		opts = append(opts, withSkew(d.upTo(2*w.skew)-w.skew))
	}

	start := time.Now()
	ctx, done := w.deadline(d, link.name+" opening")
	defer done()
	l, err := w.openOn(ctx, link, opts...)
	switch {
	case err == nil:
		l.manual = manual
		return l
	case link.binary.release == version2 && errors.Is(err, runtime.ErrIncompatible):
	case link.readOnly && errors.Is(err, runtime.ErrNotFound):
	default:
		l.expect("opening", start, err)
	}
	return nil
}

// openOn returns a life even with an error, though that has no handle.
func (w *world) openOn(ctx context.Context, link *link, opts ...runtime.Option) (*life, error) {
	opts = append(opts, runtime.WithLogger(slog.New(alarm{link})), runtime.Retain(w.retention))
	c, err := link.binary.open(ctx, store{link: link}, opts...)
	w.tracef("%s has opened as %s: %v", link.name, link.binary.release, err)
	l := &life{w: w, name: link.name, link: link}
	if err == nil {
		l.client = c
		l.observe()
	}
	return l, err
}

// close ends a life, if there is one.
func (l *life) close() {
	if l != nil {
		l.ended.Store(true)
		l.Close()
		l.feed.Wait()
		l.w.tracef("%s has closed", l.name)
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
		cancel()
		if errors.Is(context.Cause(ctx), errStuck) && !w.server.lostAll() {
			w.t.Errorf("%s got nowhere in five minutes", what)
		}
	}
}

// meetEvery is the period of the times at which the paired processes begin to write.
const meetEvery = 20 * time.Millisecond

// live has several goroutines use the handle.
func (l *life) live(d *dice, paired bool) {
	if d := d.fork(); d.chance(25) || l.link.readOnly {
		l.feed.Go(func() { l.follow(d) })
	}
	if paired { // Opening takes each another time.
		time.Sleep(time.Until(time.Now().Truncate(meetEvery).Add(meetEvery)))
	}
	var wg sync.WaitGroup
	for range pick(d, 1, 1, 1, 2, 3) {
		d, calls := d.fork(), 2+d.n(5)
		if paired {
			calls = 6 + d.n(7)
		}
		wg.Go(func() { l.work(d, calls) })
	}
	wg.Wait()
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
		ctx, done := w.deadline(d, l.name+" working")
		switch n := d.n(odds); {
		case n < 7 && !l.link.readOnly:
			l.compact(ctx)
		case n < 11:
			l.lookBack(ctx, uint64(d.n(int(l.Revision())+1)))
		case n < 13:
			l.loadUntyped(ctx)
		default:
			l.call(ctx, d)
		}
		done()
		l.observe()
		if l.link.crashed() {
			return
		}
	}
}

func (l *life) compact(ctx context.Context) {
	start := time.Now()
	if err := l.Compact(ctx); !l.lacksField(err) {
		l.expect("compacting", start, err)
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
