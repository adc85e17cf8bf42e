package wire

import (
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
)

type (
	signed interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64
	}
	unsigned interface {
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
	}
)

// EncodeBool encodes a boolean.
func EncodeBool[T ~bool](e *Encoder, p *T) { e.buf = cbor.AppendBool(e.buf, bool(*p)) }

// DecodeBool decodes a boolean.
func DecodeBool[T ~bool](d *Decoder, p *T) { *p = T(d.r.Bool()) }

// EncodeInt encodes a signed integer.
func EncodeInt[T signed](e *Encoder, p *T) { e.buf = cbor.AppendInt(e.buf, int64(*p)) }

// DecodeInt decodes an integer that fits T.
func DecodeInt[T signed](d *Decoder, p *T) {
	n := d.r.Int()
	if *p = T(n); int64(*p) != n {
		d.r.Fail(cbor.ErrRange)
	}
}

// EncodeUint encodes an unsigned integer.
func EncodeUint[T unsigned](e *Encoder, p *T) { e.buf = cbor.AppendUint(e.buf, uint64(*p)) }

// DecodeUint decodes an integer that fits T.
func DecodeUint[T unsigned](d *Decoder, p *T) {
	if major, _ := d.r.Peek(); major == cbor.Negative {
		d.r.Fail(cbor.ErrRange)
	}
	n := d.r.Uint()
	if *p = T(n); uint64(*p) != n {
		d.r.Fail(cbor.ErrRange)
	}
}

// EncodeFloat encodes a float bit for bit.
func EncodeFloat[T ~float32 | ~float64](e *Encoder, p *T) {
	if unsafe.Sizeof(*p) == 4 {
		e.buf = cbor.AppendFloat32(e.buf, float32(*p))
	} else {
		e.buf = cbor.AppendFloat64(e.buf, float64(*p))
	}
}

// DecodeFloat decodes a float that T holds exactly.
func DecodeFloat[T ~float32 | ~float64](d *Decoder, p *T) {
	if unsafe.Sizeof(*p) == 4 {
		*p = T(d.r.Float32())
	} else {
		*p = T(d.r.Float64())
	}
}

// EncodeComplex encodes a complex number bit for bit.
func EncodeComplex[T ~complex64 | ~complex128](e *Encoder, p *T) {
	e.buf = cbor.AppendArray(e.buf, 2)
	if unsafe.Sizeof(*p) == 8 {
		c := complex64(*p)
		e.buf = cbor.AppendFloat32(cbor.AppendFloat32(e.buf, real(c)), imag(c))
	} else {
		c := complex128(*p)
		e.buf = cbor.AppendFloat64(cbor.AppendFloat64(e.buf, real(c)), imag(c))
	}
}

// DecodeComplex decodes a complex number that T holds exactly.
func DecodeComplex[T ~complex64 | ~complex128](d *Decoder, p *T) {
	d.r.Tuple(2)
	if unsafe.Sizeof(*p) == 8 {
		*p = T(complex(d.r.Float32(), d.r.Float32()))
	} else {
		*p = T(complex(d.r.Float64(), d.r.Float64()))
	}
}

// EncodeString encodes a string, which need not be UTF-8.
func EncodeString[T ~string](e *Encoder, p *T) {
	if e.fits(len(*p)) {
		e.buf = cbor.AppendString(e.buf, string(*p))
	}
}

// DecodeString decodes a string.
func DecodeString[T ~string](d *Decoder, p *T) { *p = T(d.r.Bytes()) }
