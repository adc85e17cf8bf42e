package file

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/syncgen/syncgen/runtime/segment"
)

// TestSimulation has three writers and a read-only process take random steps on
// a disk on which any call may fail or be a process's last, and whose power is
// cut now and then. Whatever was acknowledged or seen must stay, and whatever
// was rejected must never appear.
func TestSimulation(t *testing.T) {
	t.Parallel()
	synctest.Test(t, simulate) // so that waiting for a dead leader takes no time
}

func simulate(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(rounds(200)) {
		s := &simulation{T: t, disk: newDisk(seed), seed: seed, met: met}
		s.forget()
		for range 150 {
			s.step()
		}
		s.cutPower()
		s.audit()
	}
	for _, event := range []string{"acknowledged", "exchanged", "left in a group", "rejected", "in doubt", "landed in doubt", "deleted", "deletion in doubt"} {
		if met[event] == 0 {
			t.Errorf("no schedule led to %q", event)
		}
	}
}

type simulation struct {
	*testing.T
	disk    *disk
	seed    uint64
	met     map[string]int
	trace   []string
	actors  [4]actor // the last is read-only
	appends int

	// What has to be true of the log.
	tail      segment.Position // at least
	droppable segment.Position // at most
	records   map[segment.Position][]byte
	doubtful  map[string]bool // data of appends that may land
}

type actor struct {
	*process
	store *Store
	seg   segment.Segment
}

func (s *simulation) note(format string, args ...any) {
	s.trace = append(s.trace, fmt.Sprintf(format, args...))
}

func (s *simulation) fail(format string, args ...any) {
	s.Helper()
	s.Fatalf("seed %d: %s, after:\n%s", s.seed, fmt.Sprintf(format, args...), strings.Join(s.trace, "\n"))
}

func (s *simulation) forget() {
	s.tail, s.droppable = 0, 0
	s.records, s.doubtful = map[segment.Position][]byte{}, map[string]bool{}
}

func (s *simulation) step() {
	i := s.disk.rand.IntN(len(s.actors))
	a := &s.actors[i]
	if a.process == nil || a.dead {
		a.process, a.store = s.disk.start()
		a.readOnly, a.seg = i == len(s.actors)-1, nil
	}
	a.fault = s.faults(a.process)
	s.note("process %d:", i)

	var err error
	switch roll := s.disk.rand.IntN(100); {
	case a.seg == nil:
		s.note("  open")
		a.seg, err = a.store.Open(s.Context(), logName)
	case roll < 10 && !a.readOnly:
		s.join(a.seg.(*handle))
	case roll < 50 && !a.readOnly:
		err = s.append(a.seg)
	case roll < 60 && !a.readOnly:
		through := segment.Position(s.disk.rand.Uint64N(uint64(s.tail) + 1))
		s.note("  truncate through %d", through)
		s.droppable = max(s.droppable, through)
		err = a.seg.Truncate(s.Context(), through)
	case roll < 62 && !a.readOnly:
		s.delete(a.store)
	case roll < 92:
		err = s.read(a.seg)
	case roll < 95:
		s.note("cache emptied")
		s.disk.root.evict()
	default:
		s.cutPower()
		s.audit()
	}
	if errors.Is(err, segment.ErrCorrupt) || errors.Is(err, segment.ErrGone) {
		s.fail("%v", err)
	}
}

// faults returns the faults of one step: mostly none, else a few in a row.
func (s *simulation) faults(p *process) func(op string) error {
	if s.disk.rand.IntN(3) > 0 {
		return nil
	}
	odds, syncsFail := 15, s.disk.rand.IntN(3) == 0
	return func(op string) error {
		if s.disk.rand.IntN(odds) > 0 && (op != "sync" || !syncsFail) {
			return nil
		}
		odds, p.dead = 2, s.disk.rand.IntN(2) == 0
		s.note("    %s fails; killed: %v", op, p.dead)
		return syscall.EIO
	}
}

func (s *simulation) newData() []byte {
	s.appends++
	return bytes.Repeat(fmt.Appendf(nil, "<%d>", s.appends), 1+s.disk.rand.IntN(1+s.disk.rand.IntN(40)))
}

// join leaves a frame in a group, as a writer that is slow to go on does.
func (s *simulation) join(h *handle) {
	data := s.newData()
	_, err := (grouper{h}).join(s.Context(), data)
	s.note("  join <%d>: %v", s.appends, err)
	if err == nil {
		s.met["left in a group"]++
	}
	s.doubtful[string(data)] = !segment.Definite(err) && !errors.Is(err, errNoGroup)
}

func (s *simulation) append(seg segment.Segment) (err error) {
	data := s.newData()
	after := segment.Any
	if s.disk.rand.IntN(2) == 0 {
		after = s.tail
	}
	s.note("  append <%d> after %d", s.appends, int64(after))
	var at segment.Position
	if after == segment.Any && s.disk.rand.IntN(4) > 0 {
		s.met["exchanged"]++
		at, _, err = seg.(segment.Exchanger).Exchange(s.Context(), s.tail, data)
	} else {
		at, err = seg.Append(s.Context(), after, data)
	}
	s.note("    %d, %v", at, err)
	switch {
	case err == nil:
		if at <= s.tail || (after != segment.Any && at != after+1) {
			s.fail("a record landed at %d, and the tail was %d", at, s.tail)
		}
		s.met["acknowledged"]++
		s.tail, s.records[at] = at, data
	case segment.Definite(err):
		s.met["rejected"]++
	default:
		s.met["in doubt"]++
		s.doubtful[string(data)] = true
	}
	return err
}

func (s *simulation) read(seg segment.Segment) error {
	tail, err := seg.Tail(s.Context())
	s.note("  tail: %d, %v", tail, err)
	if err != nil {
		return err
	}
	if tail < s.tail {
		s.fail("the tail went back from %d to %d", s.tail, tail)
	}
	s.tail = tail

	records, err := readAll(s.Context(), seg, 0)
	s.note("  read: %d records, %v", len(records), err)
	for i, record := range records {
		if record.Position != records[0].Position+segment.Position(i) {
			s.fail("the read skipped to %d", record.Position)
		}
		if s.records[record.Position] == nil && s.doubtful[string(record.Data)] {
			s.met["landed in doubt"]++
			s.records[record.Position] = record.Data
			delete(s.doubtful, string(record.Data))
		}
		if want := s.records[record.Position]; want == nil || !bytes.Equal(record.Data, want) {
			s.fail("record %d is %q, want %q", record.Position, record.Data, want)
		}
	}
	if err == nil && (segment.Position(len(records)) < tail-s.droppable || len(records) > 0 && records[len(records)-1].Position != tail) {
		s.fail("read %d records, want all from %d to %d", len(records), s.droppable+1, tail)
	}
	return err
}

// delete checks that a deletion happens wholly or not at all.
func (s *simulation) delete(store *Store) {
	err := store.Delete(s.Context(), logName)
	s.note("  delete: %v", err)
	s.cutPower()
	_, store = s.disk.start()
	names, listErr := store.List(s.Context())
	switch {
	case listErr != nil, err == nil && len(names) > 0:
		s.fail("after Delete, List = %q, %v", names, listErr)
	case err == nil:
		s.met["deleted"]++
	default:
		s.met["deletion in doubt"]++
	}
	if len(names) == 0 {
		s.forget()
	}
	s.audit()
}

func (s *simulation) cutPower() {
	s.note("power cut")
	clear(s.actors[:])
	s.disk.cutPower()
}

// audit has a new process, with no faults, read everything. It does so on a
// copy, so that the recovery is still to be done when the faults resume.
func (s *simulation) audit() {
	_, store := (&disk{root: s.disk.root.clone(), rand: s.disk.rand}).start()
	seg, err := store.Open(s.Context(), logName)
	if err == nil {
		err = s.read(seg)
	}
	if err != nil {
		s.fail("%v", err)
	}
}
