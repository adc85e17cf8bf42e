package journal

import (
	"errors"
	"math"

	"github.com/syncgen/syncgen/internal/cbor"
)

func appendUints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = cbor.AppendUint(b, v)
	}
	return b
}

func readUpTo(in *cbor.Reader, limit uint64) uint64 {
	n := in.Uint()
	if n > limit {
		in.Fail(cbor.ErrRange)
		return 0
	}
	return n
}

func readLink(in *cbor.Reader) Link {
	return Link{Revision: in.Uint(), Checksum: uint32(readUpTo(in, math.MaxUint32))}
}

// readList reads an array. It grows with the items that are really there, not
// with the length that the head claims.
func readList[T any](in *cbor.Reader, item func() T) []T {
	var list []T
	for n := in.Array(); n > 0 && in.Err() == nil; n-- {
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
