package simulation

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// dice are a source of randomness that goroutines can share.
type dice struct {
	mu  sync.Mutex
	rng *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{rng: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) n(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rng.IntN(n)
}

// fork returns dice whose throws do not depend on those of d from now on.
func (d *dice) fork() *dice { return newDice(uint64(d.n(1<<30)), uint64(d.n(1<<30))) }

func (d *dice) chance(percent int) bool { return d.n(100) < percent }

// upTo returns a number of nanoseconds, so that two goroutines seldom wake together.
func (d *dice) upTo(limit time.Duration) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Duration(d.rng.Int64N(int64(limit)) + 1)
}

func pick[T any](d *dice, choices ...T) T { return choices[d.n(len(choices))] }

// A size is that of the initial state.
type size struct{ papers, ballast int }

var (
	tiny       = size{}
	growing    = size{ballast: 16_000} // It outgrows what is compared whole.
	heavy      = size{ballast: 20_000} // Footprints are trusted.
	manyPapers = size{papers: 2000}    // And some are too large to be copied.
)

// A scenario is what a seed decides for a whole schedule.
type scenario struct {
	// processes write, and followers only read.
	processes, followers int
	// Each life of a process runs any of the releases, so there are rollbacks. The last is the newest.
	releases []release
	// oldFormat, if not 0, is that of the log that an earlier syncgen has left.
	oldFormat int
	retention time.Duration
	size      size
	flaw      flaw
	// busy says that most calls are plain mutator calls, made without a rest and over
	// links that are alike. The writers then meet, and turn to ordered records.
	busy bool

	faultPercent int
	recordLimit  int
	exchanger    bool
	// skew bounds how far each process's clock is off.
	skew time.Duration
	// crashes says that processes die at any message. If cutAt is not 0, the first dies at that one.
	crashes bool
	cutAt   int
	// If blackoutAt is not 0, all the processes with the code of that ordered record die as it lands.
	blackoutAt int
	// pauses says that processes are stopped, above all between an append and their next read.
	pauses bool
	// vetoes says that an operator marks unreported calls as failed, whoever has run them.
	vetoes bool
	// reinterprets says that one who finds such calls at the end runs them with the newest code.
	reinterprets bool
	// If backupAt is not 0, the store goes back after restoreAt appends to what it held
	// after backupAt.
	backupAt, restoreAt int
}

func newScenario(d *dice) scenario {
	s := scenario{
		processes: pick(d, 2, 3, 3, 4, 4), followers: pick(d, 0, 0, 1), flaw: sound, busy: d.chance(70),
		releases: pick(d,
			[]release{release1}, []release{release1}, []release{release3}, []release{release1, pick(d, mended, mended, stale, release2)},
			[]release{release1, release3}, []release{release1, release2, release3}, []release{release1, release2, release3},
			[]release{release1, pick(d, release1, release2), version2}),
		retention: pick(d, 0, 0, 20*time.Millisecond, time.Hour),
		size:      pick(d, tiny, tiny, tiny, tiny, tiny, growing, heavy, manyPapers),
		skew:      pick(d, 0, 0, 0, 5*time.Millisecond, 30*time.Second, 4*time.Minute),
		exchanger: d.chance(50), reinterprets: d.chance(25),
	}
	s.recordLimit = pick(d, 400, 1024, 1<<20, 1<<20)
	if s.size != tiny {
		s.recordLimit = max(s.recordLimit, 8192)
	}
	if len(s.releases) > 1 {
		s.processes = max(s.processes, 3)
	}
	if d.chance(20) && !s.runs(stale) {
		s.oldFormat = pick(d, 1, 2, 2)
	}
	if d.chance(85) {
		s.addTrouble(d)
	}
	return s
}

func (s *scenario) addTrouble(d *dice) {
	s.faultPercent, s.crashes, s.pauses = pick(d, 0, 0, 1, 1, 3, 8), true, s.busy && d.chance(40)
	switch d.n(10) {
	case 0:
		s.flaw = pick(d, wrongFootprints, wrongFootprints, wrongFailsClean)
	case 1:
		s.flaw = pick(d, wrongFootprints, wrongReplayable)
	case 2:
		s.backupAt = 5 + d.n(40)
		s.restoreAt = s.backupAt + pick(d, 1, 2, 1+d.n(30))
	case 3:
		s.vetoes = s.busy
	case 4, 5, 6:
		s.blackoutAt = 1 + d.n(4)
	}
}

func (s *scenario) runs(r release) bool { return slices.Contains(s.releases, r) }
func (s *scenario) newest() release     { return s.releases[len(s.releases)-1] }

// calm reports whether nothing goes wrong, but for deploys and clocks.
func (s *scenario) calm() bool { return !s.crashes }

// keepsAll reports whether the log has to keep its whole history.
func (s *scenario) keepsAll() bool { return s.retention == time.Hour }
