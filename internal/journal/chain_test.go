package journal

import (
	"slices"
	"testing"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A chain is a log, and a cursor that has read it all.
type chain struct {
	Cursor
	t   *testing.T
	seg segment.Segment
	seq uint64
	now int64 // the time of its snapshots
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSegment(t *testing.T) segment.Segment { return must(memory.New().Open(t.Context(), "chain")) }

func newChain(t *testing.T) *chain {
	seg, schema := newSegment(t), testSchema("aa")
	s := Snapshot{Header: Header{Format: Format, Identity: 7, Catalog: Catalog{schema}}, Schema: schema}
	return &chain{Cursor: must(Create(t.Context(), seg, s.Identity, s.Append(nil), nil)).Cursor, t: t, seg: seg}
}

// sign makes r a writer's next record, made from the log as it is now.
func (c *chain) sign(writer uint64, r Record) Record {
	c.Address(&r)
	c.seq++
	r.Writer, r.Seq, r.Link, r.Basis = writer, c.seq, c.Link, c.Basis()
	return r
}

// calls returns an ordered record of two calls.
func (c *chain) calls(writer uint64, schema SchemaID, sent int64) Record {
	b := testBatch(0, EndsTransaction, EndsTransaction)
	b.Schema, b.Time = schema, sent
	return c.sign(writer, Record{Kind: KindOrdered, Batch: b})
}

// updates returns a conditional record with a call for each end.
func (c *chain) updates(writer uint64, sent int64, ends ...End) Record {
	b := testBatch(0, ends...)
	b.Schema, b.Time = 1, sent
	return c.sign(writer, Record{Kind: KindUpdates, Batch: b})
}

// outcome returns a copy of a batch whose calls have succeeded, but for some.
func outcome(b *Batch, failed ...int) *Batch {
	found := *b
	found.Calls = slices.Clone(b.Calls)
	for i := range found.Calls {
		call := &found.Calls[i]
		call.Patch, call.Failed = testPatch, call.Failed || slices.Contains(failed, i)
	}
	return &found
}

func (c *chain) receipt(writer uint64, b *Batch, failed ...int) Record {
	r := c.sign(writer, Record{Kind: KindReceipt})
	r.Report.Add(outcome(b, failed...))
	return r
}

// try appends a record, and reads it as it is stored.
func (c *chain) try(r Record) (Event, error) { return c.tryStored(r.Encode()) }

func (c *chain) tryStored(data []byte) (Event, error) {
	return c.Advance(must(c.seg.Append(c.t.Context(), segment.Any, data)), new(must(parse(data))))
}

// add appends records, and returns the batch of the last if that has counted.
func (c *chain) add(records ...Record) (b *Batch) {
	c.t.Helper()
	for _, r := range records {
		e, err := c.try(r)
		if err != nil {
			c.t.Fatal(err)
		}
		b = e.Batch
	}
	return b
}

// snapshot returns the one part of a snapshot of the log as it is now.
func (c *chain) snapshot() Record {
	s := Snapshot{Header: c.CloneHeader(), Schema: c.Catalog[0], Time: c.now, Landmarks: c.Keep(c.now, 0)}
	return must(Split(s.Append(nil), c.sign(NewID(), Record{}), c.Position, 1<<20))[0]
}

// origin returns the records of an origin that reports on all the pending calls.
func (c *chain) origin(takesRevision bool) []Record {
	s := Snapshot{Schema: c.Catalog[0], Time: c.now, Landmarks: c.Keep(c.now, 0), TakesRevision: takesRevision}
	for _, b := range c.Pending {
		s.Report.Add(outcome(b))
	}
	s.Header = c.AfterOrigin(c.Head())
	if takesRevision {
		s.Revision++
	}
	records := must(Split(s.Append(nil), c.sign(NewID(), Record{}), 0, Overhead+50))
	records[len(records)-1].Link.Revision = c.Head()
	return records
}

// restart reports all calls, and goes on as a reader that starts from a snapshot.
func (c *chain) restart() {
	for len(c.Pending) > 0 {
		c.add(c.receipt(99, c.Pending[0]))
	}
	c.add(c.snapshot())
	c.Cursor = c.load().Cursor
}

// load reads the log afresh, and checks that this agrees with the cursor.
func (c *chain) load() *Image {
	c.t.Helper()
	img, err := Load(c.t.Context(), c.seg)
	if err != nil {
		c.t.Fatal(err)
	}
	if got := &img.Cursor; got.Link != c.Link || got.Count != c.Count || got.Head() != c.Head() || got.Retention != c.Retention {
		c.t.Fatalf("a load came to %+v, and a follower to %+v", got.Header, c.Header)
	}
	return img
}
