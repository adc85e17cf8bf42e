package simulation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

// choose returns the next operation: a new one, or a repeat of one that has a key.
func (l *life) choose(d *dice) operation {
	w := l.w
	if first := w.history.takeKeyed(d); first != nil {
		return operation{input: first.input, first: first}
	}
	in := input{kind: pick(d, deposit, deposit, transfer, transfer, depositAndTransfer, readInTx, refreshAndRead), from: d.n(vault.Accounts), n: 1 + d.n(9)}
	in.to = (in.from + 1 + d.n(vault.Accounts-1)) % vault.Accounts
	switch {
	case w.busy && d.chance(88):
		in.kind = pick(d, deposit, deposit, transfer, transfer, transfer)
	case w.format != format1 && d.chance(5):
		in.kind = rewrite
	}
	if w.busy && in.kind == transfer {
		in.from, in.to = 0, 1 // Writers compete for the money, so calls fail at their place.
	} else if w.busy && in.kind == deposit {
		in.from = 0
	}
	switch {
	case w.gambles() && d.chance(12):
		in.kind = gamble
	case l.binary.release == compatible && in.kind == deposit && d.chance(20):
		in.kind = gift
	case w.format != format1 && in.kind.writes():
		in.keyed = d.chance(20) && (!w.busy || d.chance(20))
	}
	in.signed = w.format == format2 && d.chance(20)
	return operation{input: in}
}

func actorOf(id int) string { return fmt.Sprint("actor ", id) }

// call makes one call and records it.
func (l *life) call(ctx context.Context, d *dice) {
	w, start := l.w, time.Now()
	op := w.history.begin(l.choose(d), l)
	if op.keyed {
		ctx = runtime.WithIdempotencyKey(ctx, fmt.Sprint("key ", op.id))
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

	woke := time.Unix(0, l.link.wake.Load()).After(start)
	switch {
	case op.keyed && errors.Is(err, runtime.ErrRepeated):
	case op.unknown() && strings.Contains(err.Error(), "results were compacted away") && l.mayLoseResults(woke, time.Since(start)):
		w.counts.note(resultsGone, true)
	default:
		w.expect(op.String(), err)
	}
	if err != nil || !op.kind.writes() {
		return
	}
	w.counts.note(pauseSurvived, woke && l.link.pause == promisedPause)

	if receipt.Revision != receipt.Length && op.kind != rewrite {
		w.t.Errorf("%v: update number %d has a stamp with revision %d", op, receipt.Length, receipt.Revision)
	}
	own := sighting{life: l, how: "a receipt", revision: receipt.Length, mark: receipt.Mark}
	w.witness.see(own)
	if op.kind != rewrite {
		w.witness.hear(claim{op.String(), change{receipt.Revision, op.id, time.Unix(0, receipt.Time), op.actor()}})
	}
	l.view(func(books *vault.Books) {
		if !own.leadsTo(books) && l.Err() == nil && !w.mayPart() {
			w.t.Errorf("%v has returned, and its own handle does not show it", op)
		}
	})
}

// mayLoseResults reports whether a call was held up for longer than the log has to keep
// its results, or a process may have had to start from a snapshot that it cannot reach.
func (l *life) mayLoseResults(paused bool, took time.Duration) bool {
	return paused && l.link.pause > promisedPause || l.w.faultPercent > 0 && took > promisedPause+time.Second || l.w.gambles()
}

func (l *life) perform(ctx context.Context, in input) (r vault.Receipt, err error) {
	read := func(books *vault.Books) { r.Balance = books.Balances[in.from] }
	switch in.kind {
	case deposit:
		return l.Deposit(ctx, in.id, in.from, in.n)
	case gift:
		return l.client.(compatibleClient).Gift(ctx, in.id, in.from, in.n)
	case transfer:
		return l.Transfer(ctx, in.id, in.from, in.to, in.n)
	case gamble:
		c := l.client.(originalClient)
		if l.w.bareGambles {
			return c.Gamble(ctx, in.id)
		}
		err = c.UpdateState(ctx, func(tx *vault.VaultTx) (err error) {
			r, err = tx.Gamble(in.id)
			return err
		})
	case depositAndTransfer:
		err = l.transact(ctx, func(tx steps, view viewer) error {
			r = tx.Deposit(in.id, in.from, 1)
			_, _ = tx.Transfer(-in.id, in.from, in.to, in.n) // The transaction goes on if this is refused.
			view(read)
			return nil
		})
	case rewrite:
		err = l.rewrite(ctx, func(books *vault.Books) { r = books.Deposit(runtime.Stamp{Time: l.w.start}, in.id, in.from, in.n) })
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
