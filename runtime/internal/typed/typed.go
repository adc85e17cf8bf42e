// Package typed is the small interface through which the runtime's parts see the user's
// state type. If they took that as a type parameter, the compiler would build them all
// again for each state, whenever its package changed.
package typed

import (
	"reflect"
	"sync"

	"github.com/syncgen/syncgen/runtime/wire"
)

// A State is one copy of the user's struct, with the code that was generated for it.
// Its methods are those of package wire, and know nothing of local or derived fields.
type State interface {
	// Struct returns the struct, which can be set.
	Struct() reflect.Value
	// Zero returns a new state of the same type, and Decode one with a stored value.
	Zero() State
	Decode(data []byte) (State, error)

	// Size returns the size of the state's encoding, or else some number above limit, as
	// it also does if the state cannot be stored. It takes time in proportion to limit.
	Size(limit int) int

	// Append is [wire.EncodeState], and Clone [wire.CloneState].
	Append(b []byte) ([]byte, error)
	Clone() (State, error)
}

// Equal reports whether two states have the same stored form. It only reads them, so it
// may run beside their readers, on any goroutine.
func Equal(a, b State) bool { return wire.EqualStates(a.Struct(), b.Struct()) }

// A Codec is the generated code that a [State] needs.
type Codec[S any] struct {
	Encode func(e *wire.Encoder, state *S)
	Decode func(d *wire.Decoder, state *S)
	Clone  func(c *wire.Cloner, dst, src *S)
}

// Wrap returns the State that holds a value.
func (c *Codec[S]) Wrap(value S) State {
	s := c.zero()
	s.value = value
	return s
}

func (c *Codec[S]) zero() *state[S] {
	s := &state[S]{codec: c}
	s.reflected = reflect.ValueOf(&s.value).Elem()
	return s
}

// Unwrap returns the struct in a State that came from a [Codec] of S.
func Unwrap[S any](s State) *S { return &s.(*state[S]).value }

// Func returns fn as a function of a State, or nil if it is nil.
func Func[S any](fn func(*S)) func(State) {
	if fn == nil {
		return nil
	}
	return func(s State) { fn(Unwrap[S](s)) }
}

type state[S any] struct {
	value     S
	reflected reflect.Value // of value
	codec     *Codec[S]
}

func (s *state[S]) Struct() reflect.Value { return s.reflected }
func (s *state[S]) Zero() State           { return s.codec.zero() }

func (s *state[S]) Decode(data []byte) (State, error) {
	dst := s.codec.zero()
	return dst, wire.DecodeState(data, &dst.value, s.codec.Decode)
}

func (s *state[S]) Size(limit int) int {
	e := sizers.Get().(*sizer)
	defer sizers.Put(e)
	e.Reset(e.buf[:0])
	e.Limit(max(limit, 1))
	s.codec.Encode(&e.Encoder, &s.value)
	data, err := e.Result()
	if err != nil {
		return max(limit, limit+1)
	}
	e.buf = data
	return len(data)
}

// A sizer is an Encoder with a buffer to use again.
type sizer struct {
	wire.Encoder
	buf []byte
}

var sizers = sync.Pool{New: func() any { return new(sizer) }}

func (s *state[S]) Append(b []byte) ([]byte, error) {
	return wire.EncodeState(b, &s.value, s.codec.Encode)
}

func (s *state[S]) Clone() (State, error) {
	dst := s.codec.zero()
	return dst, wire.CloneState(&dst.value, &s.value, s.codec.Clone)
}
