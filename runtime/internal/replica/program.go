package replica

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

var (
	// ErrIncompatible means that the stored state is not of this binary's type.
	ErrIncompatible = errors.New("incompatible state")
	// ErrDiverged means that this binary does not reproduce what a writer saw.
	ErrDiverged = errors.New("replay diverged")
)

// A Stamp tells a mutator when it runs.
type Stamp struct {
	Time     time.Time
	Revision uint64
}

// An Update is one call of a mutator, as a value.
type Update interface {
	UpdateID() string
	EncodeArgs(e *wire.Encoder)
}

// A Body applies an update to a state, and returns the mutator's error.
type Body func(u Update, state typed.State, at Stamp) error

// A Panic is a panic in a mutator.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("panic: %v", p.Value) }

// Unwrap returns the panic's value, if that is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// A Program is the generated code of a state. It is immutable. The functions are
// those of the runtime's Schema, which says what they do.
type Program struct {
	Schema   journal.Schema
	Mutators map[string]*Mutator
	Apply    Body

	// Zero stands for the state's type.
	Zero typed.State

	// These may be nil.
	SetLocal, Rebuild, Unlock func(state typed.State)
}

// A Mutator is the generated code of one kind of [Update].
type Mutator struct {
	ID                string
	Plain, FailsClean bool
	Decode            func(d *wire.Decoder) Update

	// These may be nil.
	Restore func(c *wire.Cloner, u Update, dst, src typed.State)
	Capture func(u Update, state typed.State) (restore func(c *wire.Cloner, dst, src typed.State))
	Settle  func(u Update, state typed.State) (settle func() error)
}

// DecodeArgs makes an update of a call's arguments.
func (m *Mutator) DecodeArgs(d *wire.Decoder, args []byte) (Update, error) {
	d.Reset(args)
	u := m.Decode(d)
	return u, d.Result()
}

// Copy returns a deep copy of state. With [wire.ErrShared] the copy is whole.
func (p *Program) Copy(state typed.State) (typed.State, error) {
	dst, err := state.Clone()
	if err == nil || errors.Is(err, wire.ErrShared) {
		err = errors.Join(err, p.rebuild(dst))
	}
	return dst, err
}

// Mirror is like Copy, but also copies a state that is no tree. Calls can go on running
// on such a copy, among them one that unties it.
func (p *Program) Mirror(state typed.State) (typed.State, error) {
	dst, _, err := p.mirror(state)
	return dst, err
}

// mirror also reports whether the state is no tree.
func (p *Program) mirror(state typed.State) (dst typed.State, tangled bool, err error) {
	dst, notTree := state.Clone()
	if notTree != nil {
		return nil, false, fmt.Errorf("cannot copy the state: %w", notTree)
	}
	return dst, notTree != nil, p.rebuild(dst)
}

// Load decodes a stored state.
func (p *Program) Load(data []byte) (typed.State, error) {
	state, err := p.Zero.Decode(data)
	if err != nil {
		return nil, unreadable("the snapshot", err)
	}
	if p.SetLocal != nil {
		p.SetLocal(state)
	}
	return state, p.rebuild(state)
}

// Store encodes a snapshot of state that is sure to decode again. It sets head's Schema.
func (p *Program) Store(head *journal.Snapshot, state typed.State, sizeHint int) ([]byte, error) {
	head.Schema = p.Schema
	return p.AppendState(head.Append(make([]byte, 0, sizeHint)), state)
}

// StoreChecked is Store for a state that no call has made, and that a rebuild method
// may therefore fail on. Nobody could open the log after that.
func (p *Program) StoreChecked(head *journal.Snapshot, state typed.State) ([]byte, error) {
	encoded, err := p.Store(head, state, 0)
	if err == nil && p.Rebuild != nil {
		_, err = p.Load(encoded[len(head.Append(nil)):])
	}
	return encoded, err
}

// AppendState appends an encoding of state that is sure to decode again.
func (p *Program) AppendState(b []byte, state typed.State) ([]byte, error) {
	encoded, err := state.Append(b)
	if err == nil && marshalsItself(p.Schema.State.Type, map[*schema.Type]bool{}) {
		_, err = state.Decode(encoded[len(b):])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the state: %w", err)
	}
	return encoded, nil
}

// marshalsItself reports whether a type holds values that encode by their own
// methods, and so might not decode.
func marshalsItself(t *schema.Type, seen map[*schema.Type]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	for _, f := range t.Fields {
		if marshalsItself(f.Type, seen) {
			return true
		}
	}
	return t.Kind == schema.CBOR || t.Kind == schema.Binary || t.Kind == schema.Text ||
		marshalsItself(t.Key, seen) || marshalsItself(t.Elem, seen)
}

func (p *Program) rebuild(state typed.State) (err error) {
	if p.Rebuild == nil {
		return nil
	}
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("the //syncgen:rebuild method failed: %w", &Panic{v, debug.Stack()})
		}
	}()
	p.Rebuild(state)
	return nil
}

// look calls fn on state, and frees the state's own mutexes if fn does not return.
func (p *Program) look(state typed.State, fn func(typed.State)) {
	returned := false
	defer func() {
		if !returned && p.Unlock != nil {
			p.Unlock(state)
		}
	}()
	fn(state)
	returned = true
}

// unreadable explains a failure to decode what another binary has stored.
func unreadable(what string, err error) error {
	switch {
	case errors.Is(err, cbor.ErrRange):
		return fmt.Errorf("%w: %s holds a number too wide for this binary; upgrade it: %w", journal.ErrNewer, what, err)
	case errors.Is(err, schema.ErrNewer):
		return fmt.Errorf("%w: cannot decode %s; upgrade this binary: %w", journal.ErrNewer, what, err)
	}
	return fmt.Errorf("%w: cannot decode %s: %w", ErrIncompatible, what, err)
}
