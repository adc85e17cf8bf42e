package wire

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// After a, b = q[:n], q[n:] the state is a tree, but a later append to a would write to b.
// That is outside the append's footprint, and happens in no copy that took the patch. So
// a slice gives up its spare capacity once another part of the state can use that memory.

// spareOf returns the memory between a slice's length and its capacity. It has no size
// for any other value.
func spareOf(p *plan, v reflect.Value) span {
	if p.kind() != schema.Slice {
		return span{}
	}
	used := valueSpan(v)
	return span{used.addr + used.size, p.elem.typ.Size() * uintptr(v.Cap()-v.Len())}
}

// noteSpare is a visitor's visit that collects the spare capacities.
func (t *visitor) noteSpare(p *plan, v reflect.Value) (changed bool) {
	if spare := spareOf(p, v); spare.size > 0 {
		t.spares = append(t.spares, ranked{uint64(spare.addr), int(spare.size)})
	}
	return false
}

// contested returns the addresses of the spare capacities that overlap what the visitor has
// seen, or each other. What it has seen must be sorted, and free of overlaps.
func (t *visitor) contested() map[uintptr]bool {
	var found map[uintptr]bool
	var keptEnd uint64
	sortRanked(t.spares)
	for _, spare := range t.spares {
		end := spare.rank + uint64(spare.n)
		next, _ := slices.BinarySearchFunc(t.seen, end, func(s ranked, addr uint64) int { return cmp.Compare(s.rank, addr) })
		inUse := next > 0 && t.seen[next-1].rank+uint64(t.seen[next-1].n) > spare.rank
		if !inUse && spare.rank >= keptEnd {
			keptEnd = end
			continue
		}
		if found == nil {
			found = map[uintptr]bool{}
		}
		found[uintptr(spare.rank)] = true
	}
	return found
}

// clipper returns a visitor's visit that takes away the spare capacities at some addresses.
func clipper(addrs map[uintptr]bool) func(*visitor, *plan, reflect.Value) bool {
	return func(_ *visitor, p *plan, v reflect.Value) (changed bool) {
		spare := spareOf(p, v)
		if spare.size == 0 || !addrs[spare.addr] {
			return false
		}
		v.SetCap(v.Len())
		return true
	}
}
