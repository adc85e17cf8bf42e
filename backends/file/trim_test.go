package file

import (
	"maps"
	"syscall"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A compaction appends a snapshot and truncates what came before it.
func TestCompactionShrinksTheFolder(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ updates, snapshot, most int }{
		{updates: 10, snapshot: 100, most: firstStep},
		{updates: 200, snapshot: 100, most: firstStep},
		{updates: 600, snapshot: 10_000, most: step},
		{updates: 500, snapshot: 100_000, most: 100_000},
	} {
		dir := t.TempDir()
		h, other := openLog(t, connect(t, osFS{}, dir, defaultFileSize)), openLog(t, connect(t, osFS{}, dir, defaultFileSize))
		for range c.updates {
			_, err := other.Append(t.Context(), segment.Any, make([]byte, 2000))
			check(t, err)
		}
		at, err := h.Append(t.Context(), segment.Any, make([]byte, c.snapshot))
		check(t, err)
		check(t, h.Truncate(t.Context(), at-1))
		used := 0
		for _, content := range contents(t, dir) {
			used += len(content)
		}
		if used > c.most+200 {
			t.Errorf("%+v: the folder takes %d bytes", c, used)
		}

		// The other handle had the replaced file open.
		fill(t, other, at+3)
		records, err := readAll(t.Context(), openLog(t, connect(t, osFS{}, dir, defaultFileSize)), 0)
		check(t, err)
		if len(records) != 4 || len(records[0].Data) != c.snapshot {
			t.Fatalf("%+v: read %d records", c, len(records))
		}
		wantPayloads(t, records[1:], at+1)
	}
}

// Wherever a trim stops, what another process then appends must last.
func TestTrimStoppedAtEveryCall(t *testing.T) {
	t.Parallel()
	for calls, finished := 0, false; !finished; calls++ {
		for seed := range uint64(rounds(16)) {
			d := newDisk(seed)
			p, h := d.open(t)
			_, other := d.open(t)
			fill(t, other, 2)
			left := calls
			p.fault = func(string) error {
				if left--; left != -1 {
					return nil
				}
				p.dead = seed%2 == 0
				return syscall.ENOSPC
			}
			_ = h.Truncate(t.Context(), 1)
			finished, p.dead = left >= 0, true
			fill(t, other, 3)
			d.cutPower()

			_, h = d.open(t)
			check(t, h.Truncate(t.Context(), 1))
			wantLog(t, h, 2, 3)
			check(t, h.store.Delete(t.Context(), logName))
			wantLog(t, openLog(t, h.store), 1, 0)
		}
	}
}

func TestDamageInATrimmedFile(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.open(t)
	fill(t, h, 3)
	check(t, h.Truncate(t.Context(), 1))
	path, files := h.logPath(1), d.files()
	with := func(path, content string) map[string]string {
		changed := maps.Clone(files)
		changed[path] = content
		return changed
	}
	second := trimMarkSize + frameHeaderSize + len(payload(2))
	for offset := range second + frameHeaderSize + len(payload(3)) {
		start := 0
		if offset >= second {
			start = second
		} else if offset >= trimMarkSize {
			start = trimMarkSize
		}
		wantDamageFrom(t, with(path, flip(files[path], offset, 0x10)), 2, path, int64(start))
		if offset < trimMarkSize {
			wantDamageFrom(t, with(path, files[path][:offset]), 2, path, 0)
		} else if offset < second {
			wantDamageFrom(t, with(path, files[path][:offset]), 2, path, int64(offset))
		}
	}
	wantUsable(t, with(h.headPath(), ""), 2, 3)
}
