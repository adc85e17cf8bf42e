package simulation

import (
	"context"
	"errors"
	"iter"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// These are schedules that random ones seldom come upon, written out.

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
	withPair(t, func(p *pair) {
		p.pauseFor(func() error {
			err := p.b.rewrite(p.soon(), func(b *vault.Books) { b.Deposit(runtime.Stamp{}, 1, 0, 100, 0) })
			_, later := p.b.Deposit(p.soon(), 1, 0, 1)
			return errors.Join(err, later)
		})
	})
}

func TestWriterPausedForTenSecondsReachesBack(t *testing.T) {
	withPair(t, func(p *pair) {
		p.pauseFor(func() error {
			err := p.b.Compact(p.soon())
			time.Sleep(promisedPause)
			_, later := p.b.Deposit(p.soon(), 1, 0, 1)
			return errors.Join(err, later, p.b.Compact(p.soon()))
		})
	})
}

func TestOrderedRecordThatTheStoreLosesIsAnError(t *testing.T) {
	withPair(t, func(p *pair) {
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
	withPair(t, func(p *pair) {
		p.onOrdered(func(func() (segment.Position, error)) (segment.Position, error) {
			if _, err := p.b.Deposit(p.soon(), 1, 0, 1); err != nil {
				return 0, err
			}
			return p.segment().Tail(p.soon())
		})
		if _, err := p.a.Deposit(p.soon(), 1, 0, 1); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("got %v", err)
		}
	})
}

func TestTailThatIsLostDuringAReadIsAnError(t *testing.T) {
	withPair(t, func(p *pair) {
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
func TestTailThatGoesBackIsAnError(t *testing.T) {
	withPair(t, func(p *pair) {
		synctest.Wait()
		p.hooks.OnTail = func(context.Context, segment.Segment) (segment.Position, error) { return 1, nil }
		if err := p.a.Refresh(p.soon()); !errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("got %v", err)
		}
	})
}

func TestVetoTakesBackACallThatHasRun(t *testing.T) {
	withPair(t, func(p *pair) {
		receipt, _ := p.leaveUnreported()
		cursor := p.load().Cursor
		veto := journal.Record{Kind: journal.KindVeto, Writer: journal.NewID(), Veto: journal.Veto{Number: cursor.Count}}
		cursor.Address(&veto)
		p.must(journal.AppendAny(p.soon(), p.segment(), &veto))
		if _, err := p.a.lookAt(p.soon(), receipt.Revision); err == nil || errors.Is(err, runtime.ErrCorrupt) {
			p.t.Errorf("StateAt gave %v for the revision that was taken back", err)
		}
		p.must(p.a.Refresh(p.soon()))
		if got := p.a.Revision(); got != receipt.Revision-1 {
			p.t.Errorf("the copy is at revision %d, after a veto of %d", got, receipt.Revision)
		}
	})
}

func TestCallThatFailsAtItsPlaceIsUndone(t *testing.T) {
	withPairOf(t, binary{release: release1, flaw: wrongFailsClean, size: heavy}, func(p *pair) {
		p.meet()
		p.must(p.b.Refresh(p.soon()))
		var failure error
		p.onOrdered(func(land func() (segment.Position, error)) (segment.Position, error) {
			_, failure = p.b.Transfer(p.soon(), 1, 0, 1, 6)
			return land()
		})
		_, err := p.a.Transfer(p.soon(), 1, 0, 1, 6)
		p.must(failure)
		if found := p.a.Stats().Divergences; !errors.Is(err, vault.ErrFunds) || found != 0 {
			p.t.Errorf("got %v, and %d divergences", err, found)
		}
		if receipt := p.deposit(p.a); receipt.Length != receipt.Revision || p.a.Stats().Divergences != 0 {
			p.t.Errorf("the next call gave %+v", receipt)
		}
	})
}

func TestOutageMakesNoReportOverdue(t *testing.T) {
	withPair(t, func(p *pair) {
		hooks := &faulty.Store{Store: p.store}
		other := p.open(hooks, binary{release: release2}, runtime.Manual())
		_, report := p.leaveUnreported()
		_ = other.Refresh(p.within(time.Second)) // It reads the call, and waits in vain.
		report()
		synctest.Wait()
		end := time.Now().Add(2 * patience)
		hooks.OnRead = func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
			if time.Now().After(end) {
				return seg.Read(ctx, after)
			}
			return func(yield func(segment.Record, error) bool) { yield(segment.Record{}, errNetwork) }
		}
		for c, err := range other.watch(p.soon()) {
			p.must(err)
			if c.revision == p.a.Revision() {
				break
			}
		}
	})
}

func TestReportOfANewBinaryNeedsNoTypes(t *testing.T) {
	withPair(t, func(p *pair) {
		p.leaveUnreported()
		p.open(p.store, binary{release: mended})
		img := p.load()
		state, err := newUntyped(img.Snapshot)
		p.must(err)
		for _, b := range img.Batches {
			p.must(state.apply(b, img.Cursor.Catalog))
		}
		if len(img.Cursor.Pending) > 0 {
			p.t.Error("a binary with the same code has not reported")
		}
	})
}

func TestUnreportedCallIsNeitherWatchedNorReportedByAReader(t *testing.T) {
	withPair(t, func(p *pair) {
		receipt, _ := p.leaveUnreported()
		reader := p.open(p.store, binary{release: release1}, runtime.ReadOnly())
		for _, watcher := range []client{p.a, reader} {
			for c, err := range watcher.watch(p.within(time.Second)) {
				if err == nil && c.revision >= receipt.Revision {
					p.t.Errorf("a watch gave revision %d", c.revision)
				}
			}
		}
		if reader.Revision() != receipt.Revision || len(p.load().Cursor.Pending) == 0 {
			p.t.Errorf("the reader is at revision %d of %d, or has reported", reader.Revision(), receipt.Revision)
		}
	})
}

func (p *pair) depositOnce(c client) (vault.Receipt, error) {
	return c.Deposit(runtime.WithIdempotencyKey(p.soon(), "once"), 1, 0, 1)
}

func TestSnapshotKeepsTheKeyOfAnUnreportedCall(t *testing.T) {
	withPair(t, func(p *pair) {
		p.onOrdered(func(land func() (segment.Position, error)) (segment.Position, error) { return land() })
		want, err := p.depositOnce(p.a)
		p.must(errors.Join(err, p.a.Compact(p.soon())))
		if got, err := p.depositOnce(p.open(p.store, binary{release: release1})); got != want {
			p.t.Errorf("the repeat gave %+v, %v, want %+v", got, err, want)
		}
	})
}

func TestKeyVoidsAnOrderedRecordAcrossASnapshot(t *testing.T) {
	withPair(t, func(p *pair) {
		var want vault.Receipt
		var failure error
		p.onOrdered(func(land func() (segment.Position, error)) (segment.Position, error) {
			want, failure = p.depositOnce(p.b)
			failure = errors.Join(failure, p.b.Compact(p.soon()))
			return land()
		})
		got, err := p.depositOnce(p.a)
		p.must(errors.Join(err, failure))
		if late := p.open(p.store, binary{release: release1}); got != want || late.Revision() != want.Revision {
			p.t.Errorf("got %+v and revision %d, want %+v", got, late.Revision(), want)
		}
	})
}

func TestOlderBinaryLosesNoFieldUnderContention(t *testing.T) {
	withPairOf(t, binary{release: release1}, func(p *pair) {
		newer := p.open(p.store, binary{release: release3})
		_, err := newer.(thirdClient).Gift(p.soon(), 1, 0, 1)
		p.must(errors.Join(err, p.a.Refresh(p.soon()), p.b.Refresh(p.soon()), newer.Compact(p.soon())))
		time.Sleep(3 * time.Second) // The two forget the other code.
		p.meet()
		for _, older := range []client{p.a, p.open(p.store, binary{release: release1})} {
			if _, err := older.(firstClient).Move(p.soon(), 1); !errors.Is(err, runtime.ErrNewerSchema) {
				p.t.Errorf("moving a box with a gift gave %v", err)
			}
		}
	})
}

func TestFirstSuccessAndFailureAreCheckedInALargeState(t *testing.T) {
	for flaw, want := range map[flaw]uint64{wrongFootprints: 2, wrongFailsClean: 1} {
		withPairOf(t, binary{release: release1, flaw: flaw, size: heavy}, func(p *pair) {
			p.deposit(p.a)
			_, err := p.a.Transfer(p.soon(), 1, 0, 1, 1)
			p.must(err)
			_, err = p.a.Transfer(p.soon(), 1, 0, 1, 1)
			receipt := p.deposit(p.a)
			if found := p.a.Stats().Divergences; !errors.Is(err, vault.ErrFunds) || receipt.Length != 3 || p.a.Revision() != 3 || found != want {
				p.t.Errorf("%s: got %v, then %+v, and %d divergences", flaw, err, receipt, found)
			}
		})
	}
}

func TestCallThatIsRunInPlaceOfItsPatchIsChecked(t *testing.T) {
	withPairOf(t, binary{release: release3, flaw: wrongFootprints, size: heavy}, func(p *pair) {
		want := p.deposit(p.a)
		p.must(p.b.Refresh(p.soon()))
		found := p.b.Stats().Divergences
		p.b.view(func(state look) {
			if len(state.Ops) != 1 || state.Balances[0] != want.Balance || found != 1 {
				p.t.Errorf("the follower has %v and %v, and %d divergences", state.Ops, state.Balances, found)
			}
		})
	})
}

// together makes two calls on a, and then some that wait for the second and so share a record.
func (p *pair) together(calls ...func()) {
	var wg sync.WaitGroup
	var first sync.Once
	p.printer(0, nil)() // The handle learns that its footprint is large.
	p.hooks.OnAppend = func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		first.Do(func() {
			for _, call := range calls {
				wg.Go(call)
				synctest.Wait()
			}
		})
		return seg.Append(ctx, after, data)
	}
	p.deposit(p.a)
	wg.Wait()
}

// printer returns a call of Print that needs n in the account, and must give an error or none.
func (p *pair) printer(n int, want error) func() {
	return func() {
		if _, err := p.a.(firstClient).Print(p.soon(), 1, 0, n, 10); !errors.Is(err, want) {
			p.t.Errorf("Print gave %v, want %v", err, want)
		}
	}
}

func TestFailureAmongCallsThatShareAPatchLeavesNoTrace(t *testing.T) {
	withPairOf(t, binary{release: release1, size: manyPapers}, func(p *pair) {
		p.together(p.printer(1, nil), p.printer(100, vault.ErrFunds), p.printer(1, nil))
		p.a.view(func(state look) {
			if len(state.Ops) != 4 || !state.Intact() {
				p.t.Errorf("the state has had %v", state.Ops)
			}
		})
	})
}

func TestFirstRefusalIsCheckedOutsideASharedPatch(t *testing.T) {
	withPairOf(t, binary{release: release1, flaw: wrongFailsClean, size: manyPapers}, func(p *pair) {
		p.together(p.printer(100, vault.ErrFunds), p.printer(1, nil))
		p.a.view(func(state look) {
			if len(state.Ops) != 3 {
				p.t.Errorf("the state has had %v", state.Ops)
			}
		})
	})
}

// The refusal spoils a draft, and the next is full before it.
func TestFirstRefusalIsCheckedInALaterRecord(t *testing.T) {
	b := binary{release: release1, flaw: wrongFailsClean, size: manyPapers}
	withPairOf(t, b, func(p *pair) {
		p.hooks.Limit = 300
		p.a = p.open(p.hooks, b)
		p.together(p.printer(1, nil), p.printer(100, vault.ErrFunds), p.printer(1, nil))
		p.a.view(func(state look) {
			if len(state.Ops) != 4 {
				p.t.Errorf("the state has had %v", state.Ops)
			}
		})
	})
}

func TestFeedBeginsInsideASharedPatch(t *testing.T) {
	withPairOf(t, binary{release: release1, size: manyPapers}, func(p *pair) {
		p.together(p.printer(1, nil), p.printer(1, nil))
		if _, err := p.load().Batches[2].Through(3); err == nil {
			p.t.Fatal("the calls share no patch")
		}
		for c, err := range p.b.changes(p.soon(), 3) {
			p.must(err)
			if len(c.copy.Ops) != 4 || !c.copy.Intact() {
				p.t.Errorf("the copy has had %v", c.copy.Ops)
			}
			break
		}
	})
}
