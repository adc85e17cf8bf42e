package render

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// maxMessageDepth is the deepest nesting that is shown by its fields.
const maxMessageDepth = 100

// A messageReader turns protobuf's wire format into the value of a [view].
type messageReader struct {
	view
	depth  int
	failed bool
}

func (r *messageReader) check(ok bool) { r.failed = r.failed || !ok }

func (r *messageReader) message(b []byte, d *schema.Definition, data []byte) []byte {
	r.check(r.depth < maxMessageDepth)
	fields := r.split(data)
	for number := range fields {
		r.check(d.Numbered(number) != nil)
	}
	switch {
	case r.failed:
		return b
	case wrapped(d) != nil:
		return r.single(b, wrapped(d), fields)
	case d.Name == durationMessage || d.Name == timestampMessage:
		return r.time(b, d, int64(r.only(fields[1], varint).bits), int64(r.only(fields[2], varint).bits))
	}
	r.depth++
	b = cbor.AppendMap(b, len(fields))
	for _, number := range slices.Sorted(maps.Keys(fields)) {
		m := d.Numbered(number)
		b = r.field(cbor.AppendString(b, m.Name), m, fields)
	}
	r.depth--
	return b
}

func (r *messageReader) time(b []byte, d *schema.Definition, seconds, nanos int64) []byte {
	if d.Name == timestampMessage {
		return schema.AppendTime(b, time.Unix(seconds, nanos).UTC())
	}
	duration := time.Duration(seconds)*time.Second + time.Duration(nanos)
	r.check(int64(duration/time.Second) == seconds)
	return cbor.AppendString(b, duration.String())
}

func (r *messageReader) field(b []byte, m *schema.Member, fields map[int][]record) []byte {
	records := fields[m.Number]
	switch {
	case m.Key != "":
		key, value := entryOf(m)
		b = cbor.AppendMap(b, len(records))
		for _, rec := range records {
			r.check(rec.wireType == delimited)
			entry := r.split(rec.data)
			b = r.single(r.single(b, key, entry), value, entry)
		}
	case m.Repeated:
		records = r.unpack(records, scalars[m.Type].wireType)
		b = cbor.AppendArray(b, len(records))
		for _, rec := range records {
			b = r.value(b, m, rec)
		}
	default:
		b = r.single(b, m, fields)
	}
	return b
}

func (r *messageReader) single(b []byte, m *schema.Member, fields map[int][]record) []byte {
	return r.value(b, m, r.only(fields[m.Number], scalars[m.Type].wireType))
}

// only returns the record of a field that is not repeated, which is zero if it is absent.
func (r *messageReader) only(records []record, e wireType) record {
	if len(records) == 0 {
		return record{wireType: e}
	}
	r.check(len(records) == 1 && records[0].wireType == e)
	return records[0]
}

func (r *messageReader) value(b []byte, m *schema.Member, rec record) []byte {
	s, known := scalars[m.Type]
	r.check(known && rec.wireType == s.wireType)
	n := int64(rec.bits)
	if s.zigzag {
		n = int64(rec.bits>>1) ^ -int64(rec.bits&1)
	} else if s.wireType == fixed32 {
		n = int64(int32(n))
	}
	switch {
	case r.failed:
		return b
	case m.Type == "message":
		return r.message(b, r.proto.Find(m.Of), rec.data)
	case m.Type == "enum":
		if value := r.proto.Find(m.Of).Numbered(int(n)); value != nil {
			return cbor.AppendString(b, value.Name)
		}
		return cbor.AppendString(b, strconv.FormatInt(n, 10))
	case m.Type == "bool":
		return cbor.AppendBool(b, rec.bits != 0)
	case m.Type == "float":
		return cbor.AppendFloat32(b, math.Float32frombits(uint32(rec.bits)))
	case m.Type == "double":
		return cbor.AppendFloat64(b, math.Float64frombits(rec.bits))
	case m.Type == "string":
		return cbor.AppendString(b, string(rec.data))
	case m.Type == "bytes":
		return cbor.AppendBytes(b, rec.data)
	case s.shape.Kind == schema.Int:
		r.check(n>>(s.shape.Size-1) == n>>63)
		return cbor.AppendInt(b, n)
	}
	r.check(rec.bits>>s.shape.Size == 0)
	return cbor.AppendUint(b, rec.bits)
}

// split returns the records of a message, by the numbers of their fields.
func (r *messageReader) split(data []byte) map[int][]record {
	fields := map[int][]record{}
	for len(data) > 0 && !r.failed {
		tag := r.take(&data, varint).bits
		r.check(tag <= math.MaxUint32)
		fields[int(tag>>3)] = append(fields[int(tag>>3)], r.take(&data, wireType(tag&7)))
	}
	return fields
}

// unpack gives each number in the packed runs of a list a record of its own.
func (r *messageReader) unpack(records []record, e wireType) []record {
	var all []record
	for _, rec := range records {
		if rec.wireType != delimited || e == delimited {
			all = append(all, rec)
			continue
		}
		for len(rec.data) > 0 && !r.failed {
			all = append(all, r.take(&rec.data, e))
		}
	}
	return all
}

// take cuts a value off the front of *data.
func (r *messageReader) take(data *[]byte, e wireType) record {
	rec, rest := record{wireType: e}, *data
	bits, n := binary.Uvarint(rest)
	switch {
	case e == varint && n > 0:
		rec.bits, *data = bits, rest[n:]
	case e == delimited && n > 0 && bits <= uint64(len(rest)-n):
		rec.data, *data = rest[n:][:bits], rest[n:][bits:]
	case e == fixed32 && len(rest) >= 4:
		rec.bits, *data = uint64(binary.LittleEndian.Uint32(rest)), rest[4:]
	case e == fixed64 && len(rest) >= 8:
		rec.bits, *data = binary.LittleEndian.Uint64(rest), rest[8:]
	default:
		r.failed = true
	}
	return rec
}
