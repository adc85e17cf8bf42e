package file

import (
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// failing returns a fault under which calls of the given kinds fail, in turn,
// once each.
func failing(err error, ops ...string) func(string) error {
	return func(op string) error {
		if len(ops) == 0 || op != ops[0] {
			return nil
		}
		ops = ops[1:]
		return err
	}
}

func TestRejectedAppend(t *testing.T) {
	t.Parallel()
	for op, cause := range map[string]error{"write": syscall.ENOSPC, "sync": syscall.EIO} {
		for tail := range segment.Position(8) {
			d := newDisk(uint64(tail))
			p, h := d.open(t)
			fill(t, h, tail)
			for range 2 {
				p.fault = failing(cause, op)
				_, err := h.Append(t.Context(), tail, make([]byte, 150))
				wantError(t, err, segment.ErrRejected, cause)
				wantLog(t, h, 1, tail)
			}
			fill(t, h, tail+3)
			d.cutPower()
			_, h = d.open(t)
			wantLog(t, h, 1, tail+3)
		}
	}
}

// A sync that fails may have stored the record all the same.
func TestRejectedRecordNeverReturns(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		d := newDisk(seed)
		p, h := d.open(t)
		fill(t, h, 2)
		p.fault = failing(syscall.EIO, "sync")
		_, err := h.Append(t.Context(), 2, payload(3))
		wantError(t, err, segment.ErrRejected)
		d.cutPower()
		_, h = d.open(t)
		wantLog(t, h, 1, 2)
	}
}

// On a full disk, opening, reading, truncating and deleting must all still work.
func TestFullDiskCanBeEmptied(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.open(t)
	fill(t, h, 20)
	before := d.files()

	p, store := d.start()
	p.fault = func(string) error {
		for path, content := range d.files() {
			if old, ok := before[path]; !ok || len(content) > len(old) {
				t.Fatalf("%s needed space", path)
			}
		}
		return nil
	}
	h = openLog(t, store)
	check(t, h.Truncate(t.Context(), 15))
	wantLog(t, h, 16, 20)
	if len(d.files()) >= len(before) {
		t.Fatal("Truncate removed no file")
	}
	check(t, store.Delete(t.Context(), logName))
}

// When a sync fails and the record cannot be taken back, it stays in the cache
// and looks whole. Whoever reads it must first have made it durable.
func TestFailedSyncIsNotTrusted(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		d := newDisk(seed)
		p, writer := d.open(t)
		fill(t, writer, 2)
		p.fault = failing(syscall.EIO, "sync", "truncate")
		if _, err := writer.Append(t.Context(), 2, payload(3)); err == nil || segment.Definite(err) {
			t.Fatalf("Append = %v, want an error that leaves the outcome open", err)
		}

		p, store := d.start()
		p.readOnly = seed%2 == 0
		seen, err := readAll(t.Context(), openLog(t, store), 0)
		check(t, err)
		d.cutPower()
		kept, err := d.load(t.Context())
		check(t, err)
		wantPayloads(t, kept, 1)
		if len(kept) < len(seen) {
			t.Fatalf("seed %d: %d records were read, but only %d were durable", seed, len(seen), len(kept))
		}
	}
}

func TestNotReadBeforeDurable(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		d := newDisk(seed)
		p, writer := d.open(t)
		readerProcess, store := d.start()
		readerProcess.readOnly = seed%2 == 0
		reader := openLog(t, store)
		tail := segment.Position(seed / 2)
		fill(t, writer, tail)

		p.fault = func(op string) error {
			p.dead = op == "sync"
			return nil
		}
		if _, err := writer.Append(t.Context(), tail, payload(tail+1)); err == nil || segment.Definite(err) {
			t.Fatalf("Append = %v, want an error that leaves the outcome open", err)
		}
		if records, err := readAll(t.Context(), reader, tail); err != nil || len(records) > 0 {
			t.Fatalf("read %v, %v; want nothing, as the record was never synced", records, err)
		}

		// Tail finds the record, and so answers for it.
		wantLog(t, reader, 1, tail+1)
		d.cutPower()
		_, reader = d.open(t)
		wantLog(t, reader, 1, tail+1)
	}
}

// TestKilledAtEveryCall stops a process at each call that it makes in the whole
// life of a segment, with and without a power cut.
func TestKilledAtEveryCall(t *testing.T) {
	t.Parallel()
	const last = 9
	for calls, finished := 0, false; !finished; calls++ {
		for seed := range uint64(rounds(8)) {
			d := newDisk(seed)
			p, store := d.start()
			left := calls
			p.fault = func(string) error {
				p.dead, left = left == 0, left-1
				return nil
			}
			var acknowledged, dropped segment.Position
			seg, err := store.Open(t.Context(), logName)
			for err == nil && acknowledged < last {
				if _, err = seg.Append(t.Context(), acknowledged, payload(acknowledged+1)); err == nil {
					acknowledged++
				}
				if err == nil && acknowledged == last-1 {
					dropped = last - 2
					err = seg.Truncate(t.Context(), dropped)
				}
			}
			deleting := err == nil
			finished = deleting && store.Delete(t.Context(), logName) == nil
			if seed > 0 {
				d.cutPower()
			}

			_, store = d.start()
			names, err := store.List(t.Context())
			check(t, err)
			if finished && len(names) > 0 {
				t.Fatalf("List = %q after Delete", names)
			}
			if deleting && len(names) == 0 {
				acknowledged, dropped = 0, 0
			}
			h := openLog(t, store)
			tail, err := h.Tail(t.Context())
			check(t, err)
			if tail != acknowledged && tail != acknowledged+1 {
				t.Fatalf("call %d, seed %d: the tail is %d, and %d records were acknowledged", calls, seed, tail, acknowledged)
			}
			check(t, h.Truncate(t.Context(), dropped))
			fill(t, h, tail+2)
			wantLog(t, h, dropped+1, tail+2)
		}
	}
}

func TestReadOnlyFolder(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, writer := d.open(t)
	fill(t, writer, 6)
	before := d.files()

	p, store := d.start()
	p.readOnly = true
	names, err := store.List(t.Context())
	if err != nil || !slices.Equal(names, []string{logName}) {
		t.Fatalf("List = %q, %v", names, err)
	}
	reader := openLog(t, store)
	wantLog(t, reader, 1, 6)

	_, err = reader.Append(t.Context(), 6, nil)
	wantError(t, err, segment.ErrRejected, fs.ErrPermission)
	wantError(t, reader.Truncate(t.Context(), 6), fs.ErrPermission)
	wantError(t, store.Delete(t.Context(), logName), fs.ErrPermission)
	_, err = store.Open(t.Context(), "another")
	wantError(t, err, fs.ErrPermission)
	if !maps.Equal(d.files(), before) {
		t.Fatal("the files have changed")
	}

	fill(t, writer, 12)
	check(t, writer.Truncate(t.Context(), 8))
	check(t, reader.Wait(t.Context(), 6))
	wantLog(t, reader, 9, 12)
}

// readOnlyOS is the real file system as seen by one who may not open a file for
// writing, which permissions cannot arrange for root.
type readOnlyOS struct{ osFS }

func (r readOnlyOS) open(path string, flag int) (file, error) {
	if flag != os.O_RDONLY {
		return nil, fs.ErrPermission
	}
	return r.osFS.open(path, flag)
}

func TestReadOnlyAfterACrash(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows syncs only files that are open for writing")
	}
	t.Parallel()
	dir := copyOfGolden(t)
	before := contents(t, dir)
	wantLog(t, openNamed(t, connect(t, readOnlyOS{}, dir, smallFiles), "crashed"), 1, 7)
	if !maps.Equal(contents(t, dir), before) {
		t.Fatal("the files have changed")
	}
}

// Windows can refuse to look at a deleted segment's files while they are open.
func TestGoneThoughTheLabelCannotBeSeen(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	p, h := d.open(t)
	_, store := d.start()
	check(t, store.Delete(t.Context(), logName))
	p.fault = failing(syscall.EACCES, "linked", "linked")
	_, err := h.Tail(t.Context())
	wantError(t, err, segment.ErrGone)
}
