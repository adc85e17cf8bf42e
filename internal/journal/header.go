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
	// Count numbers the counted records, but for vetoes. It is 0 in format 1, and
	// starts at the log's revision.
	Count uint64
	// Sealed, if not 0, is the version that a migration under way leads to.
	Sealed int
	// Retention is how much history every compactor keeps.
	Retention time.Duration

	Catalog Catalog
	Writers Writers
	Totals  Totals
	Keys    Keys

	// recent are the latest counted records, at most MaxAge, for as far back as all
	// are batches of the schema author.
	recent []recentBatch
	author SchemaID
}

type recentBatch struct {
	before uint32   // the chain's checksum before it
	sent   int64    // its writer's clock
	keys   []uint32 // the start of each of its idempotency keys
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

// mark returns a number that rises with every batch, in any format.
func (h *Header) mark() uint64 {
	if h.Format == 1 {
		return h.Revision
	}
	return h.Count
}

// upgrade brings the header to a later format.
func (h *Header) upgrade(format int) { h.Count, h.Format = h.mark(), format }

// Admits reports whether an ordered record would count if it came next, and were no
// copy of one that has. Once false, it stays so.
//
// All that has come since its basis must be by the same code, so that its writer can
// run it. None of that may share an idempotency key with it, since its writer has
// looked for its keys only as far as the basis.
func (h *Header) Admits(r *Record) bool {
	if !h.reaches(r.Basis) || r.Basis.Count < h.Count && r.Batch.Schema != h.author {
		return false
	}
	for i := range r.Batch.Calls {
		key := r.Batch.Calls[i].Key
		if key != nil && slices.ContainsFunc(h.since(r.Basis), func(b recentBatch) bool { return slices.Contains(b.keys, key.ID.start()) }) {
			return false
		}
	}
	return true
}

// reaches reports whether only recent batches lie between basis and the chain's end.
func (h *Header) reaches(basis Basis) bool {
	if basis.Count >= h.Count {
		return basis == h.Basis()
	}
	return h.Count-basis.Count <= uint64(len(h.recent)) && h.since(basis)[0].before == basis.Checksum
}

// since returns the batches after a basis that the header reaches.
func (h *Header) since(basis Basis) []recentBatch {
	return h.recent[len(h.recent)-int(h.Count-basis.Count):]
}

// stampTime returns the time for the stamps of an ordered record that counts. It is
// raised only to the times sent since its basis, or one fast clock would freeze all.
func (h *Header) stampTime(r *Record) int64 {
	stamp := r.Batch.Time
	for _, between := range h.since(r.Basis) {
		stamp = max(stamp, between.sent)
	}
	return stamp
}

// extend adds a record that counts to the chain.
func (h *Header) extend(r *Record) {
	before := h.Checksum
	if r.Kind.Conditional() { // Its own checksum covers the one before it.
		h.Checksum = r.Checksum
	} else {
		h.Checksum = crc32.Update(before, castagnoli, binary.BigEndian.AppendUint32(make([]byte, 0, 4), r.Checksum))
	}
	if h.Format == 1 {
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
	next := recentBatch{before: before, sent: r.Batch.Time}
	for i := range r.Batch.Calls {
		if key := r.Batch.Calls[i].Key; key != nil {
			next.keys = append(next.keys, key.ID.start())
		}
	}
	h.recent = append(h.recent[max(len(h.recent)+1-MaxAge, 0):], next)
}

// AfterOrigin returns the header for an origin that is to follow h in its log, and whose
// state is at a revision.
func (h *Header) AfterOrigin(revision uint64) Header {
	next := h.CloneHeader()
	next.upgrade(Format)
	next.extend(&Record{Kind: KindOrigin})
	next.Revision = revision
	return next
}
