package wire

import (
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

var errTimeKey = fmt.Errorf("%w; call UTC and Round(0) on a time before using it as a key", errKey)

// EncodeTime encodes an instant and its zone. A monotonic reading is not stored.
func EncodeTime(e *Encoder, p *time.Time) {
	if e.inKey && *p != zone.Stored(*p) { // Maps compare keys with ==.
		e.fail(errTimeKey)
	}
	e.buf = schema.AppendTime(e.buf, *p)
}

// DecodeTime decodes a time.
func DecodeTime(d *Decoder, p *time.Time) { *p = schema.ReadTime(&d.r) }
