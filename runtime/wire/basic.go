package wire

import (
	"reflect"
	"unsafe"
)

// isBasic reports whether a kind is a boolean, a number or a string. Such values
// need no plan, and handling them lets nothing escape to the heap.
func isBasic(kind reflect.Kind) bool { return kind <= reflect.Complex128 || kind == reflect.String }

// encodeBasic encodes the value at p, whose kind must be basic.
func encodeBasic(e *Encoder, kind reflect.Kind, p unsafe.Pointer) {
	switch kind {
	case reflect.Bool:
		EncodeBool(e, (*bool)(p))
	case reflect.Int:
		EncodeInt(e, (*int)(p))
	case reflect.Int8:
		EncodeInt(e, (*int8)(p))
	case reflect.Int16:
		EncodeInt(e, (*int16)(p))
	case reflect.Int32:
		EncodeInt(e, (*int32)(p))
	case reflect.Int64:
		EncodeInt(e, (*int64)(p))
	case reflect.Uint:
		EncodeUint(e, (*uint)(p))
	case reflect.Uint8:
		EncodeUint(e, (*uint8)(p))
	case reflect.Uint16:
		EncodeUint(e, (*uint16)(p))
	case reflect.Uint32:
		EncodeUint(e, (*uint32)(p))
	case reflect.Uint64:
		EncodeUint(e, (*uint64)(p))
	case reflect.Uintptr:
		EncodeUint(e, (*uintptr)(p))
	case reflect.Float32:
		EncodeFloat(e, (*float32)(p))
	case reflect.Float64:
		EncodeFloat(e, (*float64)(p))
	case reflect.Complex64:
		EncodeComplex(e, (*complex64)(p))
	case reflect.Complex128:
		EncodeComplex(e, (*complex128)(p))
	case reflect.String:
		EncodeString(e, (*string)(p))
	}
}

// decodeBasic decodes the value at p, whose kind must be basic.
func decodeBasic(d *Decoder, kind reflect.Kind, p unsafe.Pointer) {
	switch kind {
	case reflect.Bool:
		DecodeBool(d, (*bool)(p))
	case reflect.Int:
		DecodeInt(d, (*int)(p))
	case reflect.Int8:
		DecodeInt(d, (*int8)(p))
	case reflect.Int16:
		DecodeInt(d, (*int16)(p))
	case reflect.Int32:
		DecodeInt(d, (*int32)(p))
	case reflect.Int64:
		DecodeInt(d, (*int64)(p))
	case reflect.Uint:
		DecodeUint(d, (*uint)(p))
	case reflect.Uint8:
		DecodeUint(d, (*uint8)(p))
	case reflect.Uint16:
		DecodeUint(d, (*uint16)(p))
	case reflect.Uint32:
		DecodeUint(d, (*uint32)(p))
	case reflect.Uint64:
		DecodeUint(d, (*uint64)(p))
	case reflect.Uintptr:
		DecodeUint(d, (*uintptr)(p))
	case reflect.Float32:
		DecodeFloat(d, (*float32)(p))
	case reflect.Float64:
		DecodeFloat(d, (*float64)(p))
	case reflect.Complex64:
		DecodeComplex(d, (*complex64)(p))
	case reflect.Complex128:
		DecodeComplex(d, (*complex128)(p))
	case reflect.String:
		DecodeString(d, (*string)(p))
	}
}
