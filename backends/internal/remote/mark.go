package remote

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Pages grow while they come quickly and shrink when they do not, so that a
// fast link needs few round trips and a slow one is never silent for long.
const (
	minPageBytes   = 16 << 10
	firstPageBytes = 256 << 10
	quickPage      = 200 * time.Millisecond
	slowPage       = time.Second
)

// A Mark is what a handle has learned from the server's answers: the highest
// position that it was given, and how large a page the link can bear.
type Mark struct {
	seen      atomic.Uint64
	pageLimit atomic.Int64 // 0 stands for firstPageBytes
}

// Seen returns the highest position.
func (m *Mark) Seen() segment.Position { return segment.Position(m.seen.Load()) }

// See raises the highest position to p. The handle calls it, so a driver need not.
func (m *Mark) See(p segment.Position) {
	for {
		old := m.seen.Load()
		if uint64(p) <= old || m.seen.CompareAndSwap(old, uint64(p)) {
			return
		}
	}
}

// PageLimit returns the number of bytes at which the next page is to stop.
func (m *Mark) PageLimit() int { return int(cmp.Or(m.pageLimit.Load(), firstPageBytes)) }

// Pace adjusts the limit to the time that a page took, or took to fail. The
// handle calls it, so a driver need not.
func (m *Mark) Pace(took time.Duration, full bool) {
	switch limit := int64(m.PageLimit()); {
	case took >= slowPage:
		m.pageLimit.Store(max(limit/4, minPageBytes))
	case full && took < quickPage:
		m.pageLimit.Store(min(limit*4, PageBytes))
	case full && took < slowPage/2:
		m.pageLimit.Store(min(limit*2, PageBytes))
	}
}
