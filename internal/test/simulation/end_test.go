package simulation

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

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
	w.checkReported(survivors)
	final := w.openLast(ctx, d)
	if final == nil {
		return
	}
	defer final.close()
	if !final.writeLast(ctx) {
		return
	}
	var books vault.Books
	final.view(func(state look) {
		books = vault.Books{Ops: slices.Clone(state.Ops), Marks: slices.Clone(state.Marks), Bonuses: maps.Clone(state.Bonuses)}
		for account := range vault.Accounts {
			op := w.history.begin(operation{input: input{kind: refreshAndRead, from: account}}, final)
			w.history.end(op, vault.Receipt{Balance: state.Balances[account]}, nil)
		}
	})

	time.Sleep(5 * time.Second) // for the copies and the feeds
	for _, l := range survivors {
		l.checkSurvivor(ctx, final)
	}
	final.loadUntyped(ctx)
	if err := final.Compact(ctx); err != nil && !w.server.wentBack() {
		w.t.Errorf("the last compaction: %v", err)
	}
	for _, l := range survivors {
		l.close()
		l.ended.Store(false) // It has lived to see all reports.
	}

	w.checkApplied(&books)
	if !w.server.wentBack() {
		w.checkTap(final)
		w.checkSightings(&books)
		w.checkClaims(&books)
	}
}

// unreported returns the binary whose ordered calls are the oldest without a report, if there are any.
func (s *server) unreported() (author binary, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tap != nil && len(s.tap.cursor.Pending) > 0 {
		author, found = s.authors[s.tap.cursor.Pending[0].Schema]
	}
	return author, found
}

// checkReported makes sure that calls stay unreported only if all who could report have died.
func (w *world) checkReported(survivors []*life) {
	author, found := w.server.unreported()
	for _, l := range survivors {
		if found && l.link.binary.release == author.release && !l.link.readOnly && !l.manual {
			w.t.Errorf("%s leaves calls of its own release unreported: %v", l.name, l.Err())
		}
	}
}

// openLast opens the newest release, by one of the ways out if need be. It returns nil if
// the state does not open, which only a store that has lost records can excuse.
func (w *world) openLast(ctx context.Context, d *dice) *life {
	open := func(name string, r release, opts ...runtime.Option) (*life, error) {
		link := w.connect(name, d, w.build(d, r))
		link.messages.Store(math.MaxInt32)
		return w.openOn(ctx, link, append(opts, runtime.Migrate())...)
	}
	start := time.Now()
	l, err := open("last", w.newest())
	if errors.Is(err, runtime.ErrDiverged) {
		l.expect("opening", start, err)
		author, found := w.server.unreported()
		switch {
		case found && w.reinterprets:
			w.counts.note(reinterpreted, true)
			w.reinterpreted.Store(true)
			l, err = open("last", w.newest(), runtime.Reinterpret())
		case found:
			w.counts.note(oldBinaryStarted, true)
			if old, err := open("old", author.release); err == nil {
				old.close()
			}
			l, err = open("last", w.newest())
		case w.server.wentBack():
			return nil
		default:
			if old, err := open("old", release1); err == nil {
				old.writeLast(ctx) // That upgrades the log.
				old.close()
			}
			l, err = open("last", w.newest())
		}
	}
	if err == nil {
		return l
	}
	if !errors.Is(err, runtime.ErrCorrupt) || !w.server.wentBack() {
		w.t.Errorf("the last opening: %v", err)
	}
	return nil
}

// writeLast writes once, and reports whether it could. After a restore it goes on until the
// log has a counted record beyond all that it has lost. Until then, a handle's reads may
// bring nothing to go by.
func (l *life) writeLast(ctx context.Context) bool {
	for w := l.w; ; {
		beyond := w.server.contents().tail >= w.server.lostTail
		op := w.history.begin(operation{input: input{kind: deposit, n: 1}}, l)
		receipt, err := l.perform(ctx, op.input)
		w.history.end(op, receipt, err)
		if err != nil && (!errors.Is(err, runtime.ErrCorrupt) || !w.server.wentBack()) {
			w.t.Errorf("the last write: %v", err)
		}
		if err != nil || beyond {
			l.observe()
			return err == nil
		}
	}
}

// checkTap makes sure that patches alone lead to the final state.
func (w *world) checkTap(final *life) {
	w.server.ask(func(t *tap) bool {
		if t.state.value == nil || t.state.revision != final.Revision() {
			w.t.Errorf("the patches end at revision %d, not %d", t.state.revision, final.Revision())
		}
		w.seeUntyped("all the patches", t.state)
		return true
	})
}

// checkSurvivor makes sure that a handle has come to the final state, or says why not.
func (l *life) checkSurvivor(ctx context.Context, final *life) {
	w, err := l.w, l.Err()
	if l.manual {
		err = l.Refresh(ctx)
	}
	l.observe()
	switch {
	case errors.Is(err, runtime.ErrNewerSchema) && w.runs(version2) && l.link.binary.release != version2:
	case errors.Is(err, runtime.ErrCorrupt) && w.server.wentBack():
		w.counts.note(lossNoticed, true)
	case err != nil || l.latest.revision != final.latest.revision || l.latest.mark != final.latest.mark:
		w.t.Errorf("%v is not %v: %v", l.latest, final.latest, err)
	case l.feeds.Load() && l.fed.Load() != l.latest.revision:
		w.t.Errorf("%v, and its feed has stopped at %d", l.latest, l.fed.Load())
	}
}

// checkApplied makes sure that each operation has happened as often as its callers were
// told, and as the code of one of them says.
func (w *world) checkApplied(books *vault.Books) {
	applied := map[int]int{}
	for _, id := range books.Ops {
		applied[id]++
	}
	for _, op := range w.history.operations {
		if op.first != nil {
			continue
		}
		least, most := op.bounds()
		if w.server.wentBack() {
			least = 0
		}
		if slices.Contains(w.server.crossed, op.id) {
			most = 1
		}
		if w.takesBack() && op.kind != abandoned {
			least, most = 0, 1 // Its sightings are checked instead.
		}
		times := applied[op.id]
		op.landed, op.bonus = times == 1, books.Bonuses[op.id]
		if times < least || times > most {
			w.t.Errorf("%v, with the repeats %v, was applied %d times", op, op.repeats, times)
		}
		gives := func(a *operation) bool { return a.life.link.binary.release.bonus() == op.bonus }
		if op.landed && (op.kind == deposit || op.kind == depositAndTransfer) && !slices.ContainsFunc(op.attempts(), gives) && !w.reinterpreted.Load() {
			w.t.Errorf("%v has got a bonus of %d, from code that its caller did not have", op, op.bonus)
		}
	}
	w.history.complete = !w.server.wentBack() && !w.takesBack()
}
