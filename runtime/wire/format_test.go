package wire

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	peer "github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/internal/cbor"
)

// home makes this package's private fields storable.
type home struct{}

func encoded[T any](v T) ([]byte, error) { return EncodeState(nil, &v, EncodeAny[home]) }

func decoded[T any](data []byte) (v T, err error) {
	err = DecodeState(data, &v, DecodeAny[home])
	return v, err
}

func cloned[T any](v *T) (dst T, err error) {
	err = CloneState(&dst, v, func(c *Cloner, dst, src *T) { *dst = *src; CloneAny[home](c, dst) })
	return dst, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unhex(s string) []byte { return must(hex.DecodeString(strings.ReplaceAll(s, " ", ""))) }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func stores[T any](t *testing.T, v T, want string) {
	t.Helper()
	if got := must(encoded(v)); !slices.Equal(got, unhex(want)) {
		t.Errorf("%#v is stored as %x, want %s", v, got, want)
	}
	if again := must(encoded(must(decoded[T](unhex(want))))); !slices.Equal(again, unhex(want)) {
		t.Errorf("%s comes back as %x", want, again)
	}
}

// Logs outlive releases: none of these may ever change.
func TestFormat(t *testing.T) {
	stores(t, true, "f5")
	stores(t, int8(-128), "38 7f")
	stores(t, uint64(math.MaxUint64), "1b ffffffffffffffff")
	stores(t, math.Float32frombits(0x7f800001), "fa 7f800001")
	stores(t, math.Copysign(0, -1), "fb 8000000000000000")
	stores(t, complex64(1i), "82 fa00000000 fa3f800000")
	stores(t, "é", "62 c3a9")
	stores(t, "\xff", "41 ff")
	stores(t, []byte(nil), "f6")
	stores(t, []byte{}, "40")
	stores(t, [2]byte{1, 2}, "42 0102")
	stores(t, []int8{1, 2}, "82 01 02")
	stores(t, map[int]bool{-1: true, 24: true, 1: false}, "a3 01f4 1818f5 20f5")
	stores(t, struct {
		AA, b int
		C     int `cbor:"A"`
	}{1, 2, 3}, "a3 6141 03 6162 02 624141 01")
	stores(t, new(7), "07")
	stores(t, new([]int(nil)), "d95652 f6")
	stores(t, new(new((*int)(nil))), "d95652 d95652 f6")
	stores(t, time.Unix(1, 0).UTC(), "d903e9 a1 0101")
	stores(t, time.Unix(-1, 5).In(time.FixedZone("", 60)), "d903e9 a3 0120 2805 666f6666736574 183c")
	stores(t, time.Unix(-1, 5).In(time.FixedZone("CET", 60)), "d903e9 a4 0120 2805 646e616d65 63434554 666f6666736574 183c")
	stores(t, time.Unix(0, 0).In(must(time.LoadLocation("Asia/Baku"))), "d903e9 a3 0100 29 69417369612f42616b75 666f6666736574 193840")
	stores(t, netip.Addr{}, "f6")
	stores(t, netip.MustParseAddr("1.2.3.4"), "44 01020304")
	stores(t, big.NewInt(-12), "63 2d3132")
}

func TestLargeMapsAreInCanonicalOrder(t *testing.T) {
	canonical := must(peer.CoreDetEncOptions().EncMode())
	byName, byNumber := map[string]int{}, map[int64]int{}
	for i := range 5000 {
		byName["a/long/shared/prefix/"+strconv.Itoa(i*i)] = i
		byNumber[int64(uint64(i)*0x9e3779b97f4a7c15)>>(i%64)] = i
	}
	if !slices.Equal(must(encoded(byName)), must(canonical.Marshal(byName))) {
		t.Error("string keys are out of order")
	}
	if !slices.Equal(must(encoded(byNumber)), must(canonical.Marshal(byNumber))) {
		t.Error("integer keys are out of order")
	}
}

func TestAbsentAndUnknownFields(t *testing.T) {
	type inner struct {
		M  map[string]int
		At time.Time
	}
	type stored struct {
		A, C, Zzzzzz int
		Nil          map[int]int
	}
	type current struct {
		B, C  int
		Nil   map[int]int
		New   map[int]int
		Inner inner
		P     *inner
	}
	var (
		d   Decoder
		got current
	)
	d.Reset(must(encoded(stored{A: 1, C: 2, Zzzzzz: 3})))
	DecodeAny[home](&d, &got)
	want := current{C: 2, New: map[int]int{}, Inner: inner{M: map[string]int{}}}
	if err := d.Result(); err != nil || !reflect.DeepEqual(got, want) || !d.Skipped() {
		t.Errorf("got %#v, %v, skipped %v", got, err, d.Skipped())
	}
	d.Reset(unhex("a0"))
	if DecodeAny[home](&d, &got); d.Skipped() {
		t.Error("an absent field counts as skipped")
	}
}

func TestMissingAndExtraArguments(t *testing.T) {
	for _, test := range []struct {
		data    string
		m       map[int]int
		skipped bool
	}{
		{"81 07", nil, false},
		{"82 07 a0", map[int]int{}, false},
		{"83 07 a0 8101", map[int]int{}, true},
	} {
		var (
			d Decoder
			n int
			m map[int]int
		)
		d.Reset(unhex(test.data))
		args := d.Args()
		DecodeInt(args.Next(), &n)
		DecodeMap(args.Next(), &m, DecodeInt, DecodeInt)
		args.End()
		if err := d.Result(); err != nil || n != 7 || !reflect.DeepEqual(m, test.m) || d.Skipped() != test.skipped {
			t.Errorf("%s: got %d, %#v, %v, skipped %v", test.data, n, m, err, d.Skipped())
		}
	}
}

func failure[T any](data string) error {
	_, err := decoded[T](unhex(data))
	return err
}

func TestBadInput(t *testing.T) {
	for _, err := range []error{
		failure[int8]("18 80"), failure[uint8]("19 0100"), failure[uint64]("20"),
		failure[int64]("1b 8000000000000000"), failure[float32]("fb 3ff0000000000001"),
	} {
		if !errors.Is(err, cbor.ErrRange) {
			t.Errorf("got %v, want %v", err, cbor.ErrRange)
		}
	}
	wantError(t, failure[int]("01 01"), "after the end")
	wantError(t, failure[[2]byte]("41 00"), "want 2 bytes")
	wantError(t, failure[[2]int]("81 00"), "array of 2")
	wantError(t, failure[map[int]int]("a2 0101 0102"), "repeated map key")
	wantError(t, failure[struct{ A int }]("a2 614101 614102"), "repeated or out of order")
	wantError(t, failure[struct{ A int }]("a1 6141 f5"), "field A")
	wantError(t, failure[time.Time]("d903e9 a2 0100 28 1a3b9aca00"), "malformed time")
	wantError(t, failure[netip.Addr]("41 00"), "unmarshalling netip.Addr")
}

func TestClaimedLengthsAreNotBelieved(t *testing.T) {
	type list []list
	const size = 1 << 16
	var data []byte
	for range 1000 {
		data = cbor.AppendArray(data, size)
	}
	data = append(data, make([]byte, size)...)

	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	_, err := decoded[list](data)
	goruntime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 64*size {
		t.Errorf("decoding %d bytes allocated %d, and returned %v", len(data), used, err)
	}
}
