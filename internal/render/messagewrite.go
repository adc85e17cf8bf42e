package render

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// write turns the value of a view into protobuf's wire format, in the order in which
// package runtime/protobuf stores it.
func (v view) write(value []byte) ([]byte, error) {
	w := messageWriter{view: v, in: cbor.NewReader(value)}
	data := w.message(v.root())
	return data, cmp.Or(w.err, w.in.End())
}

// A messageWriter's first error is sticky.
type messageWriter struct {
	view
	in  cbor.Reader
	err error
}

func (w *messageWriter) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *messageWriter) message(d *schema.Definition) []byte {
	switch {
	case wrapped(d) != nil:
		return w.value(wrapped(d)).appendUnlessZero(nil, wrapped(d).Number)
	case d.Name == timestampMessage:
		t := schema.ReadTime(&w.in)
		return secondsAndNanos(t.Unix(), int64(t.Nanosecond()))
	case d.Name == durationMessage:
		duration, err := time.ParseDuration(w.in.Text())
		w.fail(err)
		return secondsAndNanos(int64(duration/time.Second), int64(duration%time.Second))
	}
	fields, chosen := map[int][]byte{}, map[string]string{}
	for range w.in.Map() {
		m := d.Named(w.in.Text())
		if m == nil {
			break // The reader has failed.
		}
		if other := chosen[m.Oneof]; other != "" && m.Oneof != "" {
			w.fail(fmt.Errorf("only one of %s and %s can be set", Name(other), Name(m.Name)))
		}
		chosen[m.Oneof] = m.Name
		fields[m.Number] = w.field(m)
	}
	var data []byte
	for _, number := range slices.Sorted(maps.Keys(fields)) {
		data = append(data, fields[number]...)
	}
	return data
}

func secondsAndNanos(seconds, nanos int64) []byte {
	return record{bits: uint64(nanos)}.appendUnlessZero(record{bits: uint64(seconds)}.appendUnlessZero(nil, 1), 2)
}

func (w *messageWriter) field(m *schema.Member) (data []byte) {
	switch {
	case w.in.Null():
		return nil
	case m.Key != "":
		return w.entries(m)
	case !m.Repeated:
		return w.value(m).appendField(nil, m.Number)
	case scalars[m.Type].wireType == delimited:
		for range w.in.Array() {
			data = w.value(m).appendField(data, m.Number)
		}
		return data
	}
	for range w.in.Array() {
		data = w.value(m).appendValue(data)
	}
	return record{wireType: delimited, data: data}.appendUnlessZero(nil, m.Number)
}

func (w *messageWriter) entries(m *schema.Member) (data []byte) {
	type entry struct {
		signed     int64 // the key, if it is a signed number
		key, value record
	}
	var entries []entry
	key, value := entryOf(m)
	for range w.in.Map() {
		var e entry
		if ahead := w.in; scalars[m.Key].shape.Kind == schema.Int {
			e.signed = ahead.Int()
		}
		e.key, e.value = w.value(key), w.value(value)
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.signed, b.signed), cmp.Compare(a.key.bits, b.key.bits), bytes.Compare(a.key.data, b.key.data))
	})
	for _, e := range entries {
		pair := e.value.appendField(e.key.appendField(nil, key.Number), value.Number)
		data = record{wireType: delimited, data: pair}.appendField(data, m.Number)
	}
	return data
}

func (w *messageWriter) value(m *schema.Member) record {
	s := scalars[m.Type]
	rec := record{wireType: s.wireType}
	switch {
	case m.Type == "group":
		w.in.Raw()
		w.fail(fmt.Errorf("the group %s can only be given within the message's bytes", Name(m.Name)))
	case m.Type == "message":
		rec.data = w.message(w.proto.Find(m.Of))
	case m.Type == "enum":
		rec.bits = uint64(w.enum(w.proto.Find(m.Of), w.in.Text()))
	case w.in.Null():
	case s.wireType == delimited:
		rec.data = w.in.Bytes()
		if m.Type == "string" && !utf8.Valid(rec.data) {
			w.fail(errors.New("a string in a message must be UTF-8"))
		}
	case m.Type == "bool":
		if w.in.Bool() {
			rec.bits = 1
		}
	case m.Type == "float":
		rec.bits = uint64(math.Float32bits(w.in.Float32()))
	case m.Type == "double":
		rec.bits = math.Float64bits(w.in.Float64())
	case s.zigzag:
		n := w.in.Int()
		rec.bits = uint64(n<<1 ^ n>>63)
	case s.shape.Kind == schema.Int:
		rec.bits = uint64(w.in.Int())
	default:
		rec.bits = w.in.Uint()
	}
	return rec
}

// enum returns the number of a value that is given by its name or its number.
func (w *messageWriter) enum(d *schema.Definition, text string) int64 {
	if value := d.Named(text); value != nil {
		return int64(value.Number)
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		names := make([]string, len(d.Members))
		for i, value := range d.Members {
			names[i] = Name(value.Name)
		}
		w.fail(fmt.Errorf("%s has no value %s; it has: %s", Name(d.Name), Name(Shorten(text, 40)), strings.Join(names, ", ")))
	}
	return n
}

func (r record) appendUnlessZero(b []byte, number int) []byte {
	if r.bits == 0 && len(r.data) == 0 {
		return b
	}
	return r.appendField(b, number)
}

func (r record) appendField(b []byte, number int) []byte {
	return r.appendValue(binary.AppendUvarint(b, uint64(number)<<3|uint64(r.wireType)))
}

func (r record) appendValue(b []byte) []byte {
	switch r.wireType {
	case fixed32:
		return binary.LittleEndian.AppendUint32(b, uint32(r.bits))
	case fixed64:
		return binary.LittleEndian.AppendUint64(b, r.bits)
	case delimited:
		return append(binary.AppendUvarint(b, uint64(len(r.data))), r.data...)
	}
	return binary.AppendUvarint(b, r.bits)
}
