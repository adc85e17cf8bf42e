package simulation

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

type kind string

const (
	deposit            kind = "deposit"
	gift               kind = "gift"
	transfer           kind = "transfer"
	depositAndTransfer kind = "deposit and transfer"
	abandoned          kind = "deposit and abandon"
	printing           kind = "print"
	move               kind = "move"
	rewrite            kind = "rewrite"
	gamble             kind = "gamble"
	readInTx           kind = "read in a transaction"
	refreshAndRead     kind = "refresh and read"
)

func (k kind) writes() bool { return k != readInTx && k != refreshAndRead }

type input struct {
	id          int
	kind        kind
	from, to, n int
	papers      int
	// keyed says that it has an idempotency key, and signed that it has an actor.
	keyed, signed bool
}

func (in input) actor() string {
	if in.signed {
		return actorOf(in.id)
	}
	return ""
}

// An operation is one call.
type operation struct {
	input
	life       *life
	start, end int64
	receipt    vault.Receipt
	err        error

	// A call that repeats another under its key has its input, and is among its repeats.
	first   *operation
	repeats []*operation
	// These are by the final state.
	landed bool
	bonus  int
}

func (op *operation) String() string {
	return fmt.Sprintf("%s's %+v from %d to %d gave %+v, %v", op.life.name, op.input, op.start, op.end, op.receipt, op.err)
}

func (op *operation) unknown() bool { return errors.Is(op.err, runtime.ErrOutcomeUnknown) }

// happened reports whether the caller was told that its write is in the log.
func (op *operation) happened() bool {
	return op.kind.writes() && (op.err == nil || errors.Is(op.err, runtime.ErrRepeated))
}

func (op *operation) attempts() []*operation { return append([]*operation{op}, op.repeats...) }

// bounds returns how often an operation and its repeats can have been applied.
func (op *operation) bounds() (least, most int) {
	switch attempts := op.attempts(); {
	case slices.ContainsFunc(attempts, (*operation).happened):
		return 1, 1
	case slices.ContainsFunc(attempts, (*operation).unknown):
		return 0, 1
	}
	return 0, 0
}

// A history is all the calls of a schedule, timed by a clock that ticks at each event.
type history struct {
	mu         sync.Mutex
	clock      int64
	operations []*operation
	keyed      []*operation // to be repeated
	// complete says that the final state has been seen, and has to hold all writes.
	complete bool
}

func (h *history) byID(id int) *operation { return h.operations[id-1] }

func (h *history) begin(op operation, l *life) *operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	op.life, op.start = l, h.clock
	h.operations = append(h.operations, &op)
	if op.first != nil {
		op.first.repeats = append(op.first.repeats, &op)
	} else if op.id = len(h.operations); op.keyed && op.id%2 == 0 {
		h.keyed = append(h.keyed, &op) // Its repeat may race with it.
	}
	return &op
}

func (h *history) end(op *operation, receipt vault.Receipt, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	op.end, op.receipt, op.err = h.clock, receipt, err
	if op.keyed && op.unknown() {
		h.keyed = append(h.keyed, h.byID(op.id))
	}
}

// takeKeyed returns an operation for a release to repeat, or nil.
func (h *history) takeKeyed(d *dice, r release) (op *operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if d.chance(50) && len(h.keyed) > 0 && r.offers(h.keyed[0].kind) {
		op, h.keyed = h.keyed[0], h.keyed[1:]
	}
	return op
}

// An event is an operation as the model sees it.
type event struct {
	input
	refused bool
	bonus   int
	// balances are what its callers were told.
	balances []int
}

// model is the vault as one struct under one mutex.
var model = porcupine.Model{
	Init: func() any { return [vault.Accounts]int{} },
	Step: func(state, in, _ any) (bool, any) {
		balances, e := state.([vault.Accounts]int), in.(event)
		switch e.kind {
		case deposit, gift, rewrite:
			balances[e.from] += e.n + e.bonus
		case depositAndTransfer:
			balances[e.from] += 1 + e.bonus
		case printing:
			if balances[e.from] < e.n {
				return e.refused, state
			}
		default:
		}
		if e.kind == transfer || e.kind == depositAndTransfer {
			if balances[e.from] >= e.n {
				balances[e.from] -= e.n
				balances[e.to] += e.n
			} else if e.kind == transfer {
				return e.refused, state
			}
		}
		return !e.refused && !slices.ContainsFunc(e.balances, func(told int) bool { return told != balances[e.from] }), balances
	},
}

// checkLinearizable takes a call and its repeats for one operation, which is over as soon
// as one of them has been told so. Each refusal is an operation of its own.
func (w *world) checkLinearizable(t *testing.T) {
	if !w.history.complete {
		return
	}
	var ops []porcupine.Operation
	for _, op := range w.history.operations {
		if op.first != nil || op.kind == gamble || op.kind == abandoned { // Those rest on no balance, and change none.
			continue
		}
		e, end := event{input: op.input, bonus: op.bonus}, int64(math.MaxInt64)
		for _, a := range op.attempts() {
			if a.err == nil {
				e.balances = append(e.balances, a.receipt.Balance)
			}
			if a.err == nil || a.happened() {
				end = min(end, a.end)
			} else if refusal(a.err) {
				ops = append(ops, porcupine.Operation{Input: event{input: op.input, refused: true}, Call: a.start, Return: a.end})
			}
		}
		if op.landed || e.balances != nil {
			ops = append(ops, porcupine.Operation{Input: e, Call: op.start, Return: end})
		}
	}
	if !porcupine.CheckOperations(model, ops) {
		t.Errorf("the history is not linearizable in %+v", w.scenario)
	}
}
