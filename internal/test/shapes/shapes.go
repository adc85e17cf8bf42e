// Package shapes has a state with a field of every kind that can be stored. Its
// tests hold generated code, and the reflection that stands in for it, to the
// same properties.
package shapes

import (
	"math/big"
	"net/netip"
	"net/url"
	"time"

	"github.com/syncgen/syncgen/internal/test/shapes/foreign"
)

//go:generate go run github.com/syncgen/syncgen/cmd/syncgen

type (
	level    int8
	octet    uint8
	labels   = map[string]string
	deadline time.Time
	nest     map[string]nest
	nested   []nested
	chain    *chain
	digest   [4]octet

	point struct{ X, Y int32 }
	audit struct{ By string }
	node  struct {
		Name     string
		Children []*node
	}
	pair[A, B any] struct {
		First  A
		Second B
	}
	scalars struct {
		B    bool
		I    int
		I8   int8
		I16  int16
		I32  int32
		I64  int64
		U    uint
		U8   uint8
		U16  uint16
		U32  uint32
		U64  uint64
		Ptr  uintptr
		F32  float32
		F64  float64
		C64  complex64
		C128 complex128
		S    string
	}
)

//syncgen:state
type everything struct {
	scalars
	*audit
	_       [0]func()
	private string
	Tagged  level `cbor:"renamed,omitempty" json:"-"`
	Inline  struct{ On *bool }
	Nothing struct{}

	Bytes   []byte
	Octets  []octet
	Digests map[digest][]digest
	Grid    [2][3]*int
	Labels  labels
	ByPoint map[point]float64
	ByInt   map[int64]map[bool]struct{}
	Maps    [2]map[level]string

	Tree    *node
	Nest    nest
	List    nested
	Chain   chain
	Pairs   []pair[string, pair[[]byte, *point]]
	ToSlice *[]string
	ToPtr   ***uint8

	At     time.Time
	Due    []deadline
	Wait   time.Duration
	Addr   netip.Addr
	ByAddr map[netip.Addr]*time.Time
	Big    *big.Int
	Sums   []big.Int
	Link   url.URL
	Token  foreign.Token
	Config foreign.Config
}

//syncgen:update
func (e *everything) transfer(from, to string, n int64) { e.S, e.private, e.I64 = from, to, n }

//syncgen:update
func (e *everything) plant(tree *node) { e.Tree = tree }

//syncgen:update
func (e *everything) link(path string) { e.Link = url.URL{Scheme: "https", Host: "h", Path: path} }

//syncgen:update
func (e *everything) deepen() { e.Tree = &node{Children: []*node{e.Tree}} }

// A box stores whatever it is given by reflection.
//
//syncgen:state
type box[T any] struct {
	One  T
	Many []T
}
