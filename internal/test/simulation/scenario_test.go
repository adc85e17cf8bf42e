package simulation

import (
	"math/rand/v2"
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

// A release is a binary that processes run.
type release string

const (
	original   release = "original"
	compatible release = "compatible" // a field and a mutator more
	changed    release = "changed"    // another body of Gamble, under another fingerprint
	migrating  release = "migrating"  // the next version
)

// A format says which one the log has.
type format string

const (
	format1  format = "1"
	format2  format = "2"
	upgraded format = "1, then 2"
)

// A flaw is a way in which the program breaks the rules for mutators.
type flaw string

const (
	sound           flaw = "none"
	wrongFootprints flaw = "wrong footprints"
	wrongFailsClean flaw = "wrong fails-clean"
	// Gamble gives another result in each run, or in each process.
	randomRuns      flaw = "random runs"
	randomProcesses flaw = "random processes"
)

// A scenario is what a seed decides for a whole schedule.
type scenario struct {
	processes int
	// upgrade is what some of the processes are upgraded to.
	upgrade   release
	format    format
	retention time.Duration
	flaw      flaw
	// bareGambles says that Gamble is called outside transactions, and so may be ordered.
	bareGambles bool
	// busy says that most calls are plain mutator calls, made without a rest and over
	// links that are alike. The writers then meet, and turn to ordered records.
	busy bool

	faultPercent int
	recordLimit  int
	exchanger    bool
	// pauses says that processes are stopped between an append and their next read.
	pauses bool
	// vetoes says that an operator marks unreported calls as failed, whoever has run them.
	vetoes bool
	// If backupAt is not 0, the store goes back after restoreAt appends to what it held
	// after backupAt.
	backupAt, restoreAt int
}

func newScenario(d *dice) scenario {
	s := scenario{
		processes: pick(d, 2, 3, 3, 4), upgrade: original, flaw: sound,
		format:      pick(d, format1, format2, format2, format2, upgraded),
		retention:   pick(d, 0, 0, 20*time.Millisecond, time.Hour),
		bareGambles: d.chance(50), busy: d.chance(65),
		faultPercent: pick(d, 0, 1, 3, 8), recordLimit: pick(d, 400, 1024, 1<<20), exchanger: d.chance(50),
	}
	switch d.n(11) {
	case 0, 1:
		s.upgrade = compatible
	case 2, 3:
		s.upgrade = migrating
	case 4:
		s.upgrade = changed
	case 5:
		s.flaw = pick(d, wrongFootprints, wrongFailsClean)
	case 6:
		s.flaw = pick(d, randomRuns, randomProcesses)
	case 7:
		s.backupAt = 5 + d.n(40)
		s.restoreAt = s.backupAt + pick(d, 1, 2, 1+d.n(30))
	case 8:
		s.vetoes = s.format != format1 && s.busy
	}
	if s.upgrade == migrating {
		s.processes = max(s.processes, 3)
	}
	s.pauses = s.format != format1 && s.busy && d.chance(40)
	switch {
	case s.upgrade == compatible || s.gambles():
		s.recordLimit = max(s.recordLimit, 1024) // A schema, or a digest, must fit in a record.
	case s.format == format1 && d.chance(30):
		s.recordLimit = 200
	}
	return s
}

func (s *scenario) random() bool  { return s.flaw == randomRuns || s.flaw == randomProcesses }
func (s *scenario) gambles() bool { return s.random() || s.upgrade == changed }

// mayPart reports whether a copy may show what its writer did not see, provided that
// somebody says so. Format 1 tolerates that until the next snapshot, a process runs an
// ordered call before there is an outcome to compare with, and undoing a call runs the
// earlier ones of its batch again. A veto takes back what its caller may have been told.
func (s *scenario) mayPart() bool {
	return s.vetoes || s.flaw == randomRuns || s.flaw == randomProcesses && (s.format != format2 || s.bareGambles)
}

// keepsAll reports whether the log has to keep its whole history.
func (s *scenario) keepsAll() bool { return s.format == format2 && s.retention == time.Hour }
