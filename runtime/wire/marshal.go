package wire

import (
	"bytes"
	"encoding"
	"errors"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"reflect"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// The pairs of methods through which a type with private fields can be stored.
type (
	cborMethods interface {
		MarshalCBOR() ([]byte, error)
		UnmarshalCBOR([]byte) error
	}
	binaryMethods interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	textMethods interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}
)

var (
	errNotEmbedded = errors.New("want embedded CBOR")
	errChanged     = errors.New("its own methods read it back as a different value; store it through a //syncgen:encode and //syncgen:decode pair")
)

// EncodeCBOR encodes a value through its MarshalCBOR method.
func EncodeCBOR[T any](e *Encoder, p *T) { e.marshaler(schema.CBOR, reflect.ValueOf(p)) }

// DecodeCBOR decodes a value through its UnmarshalCBOR method.
func DecodeCBOR[T any](d *Decoder, p *T) { d.marshaler(schema.CBOR, reflect.ValueOf(p)) }

// CloneCBOR copies a value through its CBOR methods.
func CloneCBOR[T any](c *Cloner, p *T) { c.marshaler(schema.CBOR, reflect.ValueOf(p)) }

// EncodeBinary encodes a value through its MarshalBinary method.
func EncodeBinary[T any](e *Encoder, p *T) { e.marshaler(schema.Binary, reflect.ValueOf(p)) }

// DecodeBinary decodes a value through its UnmarshalBinary method.
func DecodeBinary[T any](d *Decoder, p *T) { d.marshaler(schema.Binary, reflect.ValueOf(p)) }

// CloneBinary copies a value through its binary methods.
func CloneBinary[T any](c *Cloner, p *T) { c.marshaler(schema.Binary, reflect.ValueOf(p)) }

// EncodeText encodes a value through its MarshalText method.
func EncodeText[T any](e *Encoder, p *T) { e.marshaler(schema.Text, reflect.ValueOf(p)) }

// DecodeText decodes a value through its UnmarshalText method.
func DecodeText[T any](d *Decoder, p *T) { d.marshaler(schema.Text, reflect.ValueOf(p)) }

// CloneText copies a value through its text methods.
func CloneText[T any](c *Cloner, p *T) { c.marshaler(schema.Text, reflect.ValueOf(p)) }

func (e *Encoder) marshaler(kind schema.Kind, p reflect.Value) {
	data, back, err := roundTrip(kind, p)
	switch {
	case err != nil:
		e.fail(err)
	case e.inKey && !back.Equal(p.Elem()):
		e.fail(errKey)
	case back.IsZero(): // Judged as decoded, so that encoding that gives the same bytes.
		e.null()
	case kind == schema.CBOR: // Wrapped, so that no bytes can upset a reader of the data around them.
		e.buf = cbor.AppendBytes(cbor.AppendHead(e.buf, cbor.Tag, schema.TagEmbedded), data)
	case kind == schema.Binary:
		e.buf = cbor.AppendBytes(e.buf, data)
	default:
		e.buf = cbor.AppendString(e.buf, string(data))
	}
}

func (d *Decoder) marshaler(kind schema.Kind, p reflect.Value) {
	if d.r.Null() {
		return
	}
	if kind == schema.CBOR && d.r.Head(cbor.Tag) != schema.TagEmbedded {
		d.r.Fail(errNotEmbedded)
	}
	if data := d.r.Bytes(); d.ok() {
		if err := unmarshal(kind, p, data); err != nil {
			d.r.Fail(err)
		}
	}
}

func (c *Cloner) marshaler(kind schema.Kind, p reflect.Value) {
	if f, ok := p.Interface().(*big.Float); ok { // Copying needs no text, and so cannot fail.
		*f = *new(big.Float).Copy(f).SetMode(f.Mode())
		return
	}
	switch _, back, err := roundTrip(kind, p); {
	case errors.Is(err, errChanged): // It cannot be stored, but a read may take or return it.
		registry.copyPlan(p.Type().Elem()).cloneChecked(c, p.Elem())
	case err != nil:
		c.fail(err)
		p.Elem().SetZero()
	default:
		p.Elem().Set(back)
	}
}

// roundTrip marshals *p and unmarshals the result, so that nothing is stored
// that cannot be read back. A zero value's methods, often unready, are not called.
func roundTrip(kind schema.Kind, p reflect.Value) (data []byte, back reflect.Value, err error) {
	if p.Elem().IsZero() {
		return nil, p.Elem(), nil
	}
	if data, err = marshal(kind, p); err != nil {
		return nil, reflect.Value{}, err
	}
	fresh := reflect.New(p.Type().Elem())
	if err = unmarshal(kind, fresh, data); err == nil {
		err = checkSame(kind, p, fresh, data)
	}
	return data, fresh.Elem(), err
}

// checkSame fails unless *back, which was read from data, is the same as *p. A type's
// own Equal or Cmp method decides that, and otherwise all that its memory holds.
func checkSame(kind schema.Kind, p, back reflect.Value, data []byte) (err error) {
	switch p.Interface().(type) {
	case *big.Int, *big.Rat, *big.Float, *netip.Addr, *netip.AddrPort, *netip.Prefix, *url.URL, *rand.ChaCha8:
		return nil // These are exact, though their memory may differ.
	}
	defer explain("storing", p.Type().Elem(), &err)
	same := func(a, b reflect.Value) bool { return (&likeness{bySense: true}).same(a.Elem(), b.Elem()) }
	if same(p, back) {
		return nil
	}
	// Memory is no guide to a type that reads the same bytes differently each time, as
	// by drawing a seed. And marshalling may have filled a cache in *p.
	again := reflect.New(p.Type().Elem())
	if unmarshal(kind, again, data) == nil && !same(back, again) {
		return nil
	}
	if _, err := marshal(kind, again); err == nil && same(p, again) {
		return nil
	}
	return errChanged
}

func marshal(kind schema.Kind, p reflect.Value) (data []byte, err error) {
	defer explain("marshalling", p.Type().Elem(), &err)
	switch kind {
	case schema.CBOR:
		return p.Interface().(cborMethods).MarshalCBOR()
	case schema.Binary:
		if u, ok := p.Interface().(*url.URL); ok {
			return (*exactURL)(u).MarshalBinary()
		}
		return p.Interface().(binaryMethods).MarshalBinary()
	}
	if f, ok := p.Interface().(*big.Float); ok {
		return marshalFloat(f)
	}
	return p.Interface().(textMethods).MarshalText()
}

func unmarshal(kind schema.Kind, p reflect.Value, data []byte) (err error) {
	defer explain("unmarshalling", p.Type().Elem(), &err)
	data = bytes.Clone(data) // The method may keep it.
	switch kind {
	case schema.CBOR:
		return p.Interface().(cborMethods).UnmarshalCBOR(data)
	case schema.Binary:
		if u, ok := p.Interface().(*url.URL); ok {
			return (*exactURL)(u).UnmarshalBinary(data)
		}
		return p.Interface().(binaryMethods).UnmarshalBinary(data)
	}
	if f, ok := p.Interface().(*big.Float); ok {
		return unmarshalFloat(f, data)
	}
	return p.Interface().(textMethods).UnmarshalText(data)
}
