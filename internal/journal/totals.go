package journal

import (
	"slices"
	"sort"
)

// Totals count everything since the initial state. Snapshots carry them, so the
// difference between two Totals is the same in every process.
type Totals struct {
	// Bytes is the size of all batches' records.
	Bytes uint64
	calls []callCount // sorted by id
}

type callCount struct {
	id string
	n  uint64
}

// Calls returns the number of calls with that id, even those that failed at their place.
func (t *Totals) Calls(id string) uint64 {
	i := sort.Search(len(t.calls), func(i int) bool { return t.calls[i].id >= id })
	if i == len(t.calls) || t.calls[i].id != id {
		return 0
	}
	return t.calls[i].n
}

func (t *Totals) add(r *Record) {
	t.Bytes += uint64(r.Size)
	for j := range r.Batch.Calls {
		call := &r.Batch.Calls[j]
		i := sort.Search(len(t.calls), func(i int) bool { return t.calls[i].id >= string(call.ID) })
		if i == len(t.calls) || t.calls[i].id != string(call.ID) {
			t.calls = slices.Insert(t.calls, i, callCount{id: string(call.ID)})
		}
		t.calls[i].n++
	}
}

func (t *Totals) clone() Totals { return Totals{t.Bytes, slices.Clone(t.calls)} }
