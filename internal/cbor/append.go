// Package cbor reads and writes the subset of CBOR (RFC 8949) that syncgen
// stores: definite lengths, shortest heads, and floats at their own width.
package cbor

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// Major is an item's major type, in the top three bits of its first byte.
type Major byte

// The major types.
const (
	Uint Major = iota << 5
	Negative
	Bytes
	Text
	Array
	Map
	Tag
	Simple
)

// The first bytes of the items of type [Simple].
const (
	False   = 0xf4
	True    = 0xf5
	Null    = 0xf6
	Float32 = 0xfa
	Float64 = 0xfb
)

// AppendHead appends an item's type and its value, length or tag number.
func AppendHead(b []byte, m Major, n uint64) []byte {
	switch {
	case n < 24:
		return append(b, byte(m)|byte(n))
	case n <= math.MaxUint8:
		return append(b, byte(m)|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, byte(m)|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, byte(m)|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(b, byte(m)|27), n)
}

// AppendUint appends an unsigned integer.
func AppendUint(b []byte, n uint64) []byte { return AppendHead(b, Uint, n) }

// AppendInt appends a signed integer.
func AppendInt(b []byte, n int64) []byte {
	if n < 0 {
		return AppendHead(b, Negative, uint64(^n))
	}
	return AppendHead(b, Uint, uint64(n))
}

// AppendBool appends a boolean.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, True)
	}
	return append(b, False)
}

// AppendFloat32 appends f bit for bit.
func AppendFloat32(b []byte, f float32) []byte {
	return binary.BigEndian.AppendUint32(append(b, Float32), math.Float32bits(f))
}

// AppendFloat64 appends f bit for bit.
func AppendFloat64(b []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(b, Float64), math.Float64bits(f))
}

// AppendBytes appends a byte string.
func AppendBytes(b, v []byte) []byte {
	return append(AppendHead(b, Bytes, uint64(len(v))), v...)
}

// AppendString appends s as text or, if it is not UTF-8, as a byte string.
func AppendString(b []byte, s string) []byte {
	m := Text
	if !utf8.ValidString(s) {
		m = Bytes
	}
	return append(AppendHead(b, m, uint64(len(s))), s...)
}

// AppendArray appends the head of an array; its n items must follow.
func AppendArray(b []byte, n int) []byte { return AppendHead(b, Array, uint64(n)) }

// AppendMap appends the head of a map; its n keys and values must follow.
func AppendMap(b []byte, n int) []byte { return AppendHead(b, Map, uint64(n)) }
