package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
)

// proportionate fails the test if parse allocates far more than its input's size.
func proportionate(t *testing.T, size int, parse func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	parse()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(1<<20+1000*size) {
		t.Errorf("%d bytes of input took %d of memory", size, used)
	}
}

// samples returns the contents of the stored samples, of all formats, whose names match.
func samples(t testing.TB, pattern string) (files [][]byte) {
	paths, err := filepath.Glob(filepath.Join("../../testdata/format", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no sample matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, data)
	}
	return files
}

// recordsOf cuts a sample of a log into its records.
func recordsOf(log []byte) (records [][]byte) {
	for in := cbor.NewReader(log); len(in.Rest()) > 0 && in.Err() == nil; {
		records = append(records, in.Raw())
	}
	return records
}

// The fuzz targets add the checksum, which no mutation would get past.

func FuzzRecord(f *testing.F) {
	add := func(data []byte) { f.Add(data[:len(data)-checksumSize]) }
	for _, r := range testRecords() {
		r.Part.Data = r.Part.Data[:min(len(r.Part.Data), 8)]
		add(r.Encode())
	}
	for _, log := range samples(f, "*/snapshot.log") {
		for _, data := range recordsOf(log) {
			add(data)
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data, _ := appendChecksum(bytes.Clone(body), 0)
		proportionate(t, len(data), func() {
			r, err := parse(data)
			if err != nil {
				return
			}
			if r.Format == Format {
				if _, err := parse(new(r).Encode()); err != nil {
					t.Errorf("a record that parses does not read back: %v", err)
				}
			}
			var l loader
			l.add(&entry{at: 1, Record: r})
			_, _ = l.image()
			_, _ = cursorBefore(&r).Advance(1, &r)
		})
	})
}

// cursorBefore returns a cursor at which r fits, and which awaits what r reports.
func cursorBefore(r *Record) *Cursor {
	pending := testBatch(r.Link.Revision, EndsTransaction, EndsTransaction)
	pending.Number, pending.Unreported, pending.Calls[1].Key = r.Report.first, true, widestKey()
	s := &Snapshot{Header: Header{Format: r.Format, Identity: r.Identity, Link: r.Link, Count: r.Basis.Count}}
	if !r.Kind.Conditional() {
		s.Checksum = r.Basis.Checksum
	}
	if r.Report.Len() > 0 || r.Kind == KindVeto {
		s.Backlog = []*Batch{&pending}
	}
	c, _ := NewCursor(s)
	return &c
}

func FuzzSavepoint(f *testing.F) {
	for _, data := range append(samples(f, "*/*.savepoint"), AppendSavepoint(nil, testSnapshot())) {
		f.Add(data[:len(data)-checksumSize])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data, _ := appendChecksum(bytes.Clone(body), 0)
		proportionate(t, len(data), func() {
			s, err := ParseSavepoint(data)
			if err != nil {
				return
			}
			if _, err := ParseSavepoint(AppendSavepoint(nil, s)); err != nil {
				t.Errorf("a savepoint that parses does not read back: %v", err)
			}
		})
	})
}
