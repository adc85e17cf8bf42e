package simulation

import (
	"context"
	"log/slog"
	"sync/atomic"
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

// A pair is two handles of one binary, for a schedule that is written out.
type pair struct {
	t     *testing.T
	store segment.Store
	a, b  client
	// hooks are those of a's store.
	hooks *faulty.Store
}

func withPairOf(t *testing.T, b binary, test func(p *pair)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pair{t: t, store: memory.New()}
		p.hooks = &faulty.Store{Store: p.store}
		p.a, p.b = p.open(p.hooks, b), p.open(p.store, b)
		test(p)
	})
}

// withPair is for two handles of the first release that have met.
func withPair(t *testing.T, test func(p *pair)) {
	withPairOf(t, binary{release: release1}, func(p *pair) {
		p.meet()
		test(p)
	})
}

func (p *pair) open(store segment.Store, b binary, opts ...runtime.Option) client {
	p.t.Helper()
	c, err := b.open(p.soon(), store, append(opts, runtime.WithLogger(slog.New(slog.DiscardHandler)), runtime.WithCompaction(runtime.Never()))...)
	p.must(err)
	p.t.Cleanup(func() { c.Close() })
	return c
}

// meet has the two write in turn, so that a's next call is an ordered one.
func (p *pair) meet() {
	for range 3 {
		p.deposit(p.b)
		p.deposit(p.a)
	}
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

func (p *pair) soon() context.Context { return p.within(time.Minute) }

func (p *pair) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(p.t.Context(), d)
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

// leaveUnreported has a make an ordered deposit, which nobody can report until report is called.
func (p *pair) leaveUnreported() (receipt vault.Receipt, report func()) {
	p.must(p.b.Close())
	var allowed atomic.Bool
	p.hooks.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		if r, _ := journal.Parse(segment.Record{Data: data}); r.Kind == journal.KindReceipt && !allowed.Load() {
			return 0, errNetwork
		}
		return seg.Append(ctx, after, data)
	}
	receipt = p.deposit(p.a)
	if len(p.load().Cursor.Pending) == 0 {
		p.t.Fatal("the deposit was not ordered")
	}
	return receipt, func() {
		allowed.Store(true)
		p.must(p.a.Close())
	}
}

func (p *pair) segment() segment.Segment {
	seg, err := p.store.Open(p.soon(), stateName)
	p.must(err)
	p.t.Cleanup(func() { seg.Close() })
	return seg
}

func (p *pair) load() *journal.Image {
	img, err := journal.Load(p.soon(), p.segment())
	p.must(err)
	return img
}
