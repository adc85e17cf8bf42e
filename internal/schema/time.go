package schema

import (
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/zone"
)

// The keys in the map of an extended time (RFC 9581), in their stored order.
const (
	secondsKey = 1
	nanosKey   = -9
	zoneKey    = -10    // the name of a zone with rules
	nameKey    = "name" // that of a fixed zone
	offsetKey  = "offset"
)

var errTime = errors.New("malformed time")

// AppendTime appends the stored form of t, which has no monotonic reading.
func AppendTime(b []byte, t time.Time) []byte {
	b = cbor.AppendHead(b, cbor.Tag, TagTime)
	head := len(b)
	b = cbor.AppendMap(b, 1)
	b = cbor.AppendInt(cbor.AppendInt(b, secondsKey), t.Unix())
	if nanos := t.Nanosecond(); nanos != 0 {
		b[head]++
		b = cbor.AppendInt(cbor.AppendInt(b, nanosKey), int64(nanos))
	}
	z := zone.Of(t)
	if z.Rules {
		b[head]++
		b = cbor.AppendString(cbor.AppendInt(b, zoneKey), z.Name)
	} else if z.Name != "" {
		b[head]++
		b = cbor.AppendString(cbor.AppendString(b, nameKey), z.Name)
	}
	if z.Offset != 0 {
		b[head]++
		b = cbor.AppendInt(cbor.AppendString(b, offsetKey), int64(z.Offset))
	}
	return b
}

// ReadTime reads a stored time. It returns the zero time if r fails.
func ReadTime(r *cbor.Reader) time.Time {
	var (
		nanos, offset int64
		z             zone.Zone
	)
	if r.Head(cbor.Tag) != TagTime {
		r.Fail(errors.New("want a time"))
	}
	left := r.Map() - 1
	valid := r.Int() == secondsKey
	seconds := r.Int()
	if left > 0 && acceptNumber(r, nanosKey) {
		nanos = r.Int()
		left--
	}
	if left > 0 {
		z.Rules = acceptNumber(r, zoneKey)
		if z.Rules || acceptText(r, nameKey) {
			z.Name = r.Text()
			left--
		}
	}
	if left > 0 && acceptText(r, offsetKey) {
		offset = r.Int()
		left--
	}
	z.Offset = int(offset)
	if !valid || left != 0 || nanos < 0 || nanos >= int64(time.Second) || int64(z.Offset) != offset {
		r.Fail(errTime)
	}
	if r.Err() != nil {
		return time.Time{}
	}
	return z.Time(seconds, nanos)
}

// acceptNumber reads a negative key if that comes next.
func acceptNumber(r *cbor.Reader, key int64) bool {
	ahead := *r
	if major, _ := ahead.Peek(); major != cbor.Negative || ahead.Int() != key {
		return false
	}
	*r = ahead
	return true
}

// acceptText reads a key if that comes next.
func acceptText(r *cbor.Reader, key string) bool {
	ahead := *r
	if major, _ := ahead.Peek(); major != cbor.Text || string(ahead.Bytes()) != key {
		return false
	}
	*r = ahead
	return true
}
