package memory

import (
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Small records are copied side by side into blocks, which spares an append
// its allocation. A block is freed with its last record. Blocks double in size
// up to maxBlock, so that a log with little in it stays small.
const (
	minBlock  = 512
	maxBlock  = 32 << 10
	maxPacked = maxBlock / 8
)

// maxKeptIndex bounds the room for records that a truncation leaves for reuse.
const maxKeptIndex = 4096

// A log is one segment, with dense positions. Only end takes mu itself.
type log struct {
	mu      sync.Mutex
	dropped segment.Position // records[i] has position dropped+1+i
	records [][]byte
	block   []byte // its spare capacity takes the next small record
	ended   error  // ErrGone or ErrClosed, once the log is discarded

	// Each waiter brings its own channel and takes it away again, because a
	// channel made in a synctest bubble must not be touched from outside it.
	waiters []chan struct{}
}

func (l *log) tail() segment.Position {
	return l.dropped + segment.Position(len(l.records))
}

// add appends a copy of data.
func (l *log) add(data []byte) {
	l.records = append(l.records, l.clone(data))
	l.wake()
}

func (l *log) clone(data []byte) []byte {
	if len(data) > maxPacked {
		return slices.Clip(slices.Clone(data))
	}
	if len(data) > cap(l.block)-len(l.block) {
		l.block = make([]byte, 0, max(minBlock, len(data), min(2*cap(l.block), maxBlock)))
	}
	start := len(l.block)
	l.block = append(l.block, data...)
	return slices.Clip(l.block[start:])
}

// between returns the records from after through last, or none if any is gone.
func (l *log) between(after, last segment.Position) []segment.Record {
	if after == 0 {
		after = l.dropped
	}
	if after < l.dropped || after >= last || last > l.tail() {
		return nil
	}
	records := make([]segment.Record, last-after)
	for i, data := range l.records[after-l.dropped : last-l.dropped] {
		records[i] = segment.Record{Position: after + 1 + segment.Position(i), Data: data}
	}
	return records
}

// drop forgets the records up to and including through.
func (l *log) drop(through segment.Position) {
	through = min(through, l.tail())
	if through <= l.dropped {
		return
	}
	gone, kept := l.records[:through-l.dropped], l.records[through-l.dropped:]
	switch {
	case len(gone) < len(kept):
		clear(gone)
	case cap(l.records) <= maxKeptIndex:
		kept = slices.Delete(l.records, 0, len(gone))
	default:
		kept = append([][]byte(nil), kept...)
	}
	l.dropped, l.records = through, kept
}

func (l *log) wake() {
	for i, waiter := range l.waiters {
		close(waiter)
		l.waiters[i] = nil
	}
	l.waiters = l.waiters[:0]
}

// end discards the log. From then on its handles return err.
func (l *log) end(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended, l.records, l.block = err, nil, nil
	l.wake()
}
