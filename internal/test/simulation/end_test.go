package simulation

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

// checkEnd opens the state afresh, and compares it with all that anybody was told and
// with every copy that is still alive.
func (w *world) checkEnd(survivors []*life) {
	d := newDice(w.seed, math.MaxUint64)
	ctx, done := w.deadline(d, "the last check")
	defer done()
	survivors = slices.DeleteFunc(slices.Clone(survivors), func(l *life) bool { return l == nil || l.link.crashed() })
	if w.gambles() {
		for _, l := range survivors {
			w.expect(l.link.name+" refreshing", l.Refresh(ctx))
			l.observe()
		}
	}
	final := w.openLast(ctx, d)
	if final == nil {
		return
	}
	defer final.close()
	if w.server.wentBack() && !final.outgrowLoss(ctx) {
		return
	}
	// With a new snapshot, older binaries of the same version recover too.
	if err := final.Compact(ctx); err != nil {
		w.expect("the last compaction", err)
		if !w.random() && !w.server.wentBack() {
			w.t.Errorf("the last compaction: %v", err)
		}
		return
	}
	final.observe()
	var books vault.Books
	final.view(func(b *vault.Books) {
		books = vault.Books{Ops: slices.Clone(b.Ops), Marks: slices.Clone(b.Marks)}
		for account := range vault.Accounts {
			op := w.history.begin(operation{input: input{kind: refreshAndRead, from: account}}, final)
			w.history.end(op, vault.Receipt{Balance: b.Balances[account]}, nil)
		}
	})

	w.checkUntyped(ctx, final)
	for _, l := range survivors {
		l.checkSurvivor(ctx, final)
	}
	time.Sleep(time.Second) // for the feeds
	for _, l := range survivors {
		if l.feeds.Load() && l.Err() == nil && l.fed.Load() < l.Revision() {
			w.t.Errorf("%s is at revision %d, and its feed has stopped at %d", l.link.name, l.Revision(), l.fed.Load())
		}
	}
	for _, l := range survivors {
		l.close()
		l.ended.Store(false) // It has lived to see all reports.
	}

	w.checkApplied(final, &books)
	if !w.server.wentBack() {
		w.checkSightings(&books)
	}
	if w.oneHistory() {
		w.checkClaims(&books)
	}
}

// outgrowLoss writes until the log has a counted record beyond all that it has lost, and
// reports whether it could. Until then, a handle's reads may bring nothing to go by.
func (l *life) outgrowLoss(ctx context.Context) bool {
	for w := l.w; ; {
		beyond := w.server.contents().tail >= w.server.lostTail
		op := w.history.begin(operation{input: input{kind: deposit, n: 1}}, l)
		receipt, err := l.perform(ctx, op.input)
		w.history.end(op, receipt, err)
		if w.expect("a write after the loss", err); err != nil || beyond {
			l.observe()
			return err == nil
		}
	}
}

// oneHistory reports whether all that was acknowledged has to be in the final state.
func (w *world) oneHistory() bool { return !w.mayPart() && !w.server.wentBack() }

// openLast returns nil if the state does not open, which only a program that is not
// deterministic or a store that has lost records can excuse.
func (w *world) openLast(ctx context.Context, d *dice) *life {
	l, err := w.openOn(ctx, w.connect("last", d), w.build(d, w.upgrade, true), runtime.Migrate())
	if w.upgrade == changed && errors.Is(err, runtime.ErrDiverged) {
		w.expect("the last opening", err)
		l, err = w.openOn(ctx, w.connect("last", d), w.build(d, original, true))
	}
	if errors.Is(err, runtime.ErrDiverged) && w.random() || errors.Is(err, runtime.ErrCorrupt) && w.server.wentBack() {
		w.expect("the last opening", err)
	} else if err != nil {
		w.t.Errorf("the last opening: %v", err)
	}
	return l
}

// checkUntyped compares the revisions of readers without Go types with a handle's.
func (w *world) checkUntyped(ctx context.Context, final *life) {
	img, err := journal.Load(ctx, w.server.contents())
	if err != nil || img.Cursor.Revision != final.Revision() || len(img.Cursor.Pending) > 0 {
		w.t.Errorf("journal.Load does not end at revision %d: %v", final.Revision(), err)
	}
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	w.witness.hearBatches("the whole log", w.server.batches)
	for _, b := range w.server.batches {
		w.counts.note(orderedFailed, len(b.Failed) > 0)
		w.counts.note(vetoed, len(b.Vetoed) > 0)
	}
}

// checkSurvivor makes sure that a handle ends with the final state, or says why not.
func (l *life) checkSurvivor(ctx context.Context, final *life) {
	w, err := l.w, l.Refresh(ctx)
	l.observe()
	switch {
	case errors.Is(err, runtime.ErrNewerSchema) && w.upgrade == migrating && l.binary.release == original:
	case errors.Is(err, runtime.ErrCorrupt) && w.server.wentBack():
		w.counts.note(lossNoticed, true)
	case err != nil || l.latest.revision != final.latest.revision || l.latest.mark != final.latest.mark:
		w.t.Errorf("%v is not %v: %v", l.latest, final.latest, err)
	}
}

// checkApplied makes sure that each operation has happened as often as its callers were told.
func (w *world) checkApplied(final *life, books *vault.Books) {
	applied := map[int]int{}
	for _, id := range books.Ops {
		applied[id]++
	}
	var gifts map[int]int
	if c, ok := final.client.(compatibleClient); ok {
		gifts = c.State().Gifts
	}
	for _, op := range w.history.operations {
		if op.first != nil {
			continue
		}
		least, most := op.bounds()
		if w.server.wentBack() {
			if least = 0; slices.Contains(w.server.crossed, op.id) {
				most = 1
			}
		} else if w.vetoes || w.mayPart() && op.kind == gamble {
			least, most = 0, 1 // Its sightings are checked instead.
		}
		times := applied[op.id]
		if op.landed = times == 1; times < least || times > most {
			w.t.Errorf("%v, with the repeats %v, was applied %d times", op, op.repeats, times)
		}
		if op.kind == gift && gifts[op.id] != times {
			w.t.Errorf("%v was applied %d times but counted %d", op, times, gifts[op.id])
		}
	}
	w.history.complete = !w.server.wentBack() && !w.vetoes
}
