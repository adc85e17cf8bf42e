package simulation

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// stride makes the positions sparse.
const stride = 7

// A log is the store's contents at one moment. It can be read as a segment.
type log struct {
	segment.Segment
	records       []segment.Record
	dropped, tail segment.Position
}

func (l log) Tail(context.Context) (segment.Position, error) { return l.tail, nil }

func (l log) Read(_ context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		records, err := l.page(after, len(l.records))
		if err != nil {
			yield(segment.Record{}, err)
		}
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (l log) page(after segment.Position, size int) ([]segment.Record, error) {
	if after != 0 && after < l.dropped {
		return nil, segment.ErrTruncated
	}
	rest := l.records[l.index(after):]
	return slices.Clip(rest[:min(size, len(rest))]), nil
}

// index returns that of the first record after a position.
func (l log) index(after segment.Position) int {
	return sort.Search(len(l.records), func(i int) bool { return l.records[i].Position > after })
}

// A server is the store, as requests reach it.
type server struct {
	w    *world
	dice *dice

	mu          sync.Mutex
	links       []*link
	log, backup log
	appends     int
	ordered     int // how many such records have counted
	restored    bool
	lostTail    segment.Position     // the tail before that
	moved       chan struct{}        // closed by the next append
	sent        map[[2]uint64][]byte // by writer and sequence number
	landed      map[[2]uint64]bool
	// authors are the binaries that have sent ordered records.
	authors map[journal.SchemaID]binary

	// crossed are the operations that were sent before the restore and landed after it.
	// The lost records may have shown their writers that they never would.
	crossed []int

	// tap is nil before the first origin, and after a restore.
	tap *tap
}

func newServer(w *world) *server {
	return &server{
		w: w, dice: newDice(w.seed, math.MaxUint64-1), moved: make(chan struct{}),
		sent: map[[2]uint64][]byte{}, landed: map[[2]uint64]bool{}, authors: map[journal.SchemaID]binary{},
	}
}

func (s *server) connect(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = append(s.links, l)
}

// ask returns what the tap says, or true if a restore has ended that.
func (s *server) ask(question func(*tap) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.restored || s.tap != nil && question(s.tap)
}

func (s *server) contents() log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

func (s *server) wentBack() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.restored
}

// lostAll reports whether a restore, and a truncation that was meant for the lost log,
// have left no record. A handle cannot tell that from lag, and waits.
func (s *server) lostAll() bool { return s.wentBack() && len(s.contents().records) == 0 }

// append takes a request. sentEarly says that it was sent before any restore.
func (s *server) append(from *link, after segment.Position, data []byte, sentEarly bool) (segment.Position, journal.Kind, error) {
	r, err := journal.Parse(segment.Record{Data: data})
	if err != nil {
		s.w.t.Errorf("appended a record that does not parse: %v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]uint64{r.Writer, r.Seq}
	if earlier, ok := s.sent[key]; ok && !bytes.Equal(earlier, data) {
		s.w.t.Errorf("writer %x used sequence number %d for two records", r.Writer, r.Seq)
	}
	s.sent[key] = data
	if after != segment.Any && after != s.log.tail {
		return 0, r.Kind, segment.ErrConflict
	}

	s.log.tail += stride
	at := s.log.tail
	s.log.records = append(s.log.records, segment.Record{Position: at, Data: data})
	close(s.moved)
	s.moved = make(chan struct{})
	if s.follow(at, &r, s.landed[key]) && !r.Batch.Legacy {
		s.authors[r.Batch.Schema] = from.binary
		if !s.w.healed.Load() {
			s.harass(from, &r.Batch)
		}
	}
	s.landed[key] = true
	if sentEarly && s.restored {
		s.crossed = append(s.crossed, opsOf(&r.Batch)...)
	}
	if *trace {
		s.w.tracef("%s appends %d: %v %x/%d link=%v basis=%v reports=%d describes=%d/%d ops=%v number=%d",
			from.name, at, r.Kind, uint16(r.Writer), r.Seq, r.Link, r.Basis, r.Report.Len(), r.Part.Describes, r.Part.Count, opsOf(&r.Batch), r.Batch.Number)
	}

	s.appends++
	switch {
	case s.w.healed.Load():
	case s.appends == s.w.backupAt && s.tap != nil:
		s.backup = s.log
	case s.appends == s.w.restoreAt && s.backup.tail != 0:
		s.w.tracef("the store goes back to %d", s.backup.tail)
		s.lostTail = s.log.tail
		s.log, s.restored, s.tap = s.backup, true, nil
		s.log.records = slices.Clip(s.log.records)
	}
	return at, r.Kind, nil
}

// veto does what syncctl fail does, after a while in which a report may come first.
func (s *server) veto(number uint64, index int) {
	r := journal.Record{Kind: journal.KindVeto, Writer: journal.NewID(), Veto: journal.Veto{Number: number, Index: index}}
	s.tap.cursor.Address(&r)
	delay := s.dice.upTo(pick(s.dice, time.Millisecond, 5*time.Millisecond, time.Second))
	s.w.late.Go(func() {
		time.Sleep(delay)
		_, _, _ = s.append(&link{name: "the operator"}, segment.Any, r.Encode(), false) // It has no condition to fail.
	})
}

// follow passes a record to the tap, and reports whether it is an ordered one that counts.
func (s *server) follow(at segment.Position, r *journal.Record, duplicate bool) bool {
	switch {
	case s.tap != nil:
		s.tap.take(at, r, duplicate)
	case r.Kind == journal.KindOrigin && !s.restored:
		s.tap = newTap(s.w, s.log)
	}
	return r.Batch.Number != 0
}

// harass follows an ordered record that counts, while its calls are unreported.
func (s *server) harass(from *link, b *journal.Batch) {
	if s.w.vetoes && s.dice.chance(20) {
		s.veto(b.Number, s.dice.n(len(b.Calls)))
	}
	s.ordered++
	if s.ordered != s.w.blackoutAt {
		return
	}
	s.w.tracef("all processes of the %s release die", from.binary.release)
	for _, l := range s.links {
		if l.binary.release == from.binary.release {
			l.messages.Store(0)
		}
	}
}

func (s *server) truncate(who string, through segment.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.log.index(through); n > 0 {
		s.w.tracef("%s truncates through %d", who, through)
		s.log.dropped, s.log.records = s.log.records[n-1].Position, s.log.records[n:]
	}
}

// wait blocks until a record follows a position.
func (s *server) wait(ctx context.Context, after segment.Position) error {
	for {
		s.mu.Lock()
		tail, moved := s.log.tail, s.moved
		s.mu.Unlock()
		if tail > after {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
