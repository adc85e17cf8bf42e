package render

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"net"
	"net/url"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A spelling turns a type's values into the text that people know, and back. Its
// functions take a pointer to the value.
type spelling struct {
	t      reflect.Type
	codec  wire.Dynamic
	format func(p any) (string, error)
	parse  func(p any, text string) error
	// isJSON says that the text is itself JSON.
	isJSON bool
	// onlyNames says that the type is a number with names for some values. JSON has
	// the number, as encoding/json would.
	onlyNames bool
}

type textMethods interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// spellingOf returns nil if the stored form is the best that there is.
func spellingOf(t reflect.Type, codec wire.Dynamic) *spelling {
	s, kind := &spelling{t: t, codec: codec}, codec.Shape().Kind
	switch reflect.New(t).Interface().(type) {
	case *time.Duration:
		spellWith(s, time.Duration.String, time.ParseDuration)
	case *net.HardwareAddr:
		spellWith(s, net.HardwareAddr.String, net.ParseMAC)
	case *url.URL:
		s.format = func(p any) (string, error) { return p.(*url.URL).String(), nil }
		s.parse = func(p any, text string) error { return p.(*url.URL).UnmarshalBinary([]byte(text)) }
	case *json.RawMessage:
		s.isJSON = true
		spellWith(s, func(m json.RawMessage) string { return string(m) }, func(text string) (json.RawMessage, error) { return []byte(text), nil })
	case textMethods:
		if kind == schema.String || kind == schema.Text || kind == schema.Time {
			return nil
		}
		s.format = func(p any) (string, error) {
			text, err := p.(textMethods).MarshalText()
			return string(text), err
		}
		s.parse = func(p any, text string) error { return p.(textMethods).UnmarshalText([]byte(text)) }
	case fmt.Stringer:
		if kind != schema.Int && kind != schema.Uint {
			return nil
		}
		s.onlyNames, s.format, s.parse = true, constantName, findConstant
	default:
		return nil
	}
	return s
}

func spellWith[T any](s *spelling, format func(T) string, parse func(string) (T, error)) {
	s.format = func(p any) (string, error) { return format(*p.(*T)), nil }
	s.parse = func(p any, text string) (err error) {
		*p.(*T), err = parse(text)
		return err
	}
}

// A name is looked for among this many values from 0 up, and then from -1 down.
const namedValues = 1024

var errNoName = errors.New("no constant has that name among those near zero; write the number")

func constantName(p any) (name string, err error) {
	defer survive(&err)
	if name = p.(fmt.Stringer).String(); !token.IsIdentifier(name) {
		return "", errNoName
	}
	return name, nil
}

// findConstant looks for the value of an enumeration that has a name.
func findConstant(p any, name string) error {
	v := reflect.ValueOf(p).Elem()
	for n := range 2 * namedValues {
		if n >= namedValues {
			n = namedValues - 1 - n
		}
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
		if got, err := constantName(p); err == nil && got == name {
			return nil
		}
	}
	return errNoName
}

// text returns the text of a stored value, if that text leads back to the same value.
func (s *spelling) text(data []byte) (text string, ok bool) {
	var err error
	defer survive(&err)
	v, err := s.codec.Decode(data)
	if err != nil {
		return "", false
	}
	if text, err = s.format(v.Addr().Interface()); err != nil {
		return "", false
	}
	back, err := s.stored(text)
	return text, err == nil && bytes.Equal(back, data)
}

// stored returns the value that a text stands for.
func (s *spelling) stored(text string) (data []byte, err error) {
	defer survive(&err)
	p := reflect.New(s.t)
	if err := s.parse(p.Interface(), text); err != nil {
		return nil, err
	}
	return s.codec.Encode(p.Elem())
}

// survive, when deferred, turns a panic in one of the program's methods into *err.
func survive(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v", v)
	}
}
