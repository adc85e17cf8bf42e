package patch

import (
	"maps"
	"math"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/stack"
)

// Append appends the encoding of v.
func (v *Value) Append(b []byte) []byte { return append(b, v.Encode(math.MaxInt)...) }

// Encode returns the encoding of v, which must not be changed, or nil if that is much
// longer than limit. It costs no more than the limit.
func (v *Value) Encode(limit int) []byte {
	if v.parts == nil && len(v.raw) <= limit {
		return v.raw
	}
	// Most values are still about as long as when they were read.
	e := encoder{out: make([]byte, 0, min(limit, len(v.raw)+len(v.raw)/16)), room: limit}
	e.value(v, 1)
	if e.room < 0 {
		return nil
	}
	return e.out
}

// An encoder gives up once its room is negative.
type encoder struct {
	out  []byte
	room int
}

func (e *encoder) write(data []byte) {
	e.room -= len(data)
	if e.room >= 0 {
		e.out = append(e.out, data...)
	}
}

func (e *encoder) value(v *Value, depth int) {
	p := v.parts
	if p == nil {
		e.write(v.raw)
		return
	}
	if depth%stack.Levels == 0 {
		stack.Fresh(func() { e.value(v, depth+1) })
		return
	}
	n := len(p.items) + len(p.bytes) + p.entries.count
	e.room -= n - len(p.bytes)
	if e.room < 0 {
		return
	}
	e.out = cbor.AppendHead(e.out, p.major, uint64(n))
	e.write(p.bytes)
	for i := range p.items {
		e.value(&p.items[i], depth+1)
	}
	e.entries(&p.entries, depth)
}

// entries writes the entries that have been reached, and between them the others as they are stored.
func (e *encoder) entries(m *entries, depth int) {
	next := 0
	for _, text := range slices.Sorted(maps.Keys(m.reached)) {
		key := []byte(text)
		i, found := m.search(key)
		e.write(m.span(next, i))
		next = i
		if found {
			next++
		}
		if v := m.reached[text]; v != nil {
			e.write(key)
			e.value(v, depth+1)
		}
	}
	e.write(m.span(next, len(m.starts)))
}
