package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

// choose returns the next operation: a new one, or a repeat of one that has a key.
func (l *life) choose(d *dice) operation {
	w := l.w
	if l.link.readOnly {
		return operation{input: input{kind: pick(d, readInTx, refreshAndRead), from: d.n(vault.Accounts)}}
	}
	if first := w.history.takeKeyed(d, l.link.binary.release); first != nil {
		return operation{input: first.input, first: first}
	}
	in := input{kind: l.chooseKind(d), from: d.n(vault.Accounts), n: 1 + d.n(9), signed: d.chance(20)}
	in.to = (in.from + 1 + d.n(vault.Accounts-1)) % vault.Accounts
	in.keyed = in.kind.writes() && d.chance(15)
	switch {
	case in.kind == move || in.kind == gamble:
		in.from = 0
	case in.kind == printing:
		in.papers = pick(d, 3, 60, 150, w.size.papers/2)
	case w.busy && in.kind.writes():
		in.from, in.to = 0, 1 // Writers compete for the money, so calls fail at their place.
	}
	return operation{input: in}
}

func (l *life) chooseKind(d *dice) kind {
	w := l.w
	k := pick(d, deposit, deposit, transfer, transfer, depositAndTransfer, depositAndTransfer, readInTx, refreshAndRead, rewrite, abandoned, gamble)
	if w.busy && d.chance(95) {
		k = pick(d, deposit, transfer)
	}
	switch {
	case d.chance(12) && (!w.busy || d.chance(60)):
		k = pick(d, gift, move, printing)
	case w.size == manyPapers && d.chance(30):
		k = printing
	case w.flaw == wrongReplayable && d.chance(20):
		k = gamble
	}
	if !l.link.binary.release.offers(k) {
		return deposit
	}
	return k
}

func actorOf(id int) string { return fmt.Sprint("actor ", id) }
func keyOf(id int) string   { return fmt.Sprint("key ", id) }

// call makes one call and records it.
func (l *life) call(ctx context.Context, d *dice) {
	w, start := l.w, time.Now()
	op := w.history.begin(l.choose(d), l)
	if op.keyed {
		ctx = runtime.WithIdempotencyKey(ctx, keyOf(op.id))
	}
	if op.keyed && op.first == nil && d.chance(30) { // Its caller gives up at about the time of the append.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, d.upTo(l.link.latency))
		defer cancel()
	}
	if op.signed {
		ctx = runtime.WithActor(ctx, actorOf(op.id))
	}
	receipt, err := l.perform(ctx, op.input)
	w.history.end(op, receipt, err)
	w.tracef("%v", op)

	l.expectOfCall(op, start)
	if took := time.Since(start); took > time.Second && w.calm() && !errors.Is(err, runtime.ErrDiverged) {
		w.t.Errorf("%v after %v, with nothing amiss", op, took)
	}
	if err == nil && op.kind.writes() {
		w.counts.note(pauseSurvived, l.pausedSince(start) && l.link.pause == promisedPause)
		l.checkReceipt(op)
	}
}

func (l *life) pausedSince(start time.Time) bool {
	return time.Unix(0, l.link.wake.Load()).After(start)
}

// checkReceipt follows a write that has succeeded.
func (l *life) checkReceipt(op *operation) {
	w, receipt := l.w, op.receipt
	own := sighting{source: op.String(), revision: receipt.Length, mark: receipt.Mark, moves: unknown, gifts: unknown, life: l, midway: true}
	w.witness.see(own)
	if op.kind != rewrite {
		if receipt.Revision != receipt.Length {
			w.t.Errorf("%v: update number %d has a stamp with revision %d", op, receipt.Length, receipt.Revision)
		}
		w.witness.hear(claim{source: own.source, change: change{revision: receipt.Revision, op: op.id, time: time.Unix(0, receipt.Time), actor: op.actor()}})
	}
	l.view(func(state look) {
		if !own.leadsTo(state.Books) && l.Err() == nil && !w.mayPart() {
			w.t.Errorf("%v has returned, and its own handle does not show it", op)
		}
	})
}

func (l *life) perform(ctx context.Context, in input) (r vault.Receipt, err error) {
	read := func(state look) {
		l.w.sight(l.name+"'s read", state)
		r.Balance = state.Balances[in.from]
	}
	switch in.kind {
	case deposit:
		return l.Deposit(ctx, in.id, in.from, in.n)
	case transfer:
		return l.Transfer(ctx, in.id, in.from, in.to, in.n)
	case gift:
		return l.client.(thirdClient).Gift(ctx, in.id, in.from, in.n)
	case move:
		return l.client.(firstClient).Move(ctx, in.id)
	case gamble:
		return l.client.(gambler).Gamble(ctx, in.id)
	case printing:
		return l.client.(gambler).Print(ctx, in.id, in.from, in.n, in.papers)
	case depositAndTransfer:
		err = l.transact(ctx, func(tx steps, view viewer) error {
			r = tx.Deposit(in.id, in.from, 1)
			_, _ = tx.Transfer(-in.id, in.from, in.to, in.n) // The transaction goes on if this is refused.
			view(read)
			return nil
		})
	case abandoned:
		err = l.transact(ctx, func(tx steps, _ viewer) error {
			tx.Deposit(in.id, in.from, in.n)
			return vault.ErrUnlucky
		})
	case rewrite:
		err = l.rewrite(ctx, func(books *vault.Books) { r = books.Deposit(runtime.Stamp{}, in.id, in.from, in.n, 0) })
	case readInTx:
		err = l.transact(ctx, func(_ steps, view viewer) error {
			view(read)
			return nil
		})
	case refreshAndRead:
		err = l.Refresh(ctx)
		l.view(read)
	}
	return r, err
}
