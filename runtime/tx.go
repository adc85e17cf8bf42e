package runtime

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/syncgen/syncgen/internal/journal"
)

// A Tx is one attempt at a transaction. A generated transaction type embeds it.
// It may be used only by the function it was passed to, and only until that returns.
type Tx[S any] struct {
	s     *Synchronizer[S] // nil once the attempt is over
	start int              // of its calls in the draft's encoding
	// aborted fails the attempt even if the function recovers from the panic
	// that came with it.
	aborted error
}

// UpdateState is for generated code. It runs fn as one transaction, again and
// again until its updates commit or its result is confirmed against the log.
func UpdateState[S any](ctx context.Context, s *Synchronizer[S], fn func(*Tx[S]) error) error {
	return s.submit(ctx, work[S]{tx: fn})
}

// Step is for generated code. It adds u to the transaction, and has run apply the
// values that other processes will decode. If run returns an error the step
// leaves no trace. Any other failure ends the transaction.
func Step[S any, U Update[S]](tx *Tx[S], u U, run func(u U, state *S, at Stamp) error) error {
	c := tx.stage(u, true)
	if !c.mutator.Plain {
		u = c.update.(U)
	}
	defer tx.abortOnPanic()
	return tx.settle(run(u, tx.s.working, c.at))
}

// apply adds an update that the caller made, and whose type may be anything.
func (tx *Tx[S]) apply(u Update[S]) error {
	if u == nil {
		tx.abort(errors.New("a nil update"))
	}
	if desc := tx.s.codec.desc.Update(u.UpdateID()); desc != nil && desc.Retired {
		tx.abort(fmt.Errorf("the update %s is retired", desc.ID))
	}
	c := tx.stage(u, false)
	defer tx.abortOnPanic()
	return tx.settle(c.update.ApplyTo(tx.s.working, c.at))
}

// State returns a deep copy of the state, with the transaction's writes so far.
func (tx *Tx[S]) State() S {
	state, err := tx.handle().copyOut(tx.current())
	if err != nil {
		panic(err)
	}
	return *state
}

// View calls fn on the state, with the transaction's writes so far, without
// copying it. fn must not change the state or keep any of it.
func (tx *Tx[S]) View(fn func(state *S)) { fn(tx.current()) }

func (tx *Tx[S]) current() *S {
	s := tx.handle()
	if len(s.calls) > 0 {
		return s.working
	}
	return s.committed
}

func (tx *Tx[S]) handle() *Synchronizer[S] {
	if tx.s == nil {
		panic("syncgen: a transaction was used after its function returned")
	}
	if tx.aborted != nil {
		panic(tx.aborted)
	}
	return tx.s
}

// errRecordFull sends a transaction to the next record.
var errRecordFull = errors.New("the record is full")

// stage adds u to the draft as a call that is about to run. If u is of the
// generated type and plain, the call uses it as it is.
func (tx *Tx[S]) stage(u Update[S], generated bool) *call[S] {
	s := tx.handle()
	m := s.codec.mutators[u.UpdateID()]
	switch {
	case m == nil:
		tx.abort(fmt.Errorf("%s has no update %s", s.codec.desc.ID, u.UpdateID()))
	case s.opts.readOnly:
		tx.abort(fmt.Errorf("%s: %w", m.ID, ErrReadOnly))
	case s.cursor.Sealed != 0:
		tx.abort(errSealed(s.cursor.Sealed))
	}

	head := journal.AppendCall(s.encoded, m.ID)
	s.encoder.Reset(head)
	u.EncodeArgs(&s.encoder)
	encoded, err := s.encoder.Result()
	if err != nil {
		tx.abort(fmt.Errorf("cannot store the arguments of %s: %w", m.ID, err))
	}
	tx.checkSize(m.ID, len(encoded))
	args := encoded[len(head):]
	if !m.Plain || !generated {
		if u, err = m.decodeArgs(&s.replayer.decoder, args); err != nil {
			tx.abort(fmt.Errorf("the arguments of %s would not read back: %w", m.ID, err))
		}
	}
	if err := s.makeWorking(); err != nil {
		tx.abort(fmt.Errorf("cannot copy the state: %w", err))
	}

	undo := mark[S]{offset: len(s.encoded)}
	if m.Capture != nil {
		undo.captured = m.Capture(u, s.working)
	}
	at := Stamp{Time: s.now, Revision: s.revision + uint64(len(s.calls)) + 1}
	s.encoded, s.marks, s.calls = encoded, append(s.marks, undo), append(s.calls, call[S]{m, u, args, at})
	return &s.calls[len(s.calls)-1]
}

// checkSize ends the attempt unless a draft of that size fits in a record.
func (tx *Tx[S]) checkSize(id string, size int) {
	limit := tx.s.seg.MaxRecordSize()
	switch own := size - tx.start + journal.Overhead; {
	case own > limit:
		tx.abort(fmt.Errorf("%w: with %s the transaction takes %d bytes and the store allows %d; split it into several calls",
			ErrTooLarge, id, own, limit))
	case size+journal.Overhead > limit:
		tx.abort(errRecordFull)
	}
}

// settle takes the staged call back if it returned an error.
func (tx *Tx[S]) settle(err error) error {
	if err != nil {
		s := tx.s
		if last := len(s.calls) - 1; s.calls[last].mutator.FailsClean {
			s.cut(last)
		} else {
			s.undo(last)
		}
	}
	return err
}

// abort ends the attempt. It has to panic, since a step has the mutator's own
// signature, which may have no error.
func (tx *Tx[S]) abort(err error) {
	tx.aborted = named(tx.s.name, err)
	panic(tx.aborted)
}

func (tx *Tx[S]) abortOnPanic() {
	if v := recover(); v != nil {
		tx.abort(&PanicError{Value: v, Stack: debug.Stack()})
	}
}
