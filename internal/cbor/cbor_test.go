package cbor

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"testing"

	peer "github.com/fxamacker/cbor/v2"
)

func reader(t testing.TB, hexadecimal string) *Reader {
	t.Helper()
	data, err := hex.DecodeString(hexadecimal)
	if err != nil {
		t.Fatal(err)
	}
	r := NewReader(data)
	return &r
}

// agree checks that each value is written as an independent encoder writes it,
// and is read back.
func agree[T comparable](t *testing.T, write func([]byte, T) []byte, read func(*Reader) T, values ...T) {
	t.Helper()
	for _, v := range values {
		want, err := peer.Marshal(v)
		if got := write([]byte("x"), v); err != nil || !bytes.Equal(got, append([]byte("x"), want...)) {
			t.Errorf("%v: wrote %x, want 78%x, %v", v, got, want, err)
		}
		r := NewReader(want)
		if got := read(&r); got != v || r.End() != nil {
			t.Errorf("%v: read %v, %v", v, got, r.Err())
		}
	}
}

func TestScalars(t *testing.T) {
	for _, edge := range []int64{1, 24, 1 << 8, 1 << 16, 1 << 32, math.MaxInt64} {
		agree(t, AppendInt, (*Reader).Int, edge-1, edge, -edge, -edge-1)
		agree(t, AppendUint, (*Reader).Uint, uint64(edge)-1, uint64(edge), 2*uint64(edge)+1)
	}
	agree(t, AppendBool, (*Reader).Bool, false, true)
	agree(t, AppendFloat32, (*Reader).Float32, 0, 0.1, math.MaxFloat32)
	agree(t, AppendFloat64, (*Reader).Float64, 0, 1.5, math.SmallestNonzeroFloat64)
	agree(t, AppendString, (*Reader).Text, "", "日本", strings.Repeat("a", 300))
}

func TestStringsNeedNotBeUTF8(t *testing.T) {
	data := AppendString(nil, "a\xff")
	if r := NewReader(data); !bytes.Equal(data, AppendBytes(nil, []byte("a\xff"))) || r.Text() != "a\xff" {
		t.Errorf("wrote %x", data)
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	const signalling32, signalling64, negativeZero = 0x7fa00001, 0x7ff4000000000001, 1 << 63
	data := AppendFloat32(nil, math.Float32frombits(signalling32))
	data = AppendFloat64(AppendFloat64(data, math.Float64frombits(signalling64)), math.Float64frombits(negativeZero))
	r := NewReader(data)
	if math.Float32bits(r.Float32()) != signalling32 || math.Float64bits(r.Float64()) != signalling64 || math.Float64bits(r.Float64()) != negativeZero {
		t.Errorf("%x did not read back", data)
	}
}

func TestFloatsChangeWidthOnlyExactly(t *testing.T) {
	r := NewReader(AppendFloat64(AppendFloat64(AppendFloat32(nil, 0.1), 1.5), 0.1))
	if wide, narrow := r.Float64(), r.Float32(); wide != float64(float32(0.1)) || narrow != 1.5 || r.Err() != nil {
		t.Errorf("got %v, %v, %v", wide, narrow, r.Err())
	}
	if r.Float32(); !errors.Is(r.Err(), ErrRange) {
		t.Errorf("got %v", r.Err())
	}
}

func TestReadErrors(t *testing.T) {
	for _, tc := range []struct {
		data string
		read func(*Reader)
		want string
	}{
		{"", func(r *Reader) { r.Uint() }, "unexpected end"},
		{"1901", func(r *Reader) { r.Uint() }, "unexpected end"},
		{"20", func(r *Reader) { r.Uint() }, "want an unsigned integer, got a negative integer"},
		{"1b8000000000000000", func(r *Reader) { r.Int() }, "out of range"},
		{"3b8000000000000000", func(r *Reader) { r.Int() }, "out of range"},
		{"f6", func(r *Reader) { r.Bool() }, "want a boolean"},
		{"f93c00", func(r *Reader) { r.Float64() }, "want a float"},
		{"6261", func(r *Reader) { r.Text() }, "unexpected end"},
		{"5bffffffffffffffff", func(r *Reader) { r.Bytes() }, "unexpected end"},
		{"9bffffffffffffffff", func(r *Reader) { r.Array() }, "unexpected end"},
		{"a2000000", func(r *Reader) { r.Map() }, "unexpected end"},
		{"9f00ff", func(r *Reader) { r.Raw() }, "unsupported head"},
		{"8100", func(r *Reader) { r.Tuple(2) }, "want an array of 2"},
		{"0000", func(r *Reader) { r.Uint() }, "byte 1: data after the end"},
	} {
		r := reader(t, tc.data)
		tc.read(r)
		if err := r.End(); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %s", tc.data, err, tc.want)
		}
	}
}

func TestErrorsAreSticky(t *testing.T) {
	r := reader(t, "01f5")
	r.Bool()
	first := r.Err()
	if r.Int() != 0 || r.Bool() || r.Float32() != 0 || r.Text() != "" || r.Array() != 0 || r.Raw() != nil || !r.Null() {
		t.Error("a read after an error gave a value")
	}
	if first == nil || !errors.Is(r.End(), first) {
		t.Errorf("the error went from %v to %v", first, r.Err())
	}
}

func TestRawNeedsNoStack(t *testing.T) {
	deep := append(bytes.Repeat([]byte{0x81}, 1<<20), Null)
	if r := NewReader(append(deep, True)); len(r.Raw()) != len(deep) || !r.Bool() {
		t.Error(r.Err())
	}
}

func TestBytesCannotGrowIntoTheBuffer(t *testing.T) {
	r := reader(t, "4101f5")
	if grown := append(r.Bytes(), 0); len(grown) != 2 || !r.Bool() {
		t.Error("appending to a result changed the input")
	}
}

// rewrite copies one item by reading and writing each of its parts.
func rewrite(b []byte, r *Reader) []byte {
	for pending := 1; pending > 0 && r.Err() == nil; pending-- {
		switch m, first := r.Peek(); {
		case m == Array:
			n := r.Array()
			b, pending = AppendArray(b, n), pending+n
		case m == Map:
			n := r.Map()
			b, pending = AppendMap(b, n), pending+2*n
		case m == Tag:
			b, pending = AppendHead(b, Tag, r.Head(Tag)), pending+1
		case m == Bytes:
			b = AppendBytes(b, r.Bytes())
		case m == Text:
			b = AppendString(b, r.Text())
		case m == Uint:
			b = AppendUint(b, r.Uint())
		case m == Negative:
			b = AppendInt(b, r.Int())
		case first == Float32:
			b = AppendFloat32(b, r.Float32())
		case first == Float64:
			b = AppendFloat64(b, r.Float64())
		case r.Null():
			b = append(b, Null)
		default:
			b = AppendBool(b, r.Bool())
		}
	}
	return b
}

// FuzzReader checks that skipping an item ends where reading it does, and that an
// independent decoder sees the same in the input as in what was read from it.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"a26161f5014200ff", "8419000120f6d903e9a10100", "82fa3f800000fb7ff4000000000001", "9bffffffffffffffff"} {
		f.Add(reader(f, seed).Rest())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		skipper, r := NewReader(data), NewReader(data)
		raw, again := skipper.Raw(), rewrite(nil, &r)
		if r.Err() != nil {
			return
		}
		if len(raw) != len(data)-len(r.Rest()) {
			t.Fatalf("Raw gave %x, %v; reading left %x", raw, skipper.Err(), r.Rest())
		}
		if want, err := peer.Diagnose(raw); err == nil {
			if got, err := peer.Diagnose(again); got != want {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
	})
}
