package file

import (
	"maps"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// openAndRead does what the runtime does to open a state whose snapshot is so
// many records back, and returns the process.
func (d *disk) openAndRead(t *testing.T, back segment.Position) *process {
	t.Helper()
	p, h := d.open(t)
	tail, err := h.Tail(t.Context())
	check(t, err)
	for _, after := range []segment.Position{tail - 1, tail - back} {
		records, err := readAll(t.Context(), h, after)
		check(t, err)
		if wantPayloads(t, records, after+1); len(records) != int(tail-after) {
			t.Fatalf("read %d records after %d, and the tail is %d", len(records), after, tail)
		}
	}
	return p
}

func TestOpeningDoesNotListHistory(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.open(t)
	for _, tail := range []segment.Position{402, 1202} {
		fill(t, h, tail)
		for h.cursors.atLeast(cursor{}).offset == 0 {
			tail++
			fill(t, h, tail)
		}
		if p := d.openAndRead(t, 20); p.listed > 64 {
			t.Errorf("with %d files, opening listed %d", len(d.files()), p.listed)
		}
	}
	d.openAndRead(t, 1000) // further back than the notes go

	// A folder of the first release has files that are not noted.
	notes := d.files()[h.headPath()][headSize:]
	fill(t, h, 1230)
	d.lookup(h.headPath()).write([]byte(notes), headSize)
	d.openAndRead(t, 40)
}

// Notes must not make a lost file look like the end of the log.
func TestMissingFileInALongLog(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		d := newDisk(seed)
		_, h := d.open(t)
		fill(t, h, 200)
		check(t, h.Truncate(t.Context(), segment.Position(seed%2*190)))
		fill(t, h, 220)
		d.cutPower()
		logs, err := h.logFiles()
		check(t, err)
		files := maps.Clone(d.files())
		delete(files, h.logPath(logs[len(logs)-2]))
		_, err = diskWith(t, files).load(t.Context())
		wantError(t, err, segment.ErrCorrupt)
	}
}

func TestReadNearTheEndSkipsWhatComesBefore(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, store := d.start()
	store.fileSize = 8 * step
	h := openLog(t, store)
	end := func() cursor { return h.cursors.atLeast(startOf(1)) }
	for _, far := range []func() bool{
		func() bool { return end().offset > store.fileSize-firstStep },
		func() bool { return end().file > 1 && end().offset > 0 },
	} {
		for !far() {
			fill(t, h, end().position)
		}
		if p := d.openAndRead(t, 30); p.read > 3*step {
			t.Errorf("at record %d, opening read %d bytes", end().position, p.read)
		}
	}
}

func TestReadIsNotMisledByQuotedFrames(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.roomy(t)
	fill(t, h, 1000)
	quote := []byte(d.files()[h.logPath(1)][:h.cursors.atLeast(cursor{}).offset])
	_, err := h.Append(t.Context(), 1000, quote[len(quote)-2*firstStep:])
	check(t, err)
	_, h = d.open(t)
	records, err := readAll(t.Context(), h, 995)
	if err != nil || len(records) != 6 {
		t.Fatalf("read %d records, %v", len(records), err)
	}
	wantPayloads(t, records[:5], 996)
}
