// Package archive holds the code that wrote the samples in testdata/format. Its
// tests show that this release opens what earlier ones stored.
package archive

import (
	"math/big"
	"net/netip"
	"strings"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Draft is the first version of [Archive].
//
//syncgen:state id=archive
type Draft struct{ Words string }

// Say adds a word.
//
//syncgen:update
func (d *Draft) Say(word string) { d.Words += word + " " }

// Archive has a value of every kind that can be stored.
//
//syncgen:state id=archive version=2
type Archive struct {
	Words  []string
	Items  []Item
	Stamps map[uint64]time.Time
}

// An Item is a bit of everything.
type Item struct {
	Point
	Flag       bool
	Small      int8
	Large      uint64
	Single     float32
	Double     float64
	Complex    complex128
	text, raw  string
	Renamed    int `cbor:"old"`
	Sum        [2]byte
	Pair       [2]string
	Nil, Empty []byte
	Grid       map[Point]*Point
	Deep       **int
	Next       *Item
	At         time.Time
	Addr       netip.Addr
	Big        *big.Int
}

// A Point is a struct that can be a key.
type Point struct{ X, Y int }

//syncgen:migrate
func split(d Draft) (Archive, error) { return Archive{Words: strings.Fields(d.Words)}, nil }

// Add adds an item and notes when.
//
//syncgen:update
func (a *Archive) Add(at runtime.Stamp, item Item) {
	a.Items = append(a.Items, item)
	a.Stamps[at.Revision] = at.Time
}
