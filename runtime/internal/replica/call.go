package replica

import (
	"fmt"
	"runtime/debug"

	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A call is one update, ready to be run.
type call struct {
	mutator *Mutator
	update  Update
	args    []byte
	at      Stamp
	// decided says that the call is known to have succeeded. A value that it leaves
	// unfit to be stored is then for a snapshot to report.
	decided bool
	// captured restores the call's footprint, if that depends on the state.
	captured func(c *wire.Cloner, dst, src typed.State)
}

// A Result says how a call ended. If it succeeded, Err is nil.
type Result struct {
	Err error
	// Refused says that Err is the mutator's own error.
	Refused bool
}

// run runs the call on state with the given update, which state may keep.
func (c *call) run(p *Program, u Update, state typed.State, body Body) (r Result) {
	defer func() {
		if v := recover(); v != nil {
			if r = (Result{Err: &Panic{v, debug.Stack()}}); p.Unlock != nil {
				p.Unlock(state)
			}
		}
	}()
	var settle func() error
	if c.mutator.Settle != nil {
		settle = c.mutator.Settle(u, state)
	}
	if err := body(u, state, c.at); err != nil {
		return Result{Err: err, Refused: true}
	}
	if settle != nil {
		if err := settle(); err != nil && !c.decided {
			return Result{Err: fmt.Errorf("cannot store what %s wrote: %w", c.mutator.ID, err)}
		}
	}
	return Result{}
}

// calls have been run, in order, on one copy.
type calls []call

// rerun runs the calls on another copy.
func (cs calls) rerun(p *Program, d *wire.Decoder, state typed.State) error {
	for i := range cs {
		c := &cs[i]
		u, err := c.update, error(nil)
		if !c.mutator.Plain { // The first copy may have kept the arguments.
			u, err = c.mutator.DecodeArgs(d, c.args)
		}
		if err == nil {
			err = c.run(p, u, state, p.Apply).Err
		}
		if err != nil {
			return fmt.Errorf("%w: %s is not deterministic: it succeeded, and failed when it was run again (%s)", ErrDiverged, c.mutator.ID, err.Error())
		}
	}
	return nil
}

// Restore copies from src to dst every place that the calls can have written. It
// reports false, and does nothing, if that is the whole state.
func (cs *calls) Restore(cloner *wire.Cloner, dst, src typed.State) bool {
	for i := range *cs {
		if c := &(*cs)[i]; c.mutator.Restore == nil && c.captured == nil {
			return false
		}
	}
	for i := range *cs {
		if c := &(*cs)[i]; c.captured != nil {
			c.captured(cloner, dst, src)
		} else {
			c.mutator.Restore(cloner, c.update, dst, src)
		}
	}
	return true
}
