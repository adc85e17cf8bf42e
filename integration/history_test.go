package integration

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// register models one key of the map. Every write has a value of its own and
// reports or expects the one before, so a lost or repeated write shows.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		value, call, out := state.(string), input.(Call), output.(Outcome)
		switch call.Kind {
		case callPut:
			return out.Unknown || out.Value == value, call.Value
		case callReplace:
			if value == "" || value != call.Current {
				return out.Unknown || !out.Replaced, value
			}
			return out.Unknown || out.Replaced, call.Value
		}
		return out.Value == value, value
	},
}

// A history is the calls that have, or may have, taken effect.
type history struct {
	start time.Time

	mu                      sync.Mutex
	byKey                   map[string][]porcupine.Operation
	writes, unknown, failed uint64
}

func newHistory() *history {
	return &history{start: time.Now(), byKey: map[string][]porcupine.Operation{}}
}

// add records a call that has just returned. One whose outcome is unknown is
// left open; any other error means that it did not happen.
func (h *history) add(call Call, out Outcome, began time.Time) {
	op := porcupine.Operation{Input: call, Output: out, Call: int64(began.Sub(h.start)), Return: int64(time.Since(h.start))}
	isWrite := call.Kind == callPut || call.Kind == callReplace

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case out.Unknown && isWrite:
		h.unknown++
		op.Return = math.MaxInt64
	case out.Err != "":
		h.failed++
		return
	case isWrite && !out.Refused:
		h.writes++
	}
	h.byKey[call.Key] = append(h.byKey[call.Key], op)
}

func (h *history) keys() []string { return slices.Sorted(maps.Keys(h.byKey)) }

// check returns an error that lists the calls on a key that is not linearizable.
func (h *history) check() error {
	for _, key := range h.keys() {
		ops := h.byKey[key]
		if result := porcupine.CheckOperationsTimeout(register, ops, patience); result != porcupine.Ok {
			report := fmt.Appendf(nil, "%s for key %s:", result, key)
			for _, op := range ops {
				report = fmt.Appendf(report, "\n%v to %v: %+v: %+v", time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
			}
			return fmt.Errorf("%s", report)
		}
	}
	return nil
}

// TestHistoryCheckCanFail follows one write with what a broken store would show.
func TestHistoryCheckCanFail(t *testing.T) {
	for _, test := range []struct {
		name        string
		write       Outcome
		thenReads   string
		wantAllowed bool
	}{
		{"sound", Outcome{}, "a", true},
		{"lost", Outcome{}, "", false},
		{"repeated", Outcome{Value: "a"}, "a", false},
		{"landed after a plain error", Outcome{Err: "failed"}, "a", false},
		{"unknown and landed", Outcome{Err: "unknown", Unknown: true}, "a", true},
		{"unknown and not landed", Outcome{Err: "unknown", Unknown: true}, "", true},
	} {
		h := newHistory()
		h.add(Call{Kind: callPut, Value: "a"}, test.write, h.start)
		h.start = h.start.Add(-time.Hour) // so that the read is later on any clock
		h.add(Call{Kind: callGet}, Outcome{Value: test.thenReads}, time.Now())
		if err := h.check(); (err == nil) != test.wantAllowed {
			t.Errorf("%s: the check returned %v", test.name, err)
		}
	}
}
