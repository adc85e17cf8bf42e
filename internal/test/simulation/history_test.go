package simulation

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/runtime"
)

type kind int

const (
	deposit kind = iota
	transfer
	depositAndTransfer
	readInTx
	refreshAndRead
)

func (k kind) writes() bool { return k <= depositAndTransfer }

type input struct {
	kind        kind
	from, to, n int
}

type operation struct {
	id int
	input
	gift       bool
	start, end int64
	value      int
	err        error
	landed     bool // by the final state
}

func (op *operation) refused() bool { return errors.Is(op.err, bank.ErrFunds) }
func (op *operation) unknown() bool { return errors.Is(op.err, runtime.ErrOutcomeUnknown) }

func (w *world) begin(in input) *operation {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	op := &operation{id: len(w.history), input: in, start: w.clock}
	w.history = append(w.history, op)
	return op
}

func (w *world) end(op *operation, value int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	op.end, op.value, op.err = w.clock, value, err
}

// checkEnd opens the state afresh, and compares it with what the callers were
// told and with every copy that is still alive.
func (w *world) checkEnd(survivors []client) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	final, err := openClient(ctx, w.connect(newDice(w.seed, math.MaxUint64)).store(), w.upgrade, nil, runtime.Migrate(), runtime.WithLogger(slog.New(alarm{w: w})))
	if err != nil {
		w.t.Errorf("the last open: %v", err)
		return
	}
	defer final.Close()
	applied, gifts := final.counts()
	for _, op := range w.history {
		times := applied[op.id]
		op.landed = times == 1
		switch {
		case op.unknown() && times <= 1:
		case op.err == nil && op.kind.writes() && times == 1:
		case (op.err != nil || !op.kind.writes()) && times == 0:
		default:
			w.t.Errorf("operation %d returned %v and was applied %d times", op.id, op.err, times)
		}
		if op.gift && gifts[op.id] != times {
			w.t.Errorf("gift %d was applied %d times but counted %d", op.id, times, gifts[op.id])
		}
	}
	for account := range accounts {
		w.end(w.begin(input{kind: refreshAndRead, from: account}), final.Balance(account), nil)
	}

	// With a new snapshot, older binaries of the same version recover too.
	if err := final.Compact(ctx); err != nil {
		w.t.Errorf("the last compaction: %v", err)
	}
	w.observe(final)
	for _, c := range survivors {
		if c == nil {
			continue
		}
		err := c.Refresh(ctx)
		_, old := c.(originalClient)
		if errors.Is(err, errCrashed) || old && w.upgrade == migrating && errors.Is(err, runtime.ErrNewerSchema) {
			continue
		}
		w.observe(c)
		if theirs, _ := c.counts(); err != nil || c.Revision() != final.Revision() || !maps.Equal(theirs, applied) {
			w.t.Errorf("a copy ends at revision %d, not %d, or with other operations: %v", c.Revision(), final.Revision(), err)
		}
	}
}

// model is the bank as one struct under one mutex.
var model = porcupine.Model{
	Init: func() any { return [accounts]int{} },
	Step: func(state, in, _ any) (bool, any) {
		balances, op := state.([accounts]int), in.(*operation)
		if op.kind == deposit {
			balances[op.from] += op.n
		}
		if op.kind == depositAndTransfer {
			balances[op.from]++
		}
		if op.kind == transfer || op.kind == depositAndTransfer {
			if balances[op.from] >= op.n {
				balances[op.from] -= op.n
				balances[op.to] += op.n
			} else if op.kind == transfer {
				return op.refused(), state
			}
		}
		return op.unknown() || op.err == nil && op.value == balances[op.from], balances
	},
}

func (w *world) checkLinearizable(t *testing.T) {
	var ops []porcupine.Operation
	for _, op := range w.history {
		switch {
		case op.err == nil || op.refused():
			ops = append(ops, porcupine.Operation{Input: op, Call: op.start, Return: op.end})
		case op.landed:
			ops = append(ops, porcupine.Operation{Input: op, Call: op.start, Return: math.MaxInt64})
		}
	}
	if !porcupine.CheckOperations(model, ops) {
		t.Error("the history is not linearizable")
		for _, op := range w.history {
			t.Logf("%+v", *op)
		}
	}
}

// A tally shows what the schedules have exercised.
type tally struct {
	committed, refused, failed, unknownLanded, unknownLost, migrated, turns int
}

func (t *tally) add(w *world) {
	for _, op := range w.history {
		switch {
		case op.unknown() && op.landed:
			t.unknownLanded++
		case op.unknown():
			t.unknownLost++
		case op.landed:
			t.committed++
		case op.refused():
			t.refused++
		case op.err != nil:
			t.failed++
		}
	}
	t.migrated += min(w.kinds[journal.KindSeal], 1)
	t.turns += w.kinds[journal.KindTurn]
}
