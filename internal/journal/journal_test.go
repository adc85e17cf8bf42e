package journal

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	fxcbor "github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

func testSchema(fingerprint string) Schema {
	number := &schema.Type{Kind: schema.Int, Size: 64}
	return NewSchema(&schema.State{
		ID: "Counter", Version: 1,
		Type:    &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "N", Type: number}}},
		Updates: []schema.Update{{ID: "Add", Params: []*schema.Type{number}, Fingerprint: fingerprint}},
	})
}

func testBatch(revision uint64) Batch {
	call := cbor.AppendInt(cbor.AppendArray(AppendCall(nil, "Add", ""), 1), -5)
	return Batch{Revision: revision, Schema: math.MaxUint64, Time: math.MinInt64, Count: 2, Encoded: bytes.Repeat(call, 2)}
}

// testRecords has each kind, with its numbers as wide as they come.
func testRecords() []Record {
	link := Link{math.MaxUint64 - 2, math.MaxUint32}
	records := []Record{
		{Kind: KindUpdates, Link: link, Batch: testBatch(link.Revision)},
		{Kind: KindSchema, Link: link, Schema: testSchema("aa"), Supersedes: []SchemaID{1, 2}},
		{Kind: KindSeal, Link: link, Seal: 2},
		{Kind: KindOrigin, Link: link, Part: Part{Count: math.MaxUint64, Data: make([]byte, 70_000)}},
		{Kind: KindPart, Part: Part{Count: math.MaxUint64, Describes: math.MaxUint64, Data: []byte{1}}},
		{Kind: KindTurn, Turn: time.Second, AskedAt: -1},
		{Kind: KindNotice},
		{Kind: KindRequest, Compact: true},
		{Kind: KindSpare, Link: link, Spare: Spare{Schema: math.MaxUint64, State: make([]byte, 70_000)}},
	}
	records[0].Batch.Digest = []byte{1, 2}

	var report Report
	report.Add(&Batch{Number: math.MaxUint64 - 1, Failed: []int{0, 1}}, 100)
	report.Add(&Batch{Digest: []byte{3}}, 100)
	basis := Basis{math.MaxUint64, math.MaxUint32}
	second := append(slices.Clone(records),
		Record{Kind: KindOrdered, Basis: basis, Report: report, Batch: testBatch(0)},
		Record{Kind: KindReceipt, Basis: basis, Report: report},
		Record{Kind: KindSettings, Link: link, Retention: math.MaxInt64},
		Record{Kind: KindVeto, Veto: Veto{math.MaxUint64, math.MaxInt32}},
	)
	second[0].Report = report
	second[0].Batch.Keys = []Key{{KeyID{1}, math.MaxUint64, math.MaxUint32, math.MaxUint64, math.MaxUint64, math.MinInt64, make([]byte, 70_000)}}
	for _, r := range second {
		r.Format, r.Hint = 2, math.MaxUint64
		records = append(records, r)
	}
	for i := range records {
		records[i].Identity, records[i].Writer, records[i].Seq = math.MaxUint64, math.MaxUint64, math.MaxUint64-1
	}
	return records
}

func testSnapshot() *Snapshot {
	s := &Snapshot{
		Header: Header{Format: 1, Identity: 7, Link: Link{4, 9}, Catalog: Catalog{testSchema("aa")}},
		State:  []byte("\xa1\x61N\x00"), Schema: testSchema("forgotten"), Time: 1,
		Backlog: []*Batch{new(testBatch(0)), new(testBatch(2))},
	}
	s.Writers.note(3, lastBatch{seq: 1, mark: 2})
	s.Totals.add(&Record{Batch: testBatch(0), Size: 50})
	return s
}

// testSnapshot2 has all that format 2 adds.
func testSnapshot2() *Snapshot {
	s := testSnapshot()
	s.Format, s.Revision, s.Count, s.Retention, s.Rewrite, s.Actor = 2, 1, 9, time.Hour, true, "ann"
	s.recent, s.author = []recentBatch{{1, math.MinInt64}, {2, math.MaxInt64}}, 5
	s.Backlog[0].Failed, s.Backlog[0].Digest = []int{1}, []byte{1}
	s.Backlog[1].Revision, s.Backlog[1].Number, s.Backlog[1].Unreported = 1, 9, true
	s.Landmarks = []Landmark{{1, 2, -3}}
	s.Writers.note(4, lastBatch{seq: 1, mark: 9, held: 12})
	s.Keys.Add(Key{ID: KeyID{1}, Args: 2, Revision: 1, Expires: 4, Results: []byte{5}})
	return s
}

func TestSnapshotOfFormat2ReadsBack(t *testing.T) {
	want := testSnapshot2()
	data := want.Append(nil)
	got, err := parseSnapshot(data)
	if err != nil {
		t.Fatal(err)
	}
	got.Size, got.Schema.State, got.Catalog[0].State = 0, want.Schema.State, want.Catalog[0].State
	if !reflect.DeepEqual(got, want) || fxcbor.Wellformed(data) != nil {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

func TestRecordsReadBack(t *testing.T) {
	for _, want := range testRecords() {
		data := want.Append(nil)
		got, err := parse(data)
		if err != nil || !bytes.Equal(got.Append(nil), data) {
			t.Fatalf("%s: %v", want.Kind, err)
		}
		got.Schema.State = want.Schema.State // the same graph, but not the same pointers
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if err := fxcbor.Wellformed(data); err != nil {
			t.Errorf("%s is not CBOR: %v", want.Kind, err)
		}
		if want.Kind != KindSchema && len(data) > want.MaxSize() {
			t.Errorf("%s takes %d bytes, over its bound of %d", want.Kind, len(data), want.MaxSize())
		}
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	record := testRecords()[0].Append(nil)
	savepoint := AppendSavepoint(nil, testSnapshot())
	damaged := func(data []byte, i int) [][]byte {
		flipped := bytes.Clone(data)
		flipped[i] ^= 0x10
		return [][]byte{flipped, data[:i]}
	}
	for i := range record {
		for _, data := range damaged(record, i) {
			if _, err := parse(data); !errors.Is(err, segment.ErrCorrupt) {
				t.Errorf("a record damaged at byte %d gave %v", i, err)
			}
		}
	}
	for i := range savepoint {
		for _, data := range damaged(savepoint, i) {
			if _, err := ParseSavepoint(data); err == nil {
				t.Errorf("a savepoint damaged at byte %d was accepted", i)
			}
		}
	}
}

func TestRecordsOfLaterReleases(t *testing.T) {
	for name, c := range map[string]struct {
		items []uint64
		want  error
	}{
		"format":        {[]uint64{MaxFormat + 1, 99}, ErrNewer},
		"kind":          {[]uint64{1, uint64(KindNotice) + 1, 1, 2, 3}, ErrNewer},
		"advisory kind": {[]uint64{1, math.MaxUint8, 1, 2, 3, 4}, nil},
		"further item":  {[]uint64{1, uint64(KindTurn), 1, 2, 3, 4, 5, 6}, nil},
	} {
		data, _ := appendChecksum(appendUints(cbor.AppendArray(nil, len(c.items)+1), c.items...), 0)
		r, err := parse(data)
		if !errors.Is(err, c.want) || errors.Is(err, segment.ErrCorrupt) || err == nil && r.Kind.Conditional() {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}

	s := testSnapshot()
	state := s.State
	s.State = append(cbor.AppendString(nil, "a further item"), state...)
	data := s.Append(nil)
	data[0]++
	if got, err := parseSnapshot(data); err != nil || !bytes.Equal(got.State, state) {
		t.Errorf("a snapshot with a further item: %v", err)
	}
}

func TestSavepointReadsBack(t *testing.T) {
	want := testSnapshot()
	data := AppendSavepoint(nil, want)
	got, err := ParseSavepoint(data)
	if err != nil || got.Schema.ID != want.Schema.ID || got.StateRevision() != 0 || got.Totals.Calls("Add") != 2 ||
		!bytes.Equal(AppendSavepoint(nil, got), data) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := fxcbor.Wellformed(data); err != nil {
		t.Error(err)
	}
}

func TestWritersAreBoundedAndNeverWrong(t *testing.T) {
	var w Writers
	const n = 5 * keptWriters
	for i := range uint64(n) {
		w.note(i, lastBatch{seq: 1, mark: i + 1})
	}
	if len(w.last) >= 2*keptWriters {
		t.Errorf("%d writers are kept", len(w.last))
	}
	for i := range uint64(n) {
		if got := w.Outcome(i, 1, i); got == Absent || got == Unknown && i >= n-keptWriters {
			t.Errorf("writer %d landed, but its outcome is %d", i, got)
		}
		if w.Outcome(i, 2, n) != Absent {
			t.Errorf("writer %d sent nothing since, but its outcome is not Absent", i)
		}
	}
}

func TestCatalogForgetsOnlySupersededSchemas(t *testing.T) {
	live := testSchema("live")
	c := Catalog{live, testSchema("a")}
	for i := range 3 * keptSuperseded {
		c = c.with(testSchema(string(rune('b'+i))), []SchemaID{c[len(c)-1].ID})
	}
	if len(c) != keptSuperseded+2 || c[0].ID != live.ID || c[0].Superseded || c[len(c)-1].Superseded {
		t.Errorf("got %+v", c)
	}
}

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

// The fuzz targets add the checksum, which no mutation would get past.

func FuzzRecord(f *testing.F) {
	for _, r := range testRecords() {
		r.Part.Data, r.Spare.State = r.Part.Data[:min(len(r.Part.Data), 8)], nil
		for i := range r.Batch.Keys {
			r.Batch.Keys[i].Results = []byte{1}
		}
		data := r.Append(nil)
		f.Add(data[:len(data)-checksumSize])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data, _ := appendChecksum(bytes.Clone(body), 0)
		proportionate(t, len(data), func() {
			r, err := parse(data)
			if err != nil {
				return
			}
			if _, err := parse(r.Append(nil)); err != nil {
				t.Errorf("a record that parses does not read back: %v", err)
			}
			var l loader
			l.add(&entry{at: 1, Record: r})
			_, _ = l.image()
			c, _ := NewCursor(&Snapshot{Header: Header{Format: r.Format, Identity: r.Identity, Link: r.Link, Count: r.Basis.Count}})
			if r.Kind == KindOrdered {
				c.Checksum = r.Basis.Checksum
			}
			_, _ = c.Advance(1, &r)
		})
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add(testSnapshot().Append(nil))
	f.Add(testSnapshot2().Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		proportionate(t, len(data), func() {
			s, err := parseSnapshot(data)
			if err != nil {
				return
			}
			if _, err := ParseSavepoint(AppendSavepoint(nil, s)); err != nil {
				t.Errorf("a snapshot that parses does not read back: %v", err)
			}
		})
	})
}
