package render

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	diagnostic "github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// scalar prints a value that holds no others.
func (p *printer) scalar(t *schema.Type) {
	switch t.Kind {
	case schema.Bool:
		p.write(strconv.FormatBool(p.in.Bool()))
	case schema.Int:
		n := p.in.Int()
		p.checkRange(n>>(t.Size-1) == n>>63)
		p.write(strconv.FormatInt(n, 10))
	case schema.Uint:
		n := p.in.Uint()
		p.checkRange(n>>t.Size == 0)
		p.write(strconv.FormatUint(n, 10))
	case schema.Float:
		p.float(t.Size)
	case schema.Complex:
		p.in.Tuple(2)
		p.write(p.pick("complex(", "["))
		p.float(t.Size / 2)
		p.write(p.pick(", ", ","))
		p.float(t.Size / 2)
		p.write(p.pick(")", "]"))
	case schema.String:
		p.string(p.in.Text())
	case schema.Time:
		p.time(schema.ReadTime(&p.in))
	case schema.CBOR, schema.Binary, schema.Text:
		p.marshalled(t.Kind)
	default:
		p.in.Fail(fmt.Errorf("a %s is never stored", t.Kind))
	}
}

func (p *printer) checkRange(fits bool) {
	if !fits {
		p.in.Fail(cbor.ErrRange)
	}
}

func (p *printer) float(size int) {
	var (
		f           float64
		bits, usual uint64
	)
	if size == 32 {
		narrow := p.in.Float32()
		f, bits, usual = float64(narrow), uint64(math.Float32bits(narrow)), uint64(math.Float32bits(float32(math.NaN())))
	} else {
		f = p.in.Float64()
		bits, usual = math.Float64bits(f), math.Float64bits(math.NaN())
	}
	switch s := strconv.FormatFloat(f, 'g', -1, size); {
	case math.IsNaN(f) && bits != usual && p.is(exact):
		p.word(fmt.Sprintf(nanFormat, bits))
	case math.IsNaN(f) || math.IsInf(f, 0):
		p.word(s)
	default:
		p.write(s)
	}
}

// nanFormat spells a NaN by its bits.
const nanFormat = "NaN(%#x)"

func (p *printer) marshalled(kind schema.Kind) {
	switch {
	case p.in.Null():
		p.write(p.pick("zero", "null"))
	case kind == schema.Text:
		p.string(p.in.Text())
	case kind == schema.Binary:
		p.bytes(p.in.Bytes())
	case p.in.Head(cbor.Tag) != schema.TagEmbedded:
		p.in.Fail(errors.New("want embedded CBOR"))
	case p.is(exact):
		p.bytes(p.in.Bytes())
	default:
		p.diagnose(p.in.Bytes())
	}
}

// diagnose prints CBOR of unknown shape.
func (p *printer) diagnose(data []byte) {
	if notation, err := diagnostic.Diagnose(data); err == nil {
		p.word(notation)
	} else {
		p.bytes(data)
	}
}

// word prints what is a string only for JSON's sake.
func (p *printer) word(s string) {
	if p.is(isJSON) {
		p.write(JSONString(s))
	} else {
		p.write(Printable(s))
	}
}

func (p *printer) string(s string) {
	if p.is(isJSON) {
		p.write(JSONString(s))
	} else {
		p.write(strconv.Quote(s))
	}
}

func (p *printer) bytes(data []byte) {
	if p.is(isJSON) {
		p.write(`"` + base64.StdEncoding.EncodeToString(data) + `"`)
	} else {
		p.write("h'" + hex.EncodeToString(data) + "'")
	}
}
