package digest

import (
	"encoding/binary"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// A mode says how a digest covers one of the state's fields.
type mode uint8

const (
	whole   mode = iota // all of it
	written             // the places that the calls' footprints name
	skipped             // not at all, although the calls may have written it
)

func all(modes []mode, want mode) bool {
	return !slices.ContainsFunc(modes, func(m mode) bool { return m != want })
}

func fill(modes []mode, m mode) {
	for i := range modes {
		modes[i] = m
	}
}

// A digest is two bits for the mode of each field, in the order of their encoding,
// and then the terms of the change.

const termSize = 8

func modeBytes(fields int) int { return max((fields+3)/4, 1) }

func appendDigest(b []byte, modes []mode, change sum) []byte {
	start := len(b)
	b = append(b, make([]byte, modeBytes(len(modes)))...)
	for i, m := range modes {
		b[start+i/4] |= byte(m) << (i % 4 * 2)
	}
	for _, t := range change {
		b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, t.id), t.value)
	}
	return b
}

func modeAt(digest []byte, field int) mode { return min(mode(digest[field/4]>>(field%4*2)&3), skipped) }

func readChange(dst sum, digest []byte, fields int) sum {
	for rest := digest[modeBytes(fields):]; len(rest) >= termSize; rest = rest[termSize:] {
		dst = append(dst, term{binary.BigEndian.Uint32(rest), binary.BigEndian.Uint32(rest[4:])})
	}
	return dst
}

// A Peer tells how to read the digests of binaries with some schema.
type Peer struct {
	fields int
	// theirs gives, for each of our fields, its index among theirs, or -1.
	theirs []int
	// buckets are those that can be compared, with their paths, and with the
	// index of our field that each lies in.
	buckets map[uint32]string
	fieldOf map[uint32]int
}

func newPeer(root *bucket, theirs *schema.Type) *Peer {
	p := &Peer{fields: len(theirs.Fields), buckets: map[uint32]string{}, fieldOf: map[uint32]int{}}
	order := encodedOrder(theirs)
	for i, f := range encodedOrder(root.inner) {
		j := slices.IndexFunc(order, func(other schema.Field) bool { return other.Name == f.Name })
		if p.theirs = append(p.theirs, j); j < 0 {
			continue
		}
		paths := map[uint32]string{}
		shared(paths, root.field(i), f.Type, order[j].Type)
		for id, path := range paths {
			p.buckets[id], p.fieldOf[id] = path, i
		}
	}
	return p
}

// modes fills in how one of the peer's digests covers each of our fields. It reports
// false if the digest is none of the peer's.
func (p *Peer) modes(modes []mode, digest []byte) bool {
	if len(digest) < modeBytes(p.fields) {
		return false
	}
	for i, j := range p.theirs {
		if modes[i] = skipped; j >= 0 {
			modes[i] = modeAt(digest, j)
		}
	}
	return true
}

// A Finding is the result of a check.
type Finding struct {
	// Path leads to a field that the calls changed in another way than the digest
	// says. It is empty if none was found.
	Path string
	// Complete says that all that the calls wrote, and that both binaries know, was compared.
	Complete bool
}

// differs returns the path of a bucket that is in the difference of two changes,
// and that lies in a field for which compared is true.
func (p *Peer) differs(difference sum, compared func(field int) bool) string {
	for _, t := range difference {
		if path, ok := p.buckets[t.id]; ok && compared(p.fieldOf[t.id]) {
			return path
		}
	}
	return ""
}
