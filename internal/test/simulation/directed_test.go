package simulation

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// These are schedules that random ones seldom come upon, written out.

// A pair is two handles that have met, so that a's next call is an ordered one.
type pair struct {
	t    *testing.T
	a, b client
	// hooks are those of a's store.
	hooks *faulty.Store
}

func withPair(t *testing.T, f flaw, test func(p *pair), opts ...runtime.Option) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		open := func(store segment.Store, luck int) client {
			c, err := binary{release: release1, flaw: f, luck: func() int { return luck }}.open(t.Context(), store,
				append([]runtime.Option{runtime.WithLogger(slog.New(slog.DiscardHandler)), runtime.WithCompaction(runtime.Never())}, opts...)...)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { c.Close() })
			return c
		}
		p := &pair{t: t, hooks: &faulty.Store{Store: store}}
		p.a, p.b = open(p.hooks, 0), open(store, 1)
		for range 3 {
			p.deposit(p.b)
			p.deposit(p.a)
		}
		test(p)
	})
}

func (p *pair) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) deposit(c client) vault.Receipt {
	p.t.Helper()
	r, err := c.Deposit(p.soon(), 1, 0, 1)
	p.must(err)
	return r
}

func (p *pair) soon() context.Context {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	p.t.Cleanup(cancel)
	return ctx
}

// onOrdered has send stand in for the append of a's next ordered record.
func (p *pair) onOrdered(send func(land func() (segment.Position, error)) (segment.Position, error)) {
	sent := false
	p.t.Cleanup(func() {
		if !sent {
			p.t.Error("no ordered record was sent")
		}
	})
	p.hooks.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		land := func() (segment.Position, error) { return seg.Append(ctx, after, data) }
		if r, _ := journal.Parse(segment.Record{Data: data}); sent || r.Kind != journal.KindOrdered {
			return land()
		}
		sent = true
		return send(land)
	}
}

// pauseFor has a make a call that b's compaction has overtaken, and stops it after its
// append while b does something.
func (p *pair) pauseFor(meanwhile func() error) {
	want := p.deposit(p.b).Balance + 1
	p.must(p.b.Compact(p.soon()))
	var failure error
	p.onOrdered(func(land func() (segment.Position, error)) (segment.Position, error) {
		defer func() { failure = meanwhile() }()
		return land()
	})
	got := p.deposit(p.a).Balance
	p.must(errors.Join(failure, p.a.Refresh(p.soon())))
	if got != want || p.a.Revision() != p.b.Revision() {
		p.t.Errorf("a got %d and is at revision %d, want %d and %d", got, p.a.Revision(), want, p.b.Revision())
	}
}

func TestPausedWriterReachesBackBeforeARewrite(t *testing.T) {
	withPair(t, sound, func(p *pair) {
		p.pauseFor(func() error {
			err := p.b.rewrite(p.soon(), func(b *vault.Books) { b.Deposit(runtime.Stamp{}, 1, 0, 100, 0) })
			_, later := p.b.Deposit(p.soon(), 1, 0, 1)
			return errors.Join(err, later)
		})
	})
}

func TestWriterPausedForTenSecondsReachesBack(t *testing.T) {
	withPair(t, sound, func(p *pair) {
		p.pauseFor(func() error {
			err := p.b.Compact(p.soon())
			time.Sleep(promisedPause)
			_, later := p.b.Deposit(p.soon(), 1, 0, 1)
			return errors.Join(err, later, p.b.Compact(p.soon()))
		})
	})
}

func TestOrderedRecordThatTheStoreLosesIsAnError(t *testing.T) {
	withPair(t, sound, func(p *pair) {
		p.onOrdered(func(func() (segment.Position, error)) (segment.Position, error) { return 1000, nil })
		if _, err := p.a.Deposit(p.soon(), 1, 0, 1); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("got %v", err)
		}
		if _, err := p.a.lookAt(p.soon(), 1); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("StateAt then gave %v", err)
		}
	})
}

func TestOrderedRecordThatTheStoreReplacesIsAnError(t *testing.T) {
	withPair(t, sound, func(p *pair) {
		p.onOrdered(func(func() (segment.Position, error)) (segment.Position, error) {
			if _, err := p.b.Deposit(p.soon(), 1, 0, 1); err != nil {
				return 0, err
			}
			seg, err := p.hooks.Store.Open(p.soon(), stateName)
			if err != nil {
				return 0, err
			}
			return seg.Tail(p.soon())
		})
		if _, err := p.a.Deposit(p.soon(), 1, 0, 1); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("got %v", err)
		}
	})
}

func TestTailThatIsLostDuringAReadIsAnError(t *testing.T) {
	withPair(t, sound, func(p *pair) {
		time.Sleep(time.Second) // for receipts
		synctest.Wait()
		lost := segment.Position(5)
		p.hooks.OnTail = func(ctx context.Context, seg segment.Segment) (segment.Position, error) {
			tail, err := seg.Tail(ctx)
			tail, lost = tail+lost, 0
			return tail, err
		}
		if err := p.a.Refresh(p.soon()); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("got %v", err)
		}
	})
}
