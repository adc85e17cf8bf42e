package wire

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unique"

	"github.com/syncgen/syncgen/internal/messages"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

// builtIn holds the conversions that need no directive.
var builtIn = map[reflect.Type]*conversion{
	reflect.TypeFor[*time.Location]():        newConversion(locationName, loadLocation),
	reflect.TypeFor[bytes.Buffer]():          exact(newConversion(bufferBytes, newBuffer)),
	reflect.TypeFor[strings.Builder]():       exact(newConversion(builderString, newBuilder)),
	reflect.TypeFor[unique.Handle[string]](): handleConversion[string](),
}

func exact(c *conversion) *conversion {
	c.exact = true
	return c
}

// conversion returns how a t is stored through another type, or nil.
func (b *planner) conversion(t reflect.Type, path string) *conversion {
	if c := b.conversions[t]; c != nil {
		return c
	}
	if t.Kind() != reflect.Pointer || !isMessage(t.Elem()) || b.marshalKind(t.Elem()) != 0 {
		return builtIn[t]
	}
	shape := &schema.Type{Kind: schema.Binary, Name: b.name(t.Elem())}
	if messages.Describe != nil {
		shape.Proto = messages.Describe(reflect.Zero(t).Interface())
	} else {
		b.refuse(path, `it is a protobuf message; add import _ "github.com/syncgen/syncgen/runtime/protobuf"`)
	}
	return &conversion{
		stored: reflect.TypeFor[[]byte](),
		shape:  shape,
		open:   sync.OnceValue(func() *plan { return openMessage(t) }),
		encode: func(dst, src reflect.Value) error {
			data, err := messages.Marshal(src.Interface())
			dst.SetBytes(append([]byte{}, data...)) // An empty message is not nil.
			return err
		},
		decode: func(dst, src reflect.Value) error {
			dst.Set(reflect.New(t.Elem()))
			return messages.Unmarshal(src.Bytes(), dst.Interface())
		},
	}
}

func bufferBytes(b bytes.Buffer) ([]byte, error) {
	if b.Len() == 0 {
		return nil, nil
	}
	return b.Bytes(), nil
}

func newBuffer(data []byte) (bytes.Buffer, error) { return *bytes.NewBuffer(data), nil }

func builderString(b strings.Builder) (string, error) { return b.String(), nil }

// newBuilder returns a Builder that can still be moved. One that has been written
// to keeps its own address in its first field, and panics anywhere else.
func newBuilder(s string) (b strings.Builder, _ error) {
	b.WriteString(s)
	fieldOf(reflect.ValueOf(&b).Elem(), 0).SetZero()
	return b, nil
}

func handleConversion[T comparable]() *conversion {
	return exact(newConversion(
		func(h unique.Handle[T]) (value *T, _ error) {
			if h != (unique.Handle[T]{}) {
				value = new(h.Value())
			}
			return value, nil
		},
		func(value *T) (h unique.Handle[T], _ error) {
			if value != nil {
				h = unique.Make(*value)
			}
			return h, nil
		}))
}

var errLocal = errors.New("time.Local differs between machines; load a zone by its name")

// locationName returns a zone's name in the IANA database, or "NAME=SECONDS" for a
// fixed offset.
func locationName(l *time.Location) (string, error) {
	if name, ok := zone.Name(l); ok && l != time.Local {
		return name, nil
	}
	at := time.Time{}.In(l)
	name, offset := at.Zone()
	switch _, end := at.ZoneBounds(); {
	case l == time.Local:
		return "", errLocal
	case l != time.UTC && end.IsZero() && name == l.String():
		return name + "=" + strconv.Itoa(offset), nil
	}
	return l.String(), nil
}

func loadLocation(name string) (*time.Location, error) {
	if i := strings.LastIndex(name, "="); i >= 0 {
		offset, err := strconv.Atoi(name[i+1:])
		return zone.Zone{Name: name[:i], Offset: offset}.Fixed(), err
	}
	switch name {
	case "Local":
		return nil, errLocal
	case "UTC", "":
		return time.UTC, nil
	}
	// Unlike a time, a location has no offset to fall back on.
	l, err := zone.Load(name)
	if err != nil {
		return nil, fmt.Errorf("%w; if this machine lacks the zone database, import time/tzdata", err)
	}
	return l, nil
}
