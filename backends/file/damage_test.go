package file

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A specimen is the files of a log of several files.
type specimen struct {
	location
	files  map[string]string
	heads  []string // the head file when each position was the tail
	places []cursor // of each position, and the one after the last
}

// The last record has data, and is not the first in its file.
const specimenTail = 13

func newSpecimen(tb testing.TB, tail segment.Position) specimen {
	tb.Helper()
	d := newDisk(0)
	_, h := d.open(tb)
	s := specimen{location: h.location, places: []cursor{{}}}
	for position := range tail + 1 {
		fill(tb, h, position)
		s.files = d.files()
		s.heads = append(s.heads, s.files[h.headPath()])
		s.places = append(s.places, h.cursors.atLeast(cursor{}))
	}
	return s
}

// with returns the files with one's content replaced, and the head as it was at
// an earlier tail, which is how a power cut may leave it.
func (s specimen) with(published segment.Position, path, content string) map[string]string {
	files := maps.Clone(s.files)
	files[s.headPath()] = s.heads[published]
	files[path] = content
	return files
}

func (s specimen) end(position segment.Position) int64 {
	return s.places[position].offset + frameHeaderSize + int64(len(payload(position)))
}

// recordAt returns the position of the record that a byte belongs to, or 0.
func (s specimen) recordAt(path string, offset int) segment.Position {
	for _, at := range s.places[1 : len(s.places)-1] {
		if s.logPath(at.file) == path && at.offset <= int64(offset) && int64(offset) < s.end(at.position) {
			return at.position
		}
	}
	return 0
}

// wantDamage checks that a new process reports damage at the given place, reads
// nothing wrong before that, and leaves the log files as they are.
func wantDamage(t *testing.T, files map[string]string, path string, offset int64) {
	t.Helper()
	wantDamageFrom(t, files, 1, path, offset)
}

// wantDamageFrom is wantDamage for a log that starts at first.
func wantDamageFrom(t *testing.T, files map[string]string, first segment.Position, path string, offset int64) {
	t.Helper()
	d := diskWith(t, files)
	records, err := d.load(t.Context())
	wantPayloads(t, records, first)
	wantError(t, err, segment.ErrCorrupt)
	if place := fmt.Sprintf("%s at offset %d:", path, offset); !strings.Contains(err.Error(), place) {
		t.Fatalf("error %q does not name %s", err, place)
	}
	if !maps.Equal(d.files(), files) {
		t.Fatalf("the files were changed despite %q", err)
	}
}

// wantUsable checks that the log holds the records through tail, and takes more.
func wantUsable(t *testing.T, files map[string]string, first, tail segment.Position) {
	t.Helper()
	d := diskWith(t, files)
	p, store := d.start()
	p.readOnly = true
	wantLog(t, openLog(t, store), first, tail)

	_, h := d.open(t)
	wantLog(t, h, first, tail)
	fill(t, h, tail+6)
	d.cutPower()
	_, h = d.open(t)
	wantLog(t, h, first, tail+6)
}

func flip(content string, offset int, mask byte) string {
	b := []byte(content)
	b[offset] ^= mask
	return string(b)
}

func TestFlippedByte(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, specimenTail)
	for _, published := range []segment.Position{specimenTail, 0} {
		for path, content := range s.with(published, s.labelPath(), s.files[s.labelPath()]) {
			for offset := range len(content) {
				for _, mask := range []byte{1 << (offset % 8), content[offset] | 1} {
					files := s.with(published, path, flip(content, offset, mask))
					switch position := s.recordAt(path, offset); {
					case !strings.HasSuffix(path, ".log"):
						wantDamage(t, files, path, 0)
					case position == 0: // in the zeros past the last record
						wantUsable(t, files, 1, specimenTail)
					case position == specimenTail && published < specimenTail: // nothing tells it from a torn one
						wantUsable(t, files, 1, specimenTail-1)
					default:
						wantDamage(t, files, path, s.places[position].offset)
					}
				}
			}
		}
	}
}

func TestLastRecordCutAtEveryByte(t *testing.T) {
	t.Parallel()
	// These tails put the last record first in a file, last, and in between.
	for tail := segment.Position(1); tail <= 7; tail++ {
		s := newSpecimen(t, tail)
		at := s.places[tail]
		path := s.logPath(at.file)
		whole := s.files[path]
		for cut := at.offset; cut < s.end(tail); cut++ {
			ended := whole[:cut]
			zeroed := ended + string(zeros[:len(whole)-len(ended)])
			headless := whole[:at.offset] + string(zeros[:cut+1-at.offset]) + whole[cut+1:]
			for _, content := range []string{ended, zeroed, headless} {
				if content == whole { // the bytes that were lost were zeros
					continue
				}
				wantUsable(t, s.with(tail-1, path, content), 1, tail-1)

				// Once the head has the record, it may have been acknowledged.
				files := s.with(tail, path, content)
				for _, readOnly := range []bool{false, true} {
					d := diskWith(t, files)
					p, store := d.start()
					p.readOnly = readOnly
					seg, err := store.Find(t.Context(), logName)
					if err == nil {
						_, err = readAll(t.Context(), seg, 0)
					}
					wantError(t, err, segment.ErrCorrupt)
					if !maps.Equal(d.files(), files) {
						t.Fatalf("the files were changed despite %q", err)
					}
				}

				// An operator gives the record up by emptying the head.
				files[s.headPath()] = ""
				wantUsable(t, files, 1, tail-1)
			}
		}
	}
}

func TestCutBeforeTheLastRecord(t *testing.T) {
	t.Parallel()
	for tail := segment.Position(2); tail <= specimenTail; tail++ {
		s := newSpecimen(t, tail)
		for _, at := range s.places[1:tail] {
			path := s.logPath(at.file)
			for cut := at.offset; cut < s.end(at.position); cut++ {
				offset := at.offset
				if at.file == s.places[tail+1].file && cut >= frameHeaderSize {
					offset = cut // met on opening, before any record is read
				}
				wantDamage(t, s.with(tail, path, s.files[path][:cut]), path, offset)
			}
		}
	}
}

// After a compaction the last record may be all there is.
func TestOnlyRecordKeptIsNotCutOff(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.open(t)
	fill(t, h, 3)
	check(t, h.Truncate(t.Context(), 2))
	const cut = trimMarkSize + frameHeaderSize + 1
	d.lookup(h.logPath(1)).resize(cut)
	wantDamage(t, d.files(), h.logPath(1), cut)
}

func TestMissingFile(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, specimenTail)
	for path := range s.files {
		files := maps.Clone(s.files)
		delete(files, path)
		records, err := diskWith(t, files).load(t.Context())
		wantPayloads(t, records, 1)
		wantError(t, err, segment.ErrCorrupt)
	}

	// A head that lags does not turn a gap into the end of the log.
	files := s.with(0, s.labelPath(), s.files[s.labelPath()])
	middle := s.logPath(s.places[specimenTail/2].file)
	delete(files, middle)
	wantDamage(t, files, middle, 0)
}

// A record's data may quote the log, and must not be taken for a later record.
func TestTornRecordThatHoldsFrames(t *testing.T) {
	t.Parallel()
	s, other := newSpecimen(t, 1), newSpecimen(t, 4)
	d := diskWith(t, s.files)
	_, h := d.open(t)
	path := s.logPath(1)
	_, err := h.Append(t.Context(), 1, []byte(s.files[path]+other.files[other.logPath(1)]))
	check(t, err)
	wantUsable(t, s.with(1, path, flip(d.files()[path], int(s.end(1)), 0xff)), 1, 1)
}

// TestSalvage follows the manual's two recipes, for damage in each record.
func TestSalvage(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, specimenTail)
	for _, at := range s.places[1 : specimenTail+1] {
		path := s.logPath(at.file)
		isLog := func(other string) bool { return strings.HasSuffix(other, ".log") }

		before := s.with(0, s.headPath(), "")
		before[path] = before[path][:at.offset]
		maps.DeleteFunc(before, func(other, _ string) bool { return isLog(other) && other > path })
		wantUsable(t, before, 1, at.position-1)

		if i := slices.IndexFunc(s.places, func(c cursor) bool { return c.file > at.file }); i > 0 {
			after := s.with(0, s.headPath(), "")
			maps.DeleteFunc(after, func(other, _ string) bool { return isLog(other) && other <= path })
			wantUsable(t, after, s.places[i].position, specimenTail)
		}
	}

	// A label can be taken from any other segment of the same name.
	other := newSpecimen(t, 0)
	wantUsable(t, s.with(specimenTail, s.labelPath(), other.files[other.labelPath()]), 1, specimenTail)

	// With no log file to rebuild from, an empty head is not a fresh start.
	wantDamage(t, other.with(0, other.headPath(), ""), other.headPath(), 0)
}

// A running process notices that records it has seen are gone.
func TestSalvageUnderARunningProcess(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.open(t)
	fill(t, h, 2)
	d.lookup(h.logPath(1)).resize(frameHeaderSize + len(payload(1)))
	d.lookup(h.headPath()).resize(0)
	_, err := h.Append(t.Context(), segment.Any, nil)
	wantError(t, err, segment.ErrCorrupt, segment.ErrRejected)
}

func TestDeleteDamaged(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, specimenTail)
	for path := range s.files {
		missing := maps.Clone(s.files)
		delete(missing, path)
		for _, files := range []map[string]string{missing, s.with(specimenTail, path, "garbage")} {
			_, store := diskWith(t, files).start()
			check(t, store.Delete(t.Context(), logName))
			wantLog(t, openLog(t, store), 1, 0)
		}
	}
}

func TestNewerFormat(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, 1)
	_, store := diskWith(t, s.with(1, s.labelPath(), string(label{version: formatVersion + 1}.encode()))).start()
	_, err := store.Open(t.Context(), logName)
	if err == nil || errors.Is(err, segment.ErrCorrupt) || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("Open = %v, want the advice to upgrade", err)
	}
}
