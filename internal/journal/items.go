package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
)

func appendUints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = cbor.AppendUint(b, v)
	}
	return b
}

func appendList[N ~int | ~uint32 | ~uint64](b []byte, numbers []N) []byte {
	b = cbor.AppendArray(b, len(numbers))
	for _, n := range numbers {
		b = cbor.AppendUint(b, uint64(n))
	}
	return b
}

func nextIs(in *cbor.Reader, want cbor.Major) bool {
	major, _ := in.Peek()
	return major == want
}

func readUpTo(in *cbor.Reader, limit uint64) uint64 {
	n := in.Uint()
	if n > limit {
		in.Fail(cbor.ErrRange)
		return 0
	}
	return n
}

func readIndex(in *cbor.Reader) int       { return int(readUpTo(in, math.MaxInt32)) }
func readChecksum(in *cbor.Reader) uint32 { return uint32(readUpTo(in, math.MaxUint32)) }

func readDuration(in *cbor.Reader) time.Duration { return time.Duration(readUpTo(in, math.MaxInt64)) }

func readLink(in *cbor.Reader) Link { return Link{Revision: in.Uint(), Checksum: readChecksum(in)} }

func readIndexes(in *cbor.Reader) []int { return readList(in, func() int { return readIndex(in) }) }

func readBasis(in *cbor.Reader) Basis { return Basis{Count: in.Uint(), Checksum: readChecksum(in)} }

func readUints[N ~uint64](in *cbor.Reader) []N { return readList(in, func() N { return N(in.Uint()) }) }

// readList reads an array. A long one grows with the items that are really there, not
// with the length that the head claims.
func readList[T any](in *cbor.Reader, item func() T) []T {
	const trusted = 64
	n := in.Array()
	list := slices.Grow([]T(nil), min(n, trusted))
	for ; n > 0 && in.Err() == nil; n-- {
		list = append(list, item())
	}
	return list
}

// skipExtensions passes over the items that a later release has added.
func skipExtensions(in *cbor.Reader, n int) {
	if n < 0 {
		in.Fail(errors.New("too few items"))
	}
	for range n {
		in.Raw()
	}
}

const (
	checksumHead = byte(cbor.Uint) | 26 // always four bytes wide
	checksumSize = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendChecksum appends the checksum of b[start:].
func appendChecksum(b []byte, start int) ([]byte, uint32) {
	sum := crc32.Checksum(b[start:], castagnoli)
	return binary.BigEndian.AppendUint32(append(b, checksumHead), sum), sum
}

// cutChecksum verifies and removes the checksum that ends data.
func cutChecksum(data []byte) (body []byte, sum uint32, err error) {
	if end := len(data) - checksumSize; end >= 0 && data[end] == checksumHead {
		body, sum = data[:end], binary.BigEndian.Uint32(data[end+1:])
		if sum == crc32.Checksum(body, castagnoli) {
			return body, sum, nil
		}
	}
	return nil, 0, corrupt(errors.New("wrong checksum"))
}
