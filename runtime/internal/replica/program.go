package replica

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Program is the generated code of a state, without its type. It is immutable.
type Program struct {
	Schema   journal.Schema
	Mutators map[string]*Mutator
	// Zero stands for the state's type.
	Zero typed.State

	// These are the functions of the runtime's Schema, and may be nil.
	MakeMaps, SetLocal, Rebuild, Unlock func(state typed.State)
	// Previous may be nil too.
	Previous *Migration
}

// Unverified returns the ids of the mutators whose source has changed since the code was generated.
func (p *Program) Unverified() (ids []string) {
	for _, u := range p.Schema.State.Updates {
		if !p.Mutators[u.ID].Verified {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// LosesFieldsTo reports whether a binary with another schema leaves out of its snapshots a
// field that this one has.
func (p *Program) LosesFieldsTo(other *schema.State) bool {
	return len(diff(schema.Compare(p.Schema.State, other)).inState(schema.Dropped)) > 0
}

// A Mutator is the generated code of one kind of [Update].
type Mutator struct {
	ID string
	// Index numbers a program's mutators from 0.
	Index int
	// Verified says that the mutator's source is as it was when the code was generated. Pure
	// says that other processes with the same code may run its calls, and Replayable that
	// they are sure to get the same outcomes.
	Verified, Pure, Replayable bool
	Plain, FailsClean          bool

	Decode func(d *wire.Decoder) Update
	// Footprint is nil if that is the whole state.
	Footprint func(f *wire.Footprint, u Update, state typed.State, at time.Time, revision uint64)
	// NewBody returns a body for a call whose results no caller waits for.
	NewBody func() Body
}

// An Update is one call of a mutator, as a value.
type Update interface {
	UpdateID() string
	EncodeArgs(e *wire.Encoder)
}

// A Body runs a mutator for one call, and keeps the results of the latest run.
type Body interface {
	// Run returns the mutator's own error.
	Run(ctx context.Context, u Update, state typed.State, at time.Time, revision uint64) error
	// Results returns the results in their stored form, and SetResults replaces them.
	Results() ([]byte, error)
	SetResults(stored []byte) error
}

// A Call is an update with all that it takes to run it.
type Call struct {
	Ctx     context.Context
	Mutator *Mutator
	Update  Update
	Body    Body
	// Untyped says that Update may be of another type than the one generated for it.
	Untyped bool
	// Err is how an ordered call has ended at its place.
	Err error
}

// DecodeArgs makes an update of a call's arguments.
func (m *Mutator) DecodeArgs(d *wire.Decoder, args []byte) (Update, error) {
	d.Reset(args)
	u := m.Decode(d)
	return u, d.Result()
}

func (p *Program) newPatcher() *wire.Patcher {
	return wire.NewPatcher(p.Zero.Struct().Type(), p.Schema.State.Type)
}

// Copy returns a deep copy of state.
func (p *Program) Copy(state typed.State) (typed.State, error) {
	dst, err := state.Clone()
	if err != nil {
		return nil, fmt.Errorf("cannot copy the state: %w", err)
	}
	return dst, p.rebuild(dst)
}

// Load decodes a stored state.
func (p *Program) Load(data []byte) (typed.State, error) {
	state, err := p.Zero.Decode(data)
	if err != nil {
		return nil, unreadable("the snapshot", err)
	}
	return state, p.Complete(state)
}

// Complete gives a state its local and derived fields.
func (p *Program) Complete(state typed.State) error {
	if p.SetLocal != nil {
		p.SetLocal(state)
	}
	return p.rebuild(state)
}

// Store encodes a snapshot of state that is sure to decode again. It sets head's Schema.
func (p *Program) Store(head *journal.Snapshot, state typed.State, sizeHint int) ([]byte, error) {
	head.Schema = p.Schema
	b := head.Append(make([]byte, 0, sizeHint))
	encoded, err := state.Append(b)
	if err == nil && marshalsItself(p.Schema.State.Type, map[*schema.Type]bool{}) {
		_, err = state.Decode(encoded[len(b):])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the state: %w", err)
	}
	return encoded, nil
}

// StoreFirst is Store for the first state of a version. No call has made that, so a
// rebuild method may fail on it, and nobody could open the log afterwards.
func (p *Program) StoreFirst(head *journal.Snapshot, state typed.State) ([]byte, error) {
	if p.MakeMaps != nil {
		p.MakeMaps(state)
	}
	head.Catalog = journal.Catalog{p.Schema}
	encoded, err := p.Store(head, state, 0)
	if err == nil && p.Rebuild != nil {
		_, err = p.Load(encoded[len(head.Append(nil)):])
	}
	return encoded, err
}

// keepingMaps calls change on a state, and then makes the maps that it has made nil and
// that MakeMaps would make. Mutators rely on those. Maps that were nil before stay so.
func (p *Program) keepingMaps(state typed.State, change func(typed.State) error) error {
	var stayNil []reflect.Value
	for _, field := range state.Struct().Fields() {
		if field.Kind() == reflect.Map && field.IsNil() {
			stayNil = append(stayNil, settable(field))
		}
	}
	if err := change(state); err != nil || p.MakeMaps == nil {
		return err
	}
	stayNil = slices.DeleteFunc(stayNil, func(field reflect.Value) bool { return !field.IsNil() })
	p.MakeMaps(state)
	for _, field := range stayNil {
		field.SetZero()
	}
	return nil
}

// settable returns a field that can be read and set, exported or not.
func settable(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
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
			err = fmt.Errorf("the //syncgen:rebuild method failed: %w", &PanicError{v, debug.Stack()})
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
