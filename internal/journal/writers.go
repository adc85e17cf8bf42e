package journal

import (
	"cmp"
	"maps"
	"slices"
)

// keptWriters is how many of the latest writers a log always remembers.
const keptWriters = 256

// Writers remembers the last batch of each recent writer, so that one who lost
// a reply can learn the outcome even after its record was compacted away.
type Writers struct {
	last map[uint64]lastBatch
	// evicted is the highest revision among the entries that were forgotten.
	evicted uint64
}

type lastBatch struct {
	seq      uint64
	revision uint64 // after the batch
}

// An Outcome is what a log says about a batch.
type Outcome uint8

// The outcomes.
const (
	Lost Outcome = iota
	Landed
	Unknown
)

// Outcome says what became of a writer's latest batch, which was to follow
// revision. The log must have been read past the position it was sent for.
func (w *Writers) Outcome(writer, seq, revision uint64) Outcome {
	last, known := w.last[writer]
	switch {
	case known && last.seq == seq:
		return Landed
	case !known && w.evicted > revision:
		return Unknown
	}
	return Lost
}

func (w *Writers) note(writer uint64, last lastBatch) {
	if w.last == nil {
		w.last = make(map[uint64]lastBatch)
	}
	w.last[writer] = last
	if len(w.last) < 2*keptWriters {
		return
	}
	for _, old := range w.oldestFirst()[:keptWriters] {
		w.evicted = max(w.evicted, w.last[old].revision)
		delete(w.last, old)
	}
}

func (w *Writers) oldestFirst() []uint64 {
	return slices.SortedFunc(maps.Keys(w.last), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(w.last[a].revision, w.last[b].revision), cmp.Compare(a, b))
	})
}
