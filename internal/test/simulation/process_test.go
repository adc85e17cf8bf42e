package simulation

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// process lives a few lives, each with a new handle, and returns the last one.
func (w *world) process(i int) (last client) {
	d := newDice(w.seed, uint64(i)+1)
	r := original
	for life := range 2 + d.n(2) {
		if last != nil {
			last.Close()
		}
		time.Sleep(d.upTo(pick(d, time.Microsecond, 50*time.Millisecond)))
		if life > 0 && d.chance(50) {
			r = w.upgrade
		}
		if last = w.open(d, r); last == nil {
			continue
		}
		var wg sync.WaitGroup
		for range 1 + d.n(3) {
			d := newDice(w.seed, uint64(d.n(1<<30)))
			wg.Go(func() { w.work(d, last) })
		}
		wg.Wait()
	}
	return last
}

func (w *world) open(d *dice, r release) client {
	opts := []runtime.Option{
		runtime.WithLogger(slog.New(alarm{w: w})),
		runtime.WithCompaction(pick(d, runtime.Never(), runtime.Every(1), runtime.Every(5), runtime.EveryOf("Transfer", 2))),
	}
	if d.chance(40) {
		opts = append(opts, runtime.Follow())
	}
	if r == migrating && d.chance(80) {
		opts = append(opts, runtime.Migrate())
	}
	ctx, cancel := w.deadline(d)
	defer cancel()
	c, err := openClient(ctx, w.connect(d).store(), r, make([]byte, pick(d, 0, 300)), opts...)
	if err != nil {
		if r != migrating || !errors.Is(err, runtime.ErrIncompatible) {
			w.expect("open", err)
		}
		return nil
	}
	return c
}

// deadline is generous, but for some calls that give up at a bad moment.
func (w *world) deadline(d *dice) (context.Context, context.CancelFunc) {
	if d.chance(2 * w.faultPercent) {
		return context.WithTimeout(context.Background(), d.upTo(20*time.Millisecond))
	}
	return context.WithTimeoutCause(context.Background(), 10*time.Minute, errStuck)
}

var errStuck = errors.New("stuck")

// expect fails the test on an error that no injected fault explains.
func (w *world) expect(what string, err error) {
	if err == nil || errors.Is(err, bank.ErrFunds) || w.upgrade != original && errors.Is(err, runtime.ErrNewerSchema) {
		return
	}
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errCrashed) && !errors.Is(err, segment.ErrRejected) {
		w.t.Errorf("%s: %v", what, err)
	}
}

// work makes random calls on a handle.
func (w *world) work(d *dice, c client) {
	var revision uint64
	for range 3 + d.n(6) {
		time.Sleep(d.upTo(pick(d, time.Microsecond, 10*time.Millisecond)))
		ctx, cancel := w.deadline(d)
		if d.chance(8) {
			w.expect("compact", c.Compact(ctx))
		} else {
			w.call(ctx, d, c)
		}
		if errors.Is(context.Cause(ctx), errStuck) {
			w.t.Errorf("a call got nowhere in ten minutes: %v", c.Err())
		}
		cancel()

		now := c.Revision()
		if now < revision {
			w.t.Errorf("a local copy went back from revision %d to %d", revision, now)
		}
		revision = now
		w.observe(c)
	}
}

// call makes one call and records it.
func (w *world) call(ctx context.Context, d *dice, c client) {
	from := d.n(accounts)
	op := w.begin(input{
		kind: pick(d, deposit, deposit, transfer, transfer, depositAndTransfer, readInTx, refreshAndRead),
		from: from, to: (from + 1 + d.n(accounts-1)) % accounts, n: 1 + d.n(9),
	})
	in := op.input
	var value int
	var err error
	switch in.kind {
	case deposit:
		if newer, ok := c.(compatibleClient); ok && d.chance(30) {
			op.gift = true
			value, err = newer.Gift(ctx, op.id, in.from, in.n)
		} else {
			value, err = c.Deposit(ctx, op.id, in.from, in.n)
		}
	case transfer:
		value, err = c.Transfer(ctx, op.id, in.from, in.to, in.n)
	case depositAndTransfer:
		err = c.transact(ctx, func(tx steps) error {
			tx.Deposit(op.id, in.from, 1)
			_, _ = tx.Transfer(-1, in.from, in.to, in.n) // the transaction goes on if this is refused
			value = tx.Balance(in.from)
			return nil
		})
	case readInTx:
		err = c.transact(ctx, func(tx steps) error { value = tx.Balance(in.from); return nil })
	case refreshAndRead:
		err = c.Refresh(ctx)
		value = c.Balance(in.from)
	}
	w.end(op, value, err)
	w.expect("call", err)

	if applied, _ := c.counts(); err == nil && in.kind.writes() && applied[op.id] != 1 && c.Err() == nil {
		w.t.Errorf("operation %d has returned, and its own handle has applied it %d times", op.id, applied[op.id])
	}
}

// observe checks a local copy against all others that were at the same revision.
func (w *world) observe(c client) {
	revision := c.Revision()
	var balances [accounts]int
	for i := range balances {
		balances[i] = c.Balance(i)
	}
	if c.Revision() != revision {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if other, ok := w.seen[revision]; ok && other != balances {
		w.t.Errorf("at revision %d one copy has %v and another %v", revision, other, balances)
	}
	w.seen[revision] = balances
}

// alarm fails the test if a handle reports a divergence, which a later snapshot
// would otherwise hide.
type alarm struct{ w *world }

func (alarm) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (a alarm) WithAttrs([]slog.Attr) slog.Handler             { return a }
func (a alarm) WithGroup(string) slog.Handler                  { return a }

func (a alarm) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "diverged") {
		a.w.t.Error(r.Message)
	}
	return nil
}
