package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/runtime/segment"
)

// keptWriters is how many of the latest writers a log always remembers. It is no
// less than [MaxAge], so a copy of a forgotten writer's record is void by its age.
const keptWriters = MaxAge

// Writers remembers the last batch of each recent writer, so that one who lost
// a reply can learn the outcome even after its record was compacted away.
type Writers struct {
	last map[uint64]lastBatch
	// evicted is the highest mark among the entries that were forgotten.
	evicted uint64
}

type lastBatch struct {
	seq  uint64
	mark uint64 // the header's mark after the batch
	// held is the position of an ordered batch that its writer may still have to read.
	held segment.Position
}

// A Fate is what a log says about a batch.
type Fate uint8

// The fates.
const (
	Absent Fate = iota
	Landed
	Forgotten
)

// Fate says whether a writer's latest batch, which was made at a count, has counted.
func (w *Writers) Fate(writer, seq, mark uint64) Fate {
	last, known := w.last[writer]
	switch {
	case known && last.seq == seq:
		return Landed
	case !known && w.evicted > mark:
		return Forgotten
	}
	return Absent
}

// continues reports whether w can have come of earlier by further records. If not,
// the two are of different histories.
func (w *Writers) continues(earlier *Writers) bool {
	for writer, was := range earlier.last {
		switch now, known := w.last[writer]; {
		case !known && w.evicted >= was.mark:
		case !known, now.seq < was.seq, now.seq == was.seq && now.mark != was.mark:
			return false
		}
	}
	return true
}

// OldestHeld returns the position of the first ordered record after a position that
// a writer other than self may still have to read, or 0.
func (w *Writers) OldestHeld(self uint64, after segment.Position) (oldest segment.Position) {
	for writer, last := range w.last {
		if writer != self && last.held > after && (oldest == 0 || last.held < oldest) {
			oldest = last.held
		}
	}
	return oldest
}

// Rank counts the writers since a mark whose ids are below self.
func (w *Writers) Rank(self, mark uint64) (rank int) {
	for writer, last := range w.last {
		if writer < self && last.mark > mark {
			rank++
		}
	}
	return rank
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
		w.evicted = max(w.evicted, w.last[old].mark)
		delete(w.last, old)
	}
}

// release notes a record that shows its writer to have read its earlier ones.
func (w *Writers) release(writer, seq uint64) {
	if last := w.last[writer]; last.held != 0 && seq > last.seq {
		last.held = 0
		w.last[writer] = last
	}
}

func (w *Writers) oldestFirst() []uint64 {
	return slices.SortedFunc(maps.Keys(w.last), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(w.last[a].mark, w.last[b].mark), cmp.Compare(a, b))
	})
}
