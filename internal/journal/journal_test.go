package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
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
	}, []Code{{Body: math.MaxUint64}})
}

// testPatch stands for a patch, which this package never looks into.
var testPatch = []byte("patch")

// testBatch has a call for each end.
func testBatch(revision uint64, ends ...End) Batch {
	b := Batch{Revision: revision, Schema: math.MaxUint64, PatchedBy: math.MaxUint64, Time: math.MinInt64}
	for _, end := range ends {
		call := Call{ID: []byte("Add"), Actor: []byte("ann"), Args: cbor.AppendInt(cbor.AppendArray(nil, 1), -5), End: end}
		if end == EndsPatch {
			call.Patch = testPatch
		}
		b.Calls = append(b.Calls, call)
	}
	return b
}

func widestKey() *Key {
	return &Key{
		ID: KeyID{1}, Schema: math.MaxUint64, Method: math.MaxUint32, Args: math.MaxUint64, Actor: math.MaxUint64,
		Revision: math.MaxUint64, Made: math.MinInt64, Expires: math.MinInt64, Results: []byte{5},
	}
}

func testReport() (report Report) {
	first, second := testBatch(0, EndsPatch, EndsTransaction), testBatch(0, EndsPatch)
	first.Number, first.Calls[1].Failed, second.Calls[0].Key = math.MaxUint64-1, true, widestKey()
	report.Add(&first)
	report.Add(&second)
	return report
}

// testRecords has each kind, with its numbers as wide as they come.
func testRecords() []Record {
	link, basis, report := Link{math.MaxUint64, math.MaxUint32}, Basis{math.MaxUint64, math.MaxUint32}, testReport()
	data := make([]byte, 70_000)
	records := []Record{
		{Kind: KindUpdates, Link: link, Report: report, Batch: testBatch(0, EndsPatch, EndsNothing, EndsTransaction, EndsPatch)},
		{Kind: KindOrdered, Basis: basis, Report: report, Batch: testBatch(0, EndsTransaction, EndsTransaction)},
		{Kind: KindUpdates, Spill: math.MaxUint64},
		{Kind: KindSchema, Link: link, Report: report, Schema: testSchema("aa"), Supersedes: []SchemaID{1, 2}},
		{Kind: KindSeal, Link: link, Report: report, Seal: 2},
		{Kind: KindOrigin, Link: link, Part: Part{Count: math.MaxUint64, Data: data}},
		{Kind: KindPart, Part: Part{Count: math.MaxUint64, Describes: math.MaxUint64, Data: data}},
		{Kind: KindSpill, Part: Part{Count: math.MaxUint64, Data: data}},
		{Kind: KindTurn, Turn: Turn{Duration: math.MaxInt64, AskedAt: math.MinInt64, Schema: math.MaxUint64, Expired: math.MaxUint64}},
		{Kind: KindNotice},
		{Kind: KindReceipt, Basis: basis, Report: report},
		{Kind: KindVeto, Veto: Veto{math.MaxUint64, math.MaxInt32}},
		{Kind: KindRetain, Retention: math.MaxInt64, Shorten: true},
		{Kind: KindRequest, Compact: true},
	}
	records[0].Batch.Calls[0].Key, records[1].Batch.Calls[1].Key = widestKey(), widestKey()
	for i := range records {
		r := &records[i]
		r.Identity, r.Writer, r.Seq, r.Hint = math.MaxUint64, math.MaxUint64, math.MaxUint64-1, math.MaxUint64
	}
	return records
}

// testSnapshot has every item set.
func testSnapshot() *Snapshot {
	conditional, reported, unreported := testBatch(0, EndsNothing, EndsPatch), testBatch(2, EndsTransaction, EndsPatch), testBatch(3, EndsTransaction)
	reported.Number, reported.Calls[0].Failed, reported.PatchedBy, reported.Shift = 8, true, 6, 1
	unreported.Number, unreported.Unreported = 9, true
	s := &Snapshot{
		Header: Header{
			Format: Format, Identity: 7, Link: Link{3, 9}, Count: 9, Sealed: 2, Retention: time.Hour, Catalog: Catalog{testSchema("aa")},
			recent: []recentBatch{{1, math.MinInt64, nil}, {2, math.MaxInt64, []uint32{math.MaxUint32}}}, author: 5,
		},
		State: []byte("\xa1\x61N\x00"), Schema: testSchema("forgotten"), Time: 1,
		Backlog:   []*Batch{&conditional, &reported, &unreported},
		Landmarks: []Landmark{{1, 2, -3}}, TakesRevision: true, Actor: "ann", Report: testReport(),
	}
	s.Writers.note(4, lastBatch{seq: 1, mark: 9, held: 12})
	s.Totals.add(&Record{Batch: conditional, Size: 50})
	s.Keys.Add(*widestKey())
	return s
}

func parse(data []byte) (Record, error) { return Parse(segment.Record{Data: data}) }

func TestSnapshotReadsBack(t *testing.T) {
	want := testSnapshot()
	data := want.Append(nil)
	got, err := parseSnapshot(data, Format)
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
		bound := Overhead + len(want.Part.Data) + want.Batch.Size() + want.Report.Size()
		if want.Kind != KindSchema && len(data) > bound {
			t.Errorf("%s takes %d bytes, over its bound of %d", want.Kind, len(data), bound)
		}
	}
}

func TestMalformedRecordsAreCorrupt(t *testing.T) {
	for name, r := range map[string]Record{
		"updates that end without a patch": {Kind: KindUpdates, Batch: testBatch(0, EndsPatch, EndsTransaction)},
		"an ordered call with a patch":     {Kind: KindOrdered, Batch: testBatch(0, EndsPatch)},
		"an ordered transaction of steps":  {Kind: KindOrdered, Batch: testBatch(0, EndsNothing, EndsTransaction)},
		"a part beyond its count":          {Kind: KindSpill, Seq: 2, Part: Part{Count: 2}},
		"an origin that is not last":       {Kind: KindOrigin, Part: Part{Count: 2}},
		"a part that ends an origin":       {Kind: KindPart, Seq: 1, Part: Part{Count: 2}},
		"more codes than updates":          {Kind: KindSchema, Schema: NewSchema(testSchema("aa").State, []Code{{Body: 1}, {Body: 2}})},
	} {
		if _, err := parse(r.Encode()); !errors.Is(err, segment.ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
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
	head := func(format int, kind Kind) []any { return []any{format, kind, 1, 2, 3, 0} }
	key := []any{make([]byte, 16), 1, 1, 1, 0, 0, []byte{}, 1, 0, "further"}
	call := []any{[]byte("Add"), []byte{}, []any{}, testPatch, key, "further"}
	for name, c := range map[string]struct {
		items []any
		want  error
	}{
		"a format":                  {[]any{Format + 1, "anything"}, ErrNewer},
		"a kind":                    {append(head(Format, KindRetain+1), []any{}), ErrNewer},
		"a kind of another format":  {append(head(Format, kindSettings), []any{1, 2, 3}), ErrNewer},
		"an advisory kind":          {append(head(Format, math.MaxUint8), []any{4, "five"}), nil},
		"an item of a body":         {append(head(Format, KindVeto), []any{4, 5, "further"}), nil},
		"an item of a record":       {append(head(Format, KindVeto), []any{4, 5}, "further"), nil},
		"an item of a call and key": {append(head(Format, KindUpdates), []any{0, 0, []any{}, 1, 0, []any{call}}), nil},
	} {
		data, err := fxcbor.Marshal(c.items)
		if err != nil {
			t.Fatal(err)
		}
		data[0]++ // The array counts the checksum.
		data, _ = appendChecksum(data, 0)
		if _, err := parse(data); !errors.Is(err, c.want) || errors.Is(err, segment.ErrCorrupt) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}

	s := testSnapshot()
	state := s.State
	s.State = append(cbor.AppendString(nil, "a further item"), state...)
	data := s.Append(nil)
	data[0]++
	if got, err := parseSnapshot(data, Format); err != nil || !bytes.Equal(got.State, state) {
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
		if got := w.Fate(i, 1, i); got == Absent || got == Forgotten && i >= n-keptWriters {
			t.Errorf("writer %d landed, but its fate is %d", i, got)
		}
		if w.Fate(i, 2, n) != Absent {
			t.Errorf("writer %d sent nothing since, but its fate is not Absent", i)
		}
	}
}

func TestCatalogForgetsOnlySupersededSchemas(t *testing.T) {
	live := testSchema("live")
	c := Catalog{live, testSchema("a")}
	for i := range 3 * keptSchemas {
		c = c.With(testSchema(string(rune('b'+i))), []SchemaID{c[len(c)-1].ID})
	}
	c = c.Trimmed()
	if len(c) != keptSchemas+1 || c[0].ID != live.ID || c[0].Superseded || c[len(c)-1].Superseded {
		t.Errorf("got %+v", c)
	}
}

func TestSchemaIDCoversItsCodes(t *testing.T) {
	s := testSchema("aa")
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(s.State.Append(nil), math.MaxUint64))
	if want := SchemaID(binary.BigEndian.Uint64(sum[:])); s.ID != want || s.Code("Add").Body != math.MaxUint64 || s.Code("Other") != (Code{}) {
		t.Errorf("got %+v, want the id %d", s, want)
	}
}

func TestASchemaKeepsItsMeanings(t *testing.T) {
	plain := testSchema("aa")
	signed := NewSchema(plain.State, []Code{{Body: math.MaxUint64, Args: "0:time.Duration"}})
	in := cbor.NewReader(signed.append(nil))
	read := readSchema(&in)
	if in.End() != nil || read.ID != signed.ID || read.ID == plain.ID || read.Code("Add") != signed.Code("Add") {
		t.Errorf("got %+v: %v", read, in.End())
	}
	if args, results := plain.Agrees(&read, "Add"); args || !results {
		t.Errorf("the arguments agree: %t; the results: %t", args, results)
	}
	if args, _ := read.Agrees(new(NewSchema(plain.State, nil)), "Add"); !args {
		t.Error("a legacy schema disagrees")
	}
}

func TestMeaningsAgreeUnlessTheyConflict(t *testing.T) {
	const ours Meaning = "from=0 to=1 Soft=0 2:time.Duration"
	for other, want := range map[Meaning]bool{
		"src=0 dst=1 2:time.Duration":                       true,
		"from=0 to=1 Soft=0 Hard=1 2:time.Duration":         true,
		"from=0 to=1 Soft=0 2:time.Duration= 3:time.Month=": true,
		"to=0 from=1 Soft=0 2:time.Duration":                false,
		"from=0 to=1 Dry=0 Soft=1 2:time.Duration":          false,
		"from=0 to=1 Soft=0":                                false,
	} {
		if ours.agrees(other) != want || other.agrees(ours) != want {
			t.Errorf("%q: want %t", other, want)
		}
	}
}
