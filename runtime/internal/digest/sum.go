package digest

import (
	"hash/crc32"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A term is one bucket's part of a sum.
type term struct{ id, value uint32 }

// A sum is a value's hash, sorted by bucket. A term that is 0 is left out.
type sum []term

// minus appends a-b to dst.
func minus(dst, a, b sum) sum {
	for len(a) > 0 || len(b) > 0 {
		var t term
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].id < b[0].id:
			t, a = a[0], a[1:]
		case len(a) == 0 || b[0].id < a[0].id:
			t, b = term{b[0].id, -b[0].value}, b[1:]
		default:
			t, a, b = term{a[0].id, a[0].value - b[0].value}, a[1:], b[1:]
		}
		if t.value != 0 {
			dst = append(dst, t)
		}
	}
	return dst
}

// mix is the finalizer of SplitMix64, applied to a seed and a number.
func mix(seed, n uint64) uint64 {
	x := seed + (n+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// A summer hashes encoded values. It keeps a stack of its own, since they can be
// nested to any depth.
type summer struct {
	root  *bucket
	pass  uint64
	stack []frame
	terms sum
}

// A place is where in a value an item lies.
type place struct {
	seed   uint64 // a hash of the keys and indexes on the way there
	bucket *bucket
	levels int // between it and the bucket's struct, or negative once past that
}

// A frame is an array or map whose items are being read.
type frame struct {
	place
	isMap     bool
	next, end uint64
}

// sum appends the hash of one encoded value to dst. Unless exact is set, an empty
// map is the same as a nil one: a map that a struct has gained is the one in
// decoded values, and the other in those that an older mutator's code makes.
func (s *summer) sum(dst sum, encoded []byte, exact bool) sum {
	s.pass++
	s.terms = dst
	in := cbor.NewReader(encoded)
	s.item(&in, place{bucket: s.root}, exact)
	for len(s.stack) > 0 && in.Err() == nil {
		f := &s.stack[len(s.stack)-1]
		at, i := f.place, f.next
		if at.levels--; f.isMap {
			at.seed = mix(at.seed, hashItem(&in))
		} else {
			at.seed = mix(at.seed, i)
		}
		if f.levels == 0 && f.bucket.inner != nil {
			if field := f.bucket.field(int(i)); field != nil {
				at.bucket, at.levels = field, field.levels
			}
		}
		if f.next++; f.next == f.end {
			s.stack = s.stack[:len(s.stack)-1]
		}
		s.add(at.bucket, at.seed)
		s.item(&in, at, exact)
	}
	s.stack = s.stack[:0]
	dst = s.terms[:0]
	for _, t := range s.terms { // an insertion sort, since there are few
		if t.value == 0 {
			continue
		}
		i := len(dst)
		for dst = dst[:i+1]; i > 0 && dst[i-1].id > t.id; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = t
	}
	return dst
}

// item hashes the next item, or begins to if it has parts.
func (s *summer) item(in *cbor.Reader, at place, exact bool) {
	var offset uint64
	major, first := in.Peek()
	for ; major == cbor.Tag; major, first = in.Peek() {
		at.seed = mix(at.seed, in.Head(cbor.Tag))
	}

	var n int
	switch {
	case first == cbor.Null:
		in.Null()
	case major == cbor.Map:
		if n = in.Map(); exact {
			s.add(at.bucket, mix(at.seed, uint64(cbor.Map)<<32))
		}
	case major == cbor.Array:
		n = in.Array()
		s.add(at.bucket, mix(at.seed, uint64(cbor.Array)<<32))
	default:
		s.add(at.bucket, mix(at.seed, hashItem(in)))
	}
	if n > 0 {
		s.stack = append(s.stack, frame{at, major == cbor.Map, offset, offset + uint64(n)})
	}
}

// hashItem reads an item and returns its bytes as a number, or their checksum if
// there are more than eight.
func hashItem(in *cbor.Reader) (n uint64) {
	raw := in.Rest()
	switch major, _ := in.Peek(); major {
	case cbor.Uint, cbor.Negative:
		in.Head(major)
	case cbor.Text, cbor.Bytes:
		in.Bytes()
	default:
		in.Raw()
	}
	if raw = raw[:len(raw)-len(in.Rest())]; len(raw) > 8 {
		return uint64(crc32.Checksum(raw, castagnoli))
	}
	for _, b := range raw {
		n = n<<8 | uint64(b)
	}
	return n
}

func (s *summer) add(b *bucket, hash uint64) {
	if b.pass != s.pass {
		b.pass, b.index = s.pass, len(s.terms)
		s.terms = append(s.terms, term{id: b.id})
	}
	s.terms[b.index].value += uint32(hash >> 32)
}
