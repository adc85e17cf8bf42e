package journal

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"time"
)

// MaxAge is how many counted records may lie between an ordered record's basis
// and its place.
const MaxAge = 256

// A Header is all that the counted records so far add up to, but for the state's value.
type Header struct {
	Format   int
	Identity uint64
	// Link is what the next conditional record must carry. Its revision leaves out
	// the ordered records that are unreported.
	Link
	// Sealed, if not 0, is the version that a migration under way leads to.
	Sealed  int
	Catalog Catalog
	Writers Writers
	Totals  Totals

	// The rest needs format 2.

	// Count numbers the counted records, but for vetoes. It starts at the log's revision.
	Count uint64
	// Retention is how much history every compactor keeps.
	Retention time.Duration
	Keys      Keys

	// recent are the latest counted records, at most MaxAge, for as far back as all
	// are batches of the schema author.
	recent []recentBatch
	author SchemaID
}

type recentBatch struct {
	before uint32 // the chain's checksum before it
	sent   int64  // its writer's clock
}

// CloneHeader returns a copy that later records do not affect.
func (h *Header) CloneHeader() Header {
	c := *h
	c.Writers.last = maps.Clone(h.Writers.last)
	c.Totals, c.Keys, c.recent = h.Totals.clone(), h.Keys.clone(), slices.Clone(h.recent)
	return c
}

// Basis returns the basis of a record that is made now.
func (h *Header) Basis() Basis { return Basis{Count: h.Count, Checksum: h.Checksum} }

// Mark returns a number that rises with every batch, in either format.
func (h *Header) Mark() uint64 {
	if h.Format < 2 {
		return h.Revision
	}
	return h.Count
}

// Admits reports whether an ordered record with that basis and schema would count
// if it came next, and were no copy of one that has. Once false, it stays so.
func (h *Header) Admits(basis Basis, schema SchemaID) bool {
	return h.reaches(basis) && (basis.Count == h.Count || schema == h.author)
}

// reaches reports whether only recent batches lie between basis and the chain's end.
func (h *Header) reaches(basis Basis) bool {
	if basis.Count >= h.Count {
		return basis == h.Basis()
	}
	age := h.Count - basis.Count
	return age <= uint64(len(h.recent)) && h.recent[len(h.recent)-int(age)].before == basis.Checksum
}

// stampTime returns the time for the stamps of an ordered record that counts. It is
// raised only to the times sent since its basis, or one fast clock would freeze all.
func (h *Header) stampTime(r *Record) int64 {
	stamp := r.Batch.Time
	for _, between := range h.recent[len(h.recent)-int(h.Count-r.Basis.Count):] {
		stamp = max(stamp, between.sent)
	}
	return stamp
}

// extend adds a record that counts to the chain.
func (h *Header) extend(r *Record) {
	before := h.Checksum
	if h.Checksum = r.Checksum; !r.Kind.Conditional() { // which does not hold the one before it
		h.Checksum = crc32.Update(before, castagnoli, binary.BigEndian.AppendUint32(make([]byte, 0, 4), r.Checksum))
	}
	if h.Format < 2 {
		return
	}
	if r.Kind != KindVeto { // Unreported records must have consecutive numbers.
		h.Count++
	}
	if r.Kind != KindUpdates && r.Kind != KindOrdered {
		h.recent = nil
		return
	}
	if r.Batch.Schema != h.author {
		h.recent, h.author = nil, r.Batch.Schema
	}
	h.recent = append(h.recent[max(len(h.recent)+1-MaxAge, 0):], recentBatch{before, r.Batch.Time})
}

// AfterOrigin returns the header for an origin that is to follow h in its log. If
// attempt is not 0, the origin is a rewrite: it takes a revision, and
// [Writers.Outcome] knows it as that writer's batch 0.
func (h *Header) AfterOrigin(attempt uint64) Header {
	next := h.CloneHeader()
	next.extend(&Record{Kind: KindOrigin})
	if next.Sealed = 0; attempt != 0 {
		next.Revision++
		next.Writers.note(attempt, lastBatch{mark: next.Mark()})
	}
	return next
}
