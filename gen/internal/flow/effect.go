package flow

import (
	"go/token"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An effect says how a write depends on the writes before it.
type effect struct {
	kind effectKind
	age  int // of the written value, if known; see measure
	// perhaps says that the write comes from a summary, and need not happen.
	perhaps bool
}

type effectKind int

const (
	read       effectKind = iota
	overwrite             // with any value
	idempotent            // with the same value on every turn
	dependent             // on the old value, in a way that does not commute
	floatSum
	spare // fills an array for an append, whose result is what counts

	// Each of these commutes with itself.
	deletion
	filling // gives a nil or missing place its first value
	sum
	product
	disjunction
	conjunction
	parity
	greatest
	least
	collect // appends, which commute once the list is sorted
)

func (k effectKind) commutes() bool { return k >= deletion }

// operator returns the effect of x = x op y, for an x of type t.
func operator(op token.Token, t types.Type) effectKind {
	switch {
	case source.Is(t, types.IsString):
		return dependent
	case source.Is(t, types.IsFloat|types.IsComplex):
		return floatSum
	}
	switch op {
	case token.ADD, token.SUB:
		return sum
	case token.MUL:
		return product
	case token.OR, token.LOR:
		return disjunction
	case token.AND, token.AND_NOT, token.LAND:
		return conjunction
	case token.XOR:
		return parity
	}
	return dependent
}
