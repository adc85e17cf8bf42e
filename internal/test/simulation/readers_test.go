package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
)

// lookBack asks for the state at a revision.
func (l *life) lookBack(ctx context.Context, revision uint64) {
	start := time.Now()
	state, err := l.lookAt(ctx, revision)
	l.expectOfHistory("in StateAt", revision, start, err)
	if err != nil {
		return
	}
	l.w.counts.note(pastState, revision < l.Revision())
	s := l.w.sightAt(l.name+"'s StateAt", revision, state)
	s.life = l
	l.w.witness.see(s)
}

// loadUntyped reads the log as a tool does.
func (l *life) loadUntyped(ctx context.Context) {
	w, source, start := l.w, l.name+"'s journal.Load", time.Now()
	img, err := journal.LoadPatiently(ctx, l.link)
	l.expect("in journal.Load", start, err)
	if err != nil {
		return
	}
	state, err := newUntyped(img.Snapshot)
	for _, b := range img.Batches {
		if err != nil || b.Unreported {
			break
		}
		w.hearBatch(source, b)
		err = state.apply(b, img.Cursor.Catalog)
	}
	if err != nil {
		w.t.Errorf("%s: %v", source, err)
		return
	}
	w.counts.note(untypedLoad, len(img.Batches) > 0)
	w.seeUntyped(source, state)
}

// follow consumes a feed until the handle closes, at times slowly.
func (l *life) follow(d *dice) {
	w, source, start := l.w, l.name+"'s feed", time.Now()
	gapless, feed := d.chance(65), l.watch(context.Background())
	if gapless {
		// A copy that starts from unreported calls could be taken back, which is no fault of the feed.
		after := uint64(d.n(int(l.Revision()) + 1))
		if w.mayPart() || w.reinterprets {
			after = l.Stats().OldestRevision
		}
		l.fed.Store(after)
		feed = l.changes(context.Background(), after)
	}
	l.feeds.Store(true)
	defer l.feeds.Store(false)
	for c, err := range feed {
		if err != nil {
			w.tracef("%s ends: %v", source, err)
			if !l.ended.Load() || !errors.Is(err, runtime.ErrClosed) {
				l.expectOfHistory("in its feed", l.fed.Load(), start, err)
			}
			return
		}
		last := l.fed.Swap(c.revision)
		if jumps := c.whole && !gapless; c.revision < last || !jumps && c.revision != last+1 {
			w.t.Errorf("%s goes from revision %d to %d", source, last, c.revision)
		} else if !jumps {
			w.witness.hear(claim{source, c, true})
		}
		if c.copy.Books != nil {
			w.seeReported(source, c.revision, c.copy)
		}
		w.counts.note(fedChange, true)
		w.counts.note(fedWhole, c.whole && gapless)
		if d.chance(10) && !w.healed.Load() {
			time.Sleep(d.upTo(100 * time.Millisecond))
		}
	}
}
