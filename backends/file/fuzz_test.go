package file

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

// FuzzSegment opens a segment made of arbitrary files. It must be refused and
// left alone, or else keep its records through an append and a power cut.
func FuzzSegment(f *testing.F) {
	at := location{dir: filepath.Join(simulatedRoot, dirName(logName)), id: 0x0123456789abcdef}
	frames := func(first, last segment.Position) (b []byte) {
		for position := first; position <= last; position++ {
			data := payload(position)
			b = append(b, frameHeader{position, uint32(len(data)), checksum(data)}.encode(nil, at.id)...)
			b = append(b, data...)
		}
		return b
	}
	labelFile, first, second := label{formatVersion, 100, logName}.encode(), frames(1, 3), frames(4, 4)
	end := cursor{position: 5, file: 4, offset: int64(len(second))}
	for _, headFile := range [][]byte{
		nil,
		head{next: startOf(1)}.encode(nil, at.id),
		head{next: end, dropped: 2}.encode(nil, at.id),
		head{next: startOf(1), deleted: true}.encode(nil, at.id),
	} {
		f.Add(labelFile, headFile, first, second, false)
		f.Add(labelFile, headFile, first, frames(4, 5)[:len(second)+9], true)
	}
	trimmed := append(encodeTrimMark(at.id, cursor{position: 2, file: 1, offset: int64(len(frames(1, 1)))}), frames(2, 3)...)
	f.Add(labelFile, head{next: end, dropped: 1}.encode(nil, at.id), trimmed, second, true)

	f.Fuzz(func(t *testing.T, labelFile, headFile, first, second []byte, resealed bool) {
		if resealed { // or the fuzzer would hardly get past the checksums
			labelFile, headFile = reseal(labelFile, len(labelFile)), reseal(headFile, headSize)
			first, second = reseal(first, frameHeaderSize), reseal(second, frameHeaderSize)
		}
		files := map[string]string{
			at.labelPath(): string(labelFile), at.headPath(): string(headFile),
			at.logPath(1): string(first), at.logPath(4): string(second),
		}
		d := diskWith(t, files)
		_, store := d.start()

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		seg, err := store.Find(t.Context(), logName)
		if err != nil && !maps.Equal(d.files(), files) {
			t.Fatalf("the files were changed despite %q", err)
		}
		var records []segment.Record
		if err == nil {
			records, err = readAll(t.Context(), seg, 0)
		}
		runtime.ReadMemStats(&after)
		size := len(labelFile) + len(first) + len(second)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(4<<20+50*size) {
			t.Fatalf("%d bytes of files took %d bytes of memory", size, allocated)
		}
		if err != nil {
			if !errors.Is(err, segment.ErrCorrupt) && !errors.Is(err, segment.ErrNotFound) && !strings.Contains(err.Error(), "upgrade") {
				t.Fatalf("unexpected error: %v", err)
			}
			return
		}

		position, err := seg.Append(t.Context(), segment.Any, []byte("more"))
		check(t, err)
		records = append(records, segment.Record{Position: position, Data: []byte("more")})
		d.cutPower()
		got, err := d.load(t.Context())
		if len(records) == 1 && errors.Is(err, segment.ErrCorrupt) {
			return // with no record to read, the first read did not look at the files
		}
		check(t, err)
		if !slices.EqualFunc(got, records, func(a, b segment.Record) bool {
			return a.Position == b.Position && bytes.Equal(a.Data, b.Data)
		}) {
			t.Fatalf("read %v, want %v", got, records)
		}
	})
}

// reseal returns a copy of b whose first n bytes end in their checksum.
func reseal(b []byte, n int) []byte {
	b = slices.Clone(b)
	if checksumSize <= n && n <= len(b) {
		seal(b[:n-checksumSize])
	}
	return b
}
