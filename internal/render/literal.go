package render

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// errMismatch means that a node is of the wrong kind for its type.
var errMismatch = errors.New("the wrong kind of value")

var (
	// looksOctal reports whether a number has another value in octal, and a zero in front.
	looksOctal = regexp.MustCompile(`^[-+]?0[0_]*[1-7][0-7_]+$`).MatchString
	errOctal   = errors.New("a leading zero could mean octal; write it in decimal")
)

func (n node) is(kind nodeKind) bool { return n.kind == kind || n.kind == wordNode }

// appendScalar appends a value that holds no others.
func appendScalar(b []byte, t *schema.Type, n node) ([]byte, error) {
	switch {
	case t.Kind == schema.Bool && n.is(boolNode) && (n.text == "true" || n.text == "false"):
		return cbor.AppendBool(b, n.text == "true"), nil
	case (t.Kind == schema.Int || t.Kind == schema.Uint) && looksOctal(n.text):
		return b, errOctal
	case t.Kind == schema.Int && n.is(numberNode):
		i, err := strconv.ParseInt(n.text, 10, t.Size)
		return cbor.AppendInt(b, i), err
	case t.Kind == schema.Uint && n.is(numberNode):
		u, err := strconv.ParseUint(n.text, 10, t.Size)
		return cbor.AppendUint(b, u), err
	case t.Kind == schema.Float:
		return appendFloat(b, t.Size, n)
	case t.Kind == schema.Complex && n.kind == arrayNode && len(n.items) == 2:
		b, err := appendFloat(cbor.AppendArray(b, 2), t.Size/2, n.items[0])
		if err != nil {
			return b, err
		}
		return appendFloat(b, t.Size/2, n.items[1])
	case t.Kind == schema.Time:
		return appendTime(b, n)
	case (t.Kind == schema.String || t.Kind == schema.Text) && n.is(stringNode):
		return cbor.AppendString(b, n.text), nil
	case (t.IsBytes() || t.Kind == schema.Binary || t.Kind == schema.CBOR) && n.is(stringNode):
		return appendBytes(b, t, n)
	}
	return b, errMismatch
}

func appendFloat(b []byte, size int, n node) ([]byte, error) {
	var bits uint64
	if _, err := fmt.Sscanf(n.text, "NaN(0x%x)", &bits); err == nil && n.text == fmt.Sprintf(nanFormat, bits) {
		if size == 32 {
			return cbor.AppendFloat32(b, math.Float32frombits(uint32(bits))), nil
		}
		return cbor.AppendFloat64(b, math.Float64frombits(bits)), nil
	}
	f, err := strconv.ParseFloat(n.text, size)
	digits, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(n.text), "p", "e"), "e")
	if err == nil && f == 0 && strings.ContainsAny(digits, "123456789") {
		err = strconv.ErrRange // ParseFloat rounds what is too small to zero.
	}
	if size == 32 {
		return cbor.AppendFloat32(b, float32(f)), err
	}
	return cbor.AppendFloat64(b, f), err
}

// appendBytes reads base64 from a string. A word is h'…' with hexadecimal digits, or
// else stands for its own bytes, unless they would be taken for a type's binary form.
func appendBytes(b []byte, t *schema.Type, n node) (_ []byte, err error) {
	data := []byte(n.text)
	if digits, ok := strings.CutPrefix(n.text, "h'"); ok && strings.HasSuffix(digits, "'") {
		data, err = hex.DecodeString(digits[:len(digits)-1])
	} else if strings.HasPrefix(n.raw, `"`) {
		data, err = base64.StdEncoding.DecodeString(n.text)
	} else if !t.IsBytes() {
		err = errors.New("write its stored bytes, as h'…' or as base64 in quotes")
	}
	switch {
	case err != nil:
		return b, err
	case t.Kind == schema.Array && len(data) != t.Size:
		return b, fmt.Errorf("it needs %d bytes", t.Size)
	case t.Kind == schema.CBOR:
		b = cbor.AppendHead(b, cbor.Tag, schema.TagEmbedded)
	}
	return cbor.AppendBytes(b, data), nil
}
