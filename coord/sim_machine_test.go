package coord

import (
	"context"
	"iter"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest"
)

// dice is a seeded source that goroutines can share.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(seed uint64) *dice { return &dice{rand: rand.New(rand.NewPCG(seed, 0))} }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) upTo(limit time.Duration) time.Duration {
	return limit / 1000 * time.Duration(d.below(1000))
}

func (d *dice) split() *dice { return newDice(uint64(d.below(1 << 30))) }

// A machine is what a simulated process runs on: its clock, and its way to the store.
// While it is paused, no timer fires and nothing reaches or leaves the store.
type machine struct {
	*statetest.Store
	dice   *dice
	boot   time.Time
	offset time.Duration
	rate   float64

	// lateWrite, if not 0, makes the next append seem to fail, and land so much later.
	lateWrite atomic.Int64
	// slowReply is how long the reply to an append takes.
	slowReply atomic.Int64

	mu          sync.Mutex
	pausedUntil time.Time
}

// newMachine has a clock that is up to an hour wrong, and may run 4% fast or slow.
func newMachine(store segment.Store, d *dice) *machine {
	return &machine{
		Store: statetest.NewStore(store), dice: d, boot: time.Now(),
		offset: d.upTo(2*time.Hour) - time.Hour, rate: 0.96 + 0.04*float64(d.below(3)),
	}
}

func (m *machine) Now() time.Time {
	return m.boot.Add(m.offset + time.Duration(float64(time.Since(m.boot))*m.rate))
}

func (m *machine) AfterFunc(d time.Duration, f func()) *time.Timer {
	// The microsecond keeps rounding from firing a timer early.
	return time.AfterFunc(time.Duration(float64(d)/m.rate)+time.Microsecond, func() {
		m.awake()
		f()
	})
}

func (m *machine) pause(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pausedUntil = time.Now().Add(d)
}

func (m *machine) awake() {
	m.mu.Lock()
	left := time.Until(m.pausedUntil)
	m.mu.Unlock()
	time.Sleep(left)
}

// travel is one way of a round trip.
func (m *machine) travel() {
	time.Sleep(m.dice.upTo(10 * time.Millisecond))
	m.awake()
}

func (m *machine) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := m.Store.Open(ctx, name)
	return farSegment{seg, m}, err
}

func (m *machine) Find(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := m.Store.Find(ctx, name)
	return farSegment{seg, m}, err
}

type farSegment struct {
	segment.Segment
	machine *machine
}

func (s farSegment) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	s.machine.travel()
	defer s.machine.travel()
	if late := time.Duration(s.machine.lateWrite.Swap(0)); late > 0 {
		kept := append([]byte(nil), data...)
		time.AfterFunc(late, func() { _, _ = s.Segment.Append(context.Background(), after, kept) })
		return 0, statetest.ErrOutage
	}
	at, err := s.Segment.Append(ctx, after, data)
	time.Sleep(time.Duration(s.machine.slowReply.Load()))
	return at, err
}

func (s farSegment) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		s.machine.travel()
		s.Segment.Read(ctx, after)(yield)
	}
}

func (s farSegment) Tail(ctx context.Context) (segment.Position, error) {
	defer s.machine.travel()
	return s.Segment.Tail(ctx)
}
