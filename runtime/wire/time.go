package wire

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// The keys in the map of an extended time (RFC 9581).
const (
	secondsKey = 1
	nanosKey   = -9
	offsetKey  = "offset"
)

var (
	errTime    = errors.New("malformed time")
	errTimeKey = fmt.Errorf("%w; call UTC and Round(0) on a time before using it as a key", errKey)
)

// EncodeTime encodes an instant and its offset from UTC. The zone's name and
// rules, and any monotonic reading, are not stored.
func EncodeTime(e *Encoder, p *time.Time) {
	seconds, nanos := p.Unix(), int64(p.Nanosecond())
	_, offset := p.Zone()
	if e.inKey && *p != makeTime(seconds, nanos, offset) { // Maps compare keys with ==.
		e.fail(errTimeKey)
	}
	b := cbor.AppendHead(e.buf, cbor.Tag, schema.TagTime)
	head := len(b)
	b = cbor.AppendMap(b, 1)
	b = cbor.AppendInt(cbor.AppendInt(b, secondsKey), seconds)
	if nanos != 0 {
		b[head]++
		b = cbor.AppendInt(cbor.AppendInt(b, nanosKey), nanos)
	}
	if offset != 0 {
		b[head]++
		b = cbor.AppendInt(cbor.AppendString(b, offsetKey), int64(offset))
	}
	e.buf = b
}

// DecodeTime decodes a time, in UTC or in an unnamed fixed zone.
func DecodeTime(d *Decoder, p *time.Time) {
	var (
		nanos  int64
		offset int
	)
	tag, left := d.r.Head(cbor.Tag), d.r.Map()-1
	valid := tag == schema.TagTime && d.r.Int() == secondsKey
	seconds := d.r.Int()
	if left > 0 {
		if major, _ := d.r.Peek(); major == cbor.Negative {
			valid = valid && d.r.Int() == nanosKey
			nanos = d.r.Int()
			left--
		}
	}
	if left > 0 {
		valid = valid && string(d.r.Bytes()) == offsetKey
		DecodeInt(d, &offset)
		left--
	}
	if !valid || left != 0 || nanos < 0 || nanos >= int64(time.Second) {
		d.r.Fail(errTime)
	}
	if d.ok() {
		*p = makeTime(seconds, nanos, offset)
	}
}

// zones holds one *time.Location for each offset of up to a day, so that equal
// decoded times are also ==.
var zones sync.Map

func makeTime(seconds, nanos int64, offset int) time.Time {
	const day = 24 * 60 * 60
	t := time.Unix(seconds, nanos)
	if offset == 0 {
		return t.UTC()
	}
	if offset < -day || offset > day {
		return t.In(time.FixedZone("", offset))
	}
	zone, ok := zones.Load(offset)
	if !ok {
		zone, _ = zones.LoadOrStore(offset, time.FixedZone("", offset))
	}
	return t.In(zone.(*time.Location))
}
