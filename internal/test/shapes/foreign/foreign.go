// Package foreign has types that another package cannot take apart or cannot name.
package foreign

import (
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// A Token is stored through its CBOR methods, which come before its text ones.
type Token struct{ words []string }

// NewToken returns a token that holds words.
func NewToken(words ...string) Token { return Token{words} }

// MarshalCBOR implements cbor.Marshaler.
func (t Token) MarshalCBOR() ([]byte, error) { return cbor.Marshal(t.words) }

// UnmarshalCBOR implements cbor.Unmarshaler.
func (t *Token) UnmarshalCBOR(data []byte) error { return cbor.Unmarshal(data, &t.words) }

// MarshalText redacts the token.
func (Token) MarshalText() ([]byte, error) { return []byte("***"), nil }

// UnmarshalText does nothing.
func (*Token) UnmarshalText([]byte) error { return nil }

// Config has exported fields of unexported types.
type Config struct {
	Mode  mode
	Rules []rule
}

type (
	mode uint16
	rule struct{ Match map[string]mode }
)

// A Stack has no way of its own to be stored.
type Stack[T any] struct{ items []T }

// NewStack returns a stack that keeps items.
func NewStack[T any](items []T) Stack[T] { return Stack[T]{items} }

// Items returns the stack's own slice.
func (s Stack[T]) Items() []T { return s.items }

// A Gauge has no private field but its mutex.
type Gauge struct {
	mu    sync.Mutex
	Level int
}

// Get returns the level.
func (g *Gauge) Get() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.Level
}
