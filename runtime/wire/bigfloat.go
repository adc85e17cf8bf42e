package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
)

// A big.Float's text methods lose its precision: whatever MarshalText writes,
// UnmarshalText rounds to 64 bits. A value that this would change is written in
// another form that UnmarshalText reads, with one binary digit for each bit of
// precision, as in 0b1100p-3 for 1.5 at four bits.
const textPrecision = 64

var (
	errRounding = errors.New("its text cannot hold a rounding mode; call SetMode(big.ToNearestEven) on a value that is kept")
	errInfinity = errors.New("its text cannot hold the precision of an infinity; call SetPrec(0) on it")
)

func marshalFloat(f *big.Float) ([]byte, error) {
	switch prec := f.Prec(); {
	case f.Mode() != big.ToNearestEven:
		return nil, errRounding
	case f.IsInf() && prec != 0:
		return nil, errInfinity
	case prec == 0 && !f.IsInf(): // A zero that has yet to take a precision.
		return append(sign(f), "0p+0"...), nil
	case prec == 0 || prec == textPrecision:
		// Even at this precision, the shortest decimal of a power of two may be off.
		var back big.Float
		if text, err := f.MarshalText(); err == nil && back.UnmarshalText(text) == nil && back.Cmp(f) == 0 {
			return text, nil
		}
	}
	mantissa, bits := new(big.Float), int(f.Prec())
	exponent := f.MantExp(mantissa)
	whole, _ := mantissa.SetMantExp(mantissa, bits).Abs(mantissa).Int(nil)
	text := append(sign(f), "0b"...)
	if whole.Sign() == 0 {
		text = append(text, bytes.Repeat([]byte{'0'}, bits-1)...)
	}
	return fmt.Appendf(whole.Append(text, 2), "p%+d", int64(exponent)-int64(bits)), nil
}

func sign(f *big.Float) []byte {
	if f.Signbit() {
		return []byte{'-'}
	}
	return nil
}

func unmarshalFloat(f *big.Float, text []byte) error {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("p"))
	if bits, ok := bytes.CutPrefix(digits, []byte("0b")); ok {
		f.SetPrec(uint(len(bits)))
	}
	if err := f.UnmarshalText(text); err != nil {
		return err
	}
	if bytes.HasSuffix(text, []byte("0p+0")) && len(digits) == 1 {
		f.SetPrec(0)
	}
	f.SetMode(big.ToNearestEven) // This resets Acc, which says only how the text was rounded.
	return nil
}
