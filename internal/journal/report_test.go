package journal

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
)

func TestConditionalRecordsFormAChain(t *testing.T) {
	for name, spoil := range map[string]func(*Record){
		"another checksum": func(r *Record) { r.Link.Checksum++ },
		"another revision": func(r *Record) { r.Link.Revision++ },
		"another identity": func(r *Record) { r.Identity++ },
	} {
		c := newChain(t)
		if b := c.add(c.updates(1, 0, EndsNothing, EndsPatch), c.sign(2, Record{Kind: KindNotice})); b != nil || c.load().Cursor.Revision != 2 {
			t.Fatalf("two calls led to revision %d", c.Revision)
		}
		r := c.updates(1, 0, EndsPatch)
		spoil(&r)
		if _, err := c.try(r); !errors.Is(err, segment.ErrCorrupt) {
			t.Errorf("%s: a follower got %v", name, err)
		}
		_, err := Load(t.Context(), c.seg)
		if broken, ok := errors.AsType[*BreakError](err); !ok || broken.Before.Savepoint().Revision != 2 {
			t.Errorf("%s: a load got %v", name, err)
		}
	}
}

func TestReportGivesPatchesAndResults(t *testing.T) {
	for name, carrier := range map[string]Record{
		"receipt": {Kind: KindReceipt},
		"ordered": {Kind: KindOrdered, Batch: testBatch(0, EndsTransaction)},
		"updates": {Kind: KindUpdates, Batch: testBatch(0, EndsPatch)},
		"schema":  {Kind: KindSchema, Schema: testSchema("bb")},
		"seal":    {Kind: KindSeal},
	} {
		c := newChain(t)
		r := c.calls(1, 1, 0)
		r.Batch.Calls[0].Key, r.Batch.Calls[1].Key = &Key{ID: KeyID{1}}, &Key{ID: KeyID{2}}
		b := c.add(r)
		if c.Keys.Find(KeyID{2}, Expiry{}) != nil || c.Revision != 0 || c.Head() != 2 {
			t.Fatalf("an unreported record has taken effect: %+v", c.Header)
		}

		found := outcome(b, 0)
		found.PatchedBy, found.Calls[1].Key = 9, &Key{Results: []byte{7}}
		carrier = c.sign(2, carrier)
		carrier.Link.Revision = 1
		carrier.Report.Add(found)
		c.add(carrier)
		if call := b.Calls[1]; b.Unreported || b.End() != 1 || b.PatchedBy != 9 || call.End != EndsPatch || !bytes.Equal(call.Patch, testPatch) {
			t.Errorf("%s: the batch is %+v", name, b)
		}
		c.restart()
		key := c.Keys.Find(KeyID{2}, Expiry{})
		if key == nil || key.Revision != 1 || !bytes.Equal(key.Results, []byte{7}) || c.Keys.Find(KeyID{1}, Expiry{}) != nil {
			t.Errorf("%s: the keys are %+v", name, c.Keys.list)
		}
	}
}

func TestReportCountsOnlyFromTheFirstUnreportedRecord(t *testing.T) {
	c := newChain(t)
	first, second := c.add(c.calls(1, 1, 0)), c.add(c.calls(2, 1, 0))
	both := c.receipt(3, first, 0, 1)
	both.Report.Add(outcome(second, 0))
	c.add(c.receipt(2, second))
	if len(c.Pending) != 2 {
		t.Fatal("a report that leaves a gap has counted")
	}
	c.add(c.receipt(1, first), both)
	if c.load(); c.Revision != 3 || len(c.Pending) != 0 {
		t.Errorf("two overlapping reports led to revision %d", c.Revision)
	}
}

func TestReportOnOtherCallsIsCorrupt(t *testing.T) {
	c := newChain(t)
	short := *c.add(c.calls(1, 1, 0))
	short.Calls = short.Calls[:1]
	if _, err := c.try(c.receipt(1, &short)); !errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestVetoVoidsTheReportsThatMissedIt(t *testing.T) {
	c := newChain(t)
	b := c.add(c.calls(1, 1, 0))
	late := c.receipt(1, b)
	c.add(c.sign(2, Record{Kind: KindVeto, Veto: Veto{Number: b.Number, Index: 1}}), late)
	if !b.Unreported || !b.Calls[1].Vetoed || c.Head() != 1 {
		t.Fatalf("the batch is %+v", b)
	}
	c.add(c.receipt(1, b), c.sign(2, Record{Kind: KindVeto, Veto: Veto{Number: b.Number}}))
	if c.load(); c.Revision != 1 || b.Calls[0].Failed {
		t.Errorf("after a report and a late veto, the batch is %+v", b)
	}
}

// spill cuts the body of a record into several parts.
func spill(r *Record) []Record { return must(r.SpillBody(Overhead + 10)) }

func TestSpilledBodyIsJoined(t *testing.T) {
	c := newChain(t)
	r := c.updates(1, 0, EndsNothing, EndsPatch)
	parts := spill(&r)
	slices.Reverse(parts)
	c.add(parts...)
	c.add(parts[1], c.snapshot()) // A part may land twice, and a compaction may pass.
	if err := c.seg.Truncate(t.Context(), c.Position); err != nil {
		t.Fatal(err)
	}
	c.add(r)
	if got := c.load().Batches; len(got) != 1 || got[0].End() != 2 || !bytes.Equal(got[0].Calls[1].Patch, testPatch) {
		t.Errorf("the batches are %+v", got)
	}

	r = c.updates(1, 0, EndsPatch)
	c.add(spill(&r)[1:]...)
	if _, err := c.try(r); !errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("a conditional record that lacks a part gave %v", err)
	}
}

func TestSpilledReceiptOutlastsCountedRecords(t *testing.T) {
	c := newChain(t)
	b := c.add(c.calls(1, 1, 0))
	r := c.receipt(1, b)
	for _, part := range spill(&r) {
		c.add(part, c.calls(2, 1, 0))
	}
	if c.add(r); b.Unreported || c.load().Batches[0].Unreported {
		t.Error("the receipt has not counted")
	}
}

func TestSpillsThatCannotMatterAreForgotten(t *testing.T) {
	c := newChain(t)
	b := c.add(c.calls(1, 1, 0))
	slow := c.receipt(2, b, 0)
	c.add(spill(&slow)...)
	c.add(c.receipt(1, b), c.calls(1, 1, 0))
	if len(c.spills) != 0 {
		t.Error("the parts of a report on reported calls are kept")
	}
	if c.add(slow); c.load().Cursor.Revision != 2 {
		t.Errorf("the receipt without parts led to revision %d", c.Revision)
	}
}

func TestTurnsAreServedInOrder(t *testing.T) {
	c := newChain(t)
	ask := func(writer uint64, turn Turn) { c.add(c.sign(writer, Record{Kind: KindTurn, Turn: turn})) }
	expect := func(when string, want ...uint64) {
		t.Helper()
		var got []uint64
		for _, turn := range c.Turns {
			got = append(got, turn.Writer)
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %s the turns are %v, want %v", when, got, want)
		}
	}
	for writer := range uint64(6) {
		ask(writer+1, Turn{Duration: 1})
	}
	ask(1, Turn{Duration: 1})
	expect("a second request", 2, 3, 4, 5, 6, 1)
	ask(6, Turn{Expired: c.Turns[0].Position})
	expect("a withdrawal that ends another", 3, 4, 5, 1)
	c.add(c.updates(4, 0, EndsPatch))
	expect("a write in turn", 5, 1)
	c.add(c.updates(9, 0, EndsPatch))
	expect("a write without one")
}
