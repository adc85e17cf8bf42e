package shapes

import (
	"bytes"
	"container/list"
	"reflect"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/wire"
)

const seeds = 300

func TestProperties(t *testing.T) {
	t.Run("generated", func(t *testing.T) { properties(t, everythingCodec{}.schema()) })
	t.Run("reflected", func(t *testing.T) { properties(t, boxCodec[everything]{}.schema()) })
	t.Run("directed", func(t *testing.T) { properties(t, directedCodec{}.schema()) })
	t.Run("type arguments", func(t *testing.T) {
		properties(t, crateCodec[any]{}.schema())
		properties(t, crateCodec[[]colour]{}.schema())
		properties(t, crateCodec[colour]{}.schema())
		properties(t, crateCodec[extra]{}.schema())
		properties(t, crateCodec[*list.List]{}.schema())
		properties(t, crateCodec[[]*account]{}.schema())
	})
	t.Run("fast paths", func(t *testing.T) {
		properties(t, boxCodec[string]{}.schema())
		properties(t, boxCodec[int]{}.schema())
		properties(t, boxCodec[int64]{}.schema())
		properties(t, boxCodec[uint64]{}.schema())
		properties(t, boxCodec[float64]{}.schema())
		properties(t, boxCodec[bool]{}.schema())
		properties(t, boxCodec[octet]{}.schema())
	})
}

func properties[S any](t *testing.T, s *runtime.Schema[S]) {
	t.Helper()
	for seed := range uint64(seeds) {
		v, twin := random[S](seed), random[S](seed)
		data := encode(t, v, s.Encode)
		if !bytes.Equal(data, encode(t, twin, s.Encode)) {
			t.Fatalf("seed %d: equal values have different encodings", seed)
		}
		if _, err := cbor.Diagnose(data); err != nil {
			t.Fatalf("seed %d: another decoder cannot read %x: %v", seed, data, err)
		}

		var decoded, cloned S
		if err := wire.DecodeState(data, &decoded, s.Decode); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if err := wire.CloneState(&cloned, v, s.Clone); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		copied := runtime.Clone(v)
		clear(data)
		scribble(reflect.ValueOf(v).Elem())
		if !reflect.DeepEqual(&decoded, twin) {
			t.Fatalf("seed %d: decoded\n%+v\nwant\n%+v", seed, decoded, twin)
		}
		if !reflect.DeepEqual(copied, twin) {
			t.Fatalf("seed %d: copied\n%+v\nwant\n%+v", seed, copied, twin)
		}
		if !reflect.DeepEqual(&cloned, twin) {
			t.Fatalf("seed %d: cloned\n%+v\nwant\n%+v", seed, cloned, twin)
		}
	}
}

func encode[S any](t testing.TB, v *S, encode func(*wire.Encoder, *S)) []byte {
	t.Helper()
	data, err := wire.EncodeState(nil, v, encode)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// scribble zeroes all the mutable memory that v reaches, and so any copy that
// shares some of it.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if target := v.Elem(); !v.IsNil() && target.Type() != reflect.TypeFor[time.Location]() {
			v.SetZero() // first, since a list has cycles
			scribble(target)
		}
	case reflect.Interface:
		if !v.IsNil() {
			held := reflect.New(v.Elem().Type()).Elem()
			held.Set(v.Elem())
			scribble(held)
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			copied := reflect.New(value.Type()).Elem()
			copied.Set(value)
			scribble(copied)
		}
		v.Clear()
	case reflect.Struct:
		for i := range v.NumField() {
			if from := v.Type().Field(i).PkgPath; from != "time" && from != "unique" && from != "net/netip" {
				scribble(field(v, i))
			}
		}
	}
	v.SetZero()
}

func TestReflectionMatchesGeneratedCode(t *testing.T) {
	matches[everythingCodec](t, everythingCodec{}.schema())
	matches[directedCodec](t, directedCodec{}.schema())
}

func matches[Home, S any](t *testing.T, generated *runtime.Schema[S]) {
	t.Helper()
	for seed := range uint64(seeds) {
		v := random[S](seed)
		if got, want := encode(t, v, wire.EncodeValue[Home]), encode(t, v, generated.Encode); !bytes.Equal(got, want) {
			t.Fatalf("seed %d: reflection wrote\n%x\nwant\n%x", seed, got, want)
		}
	}

	want, err := schema.Parse(generated.Description)
	if err != nil {
		t.Fatal(err)
	}
	want.Updates = nil
	got := *want
	if got.Type, err = wire.TypeArgOf[Home, S]().Shape(); err != nil {
		t.Fatal(err)
	}
	if got.String() != want.String() {
		t.Errorf("reflection sees\n%s\nwant\n%s", &got, want)
	}
}

func TestSliceOfATypeParameterCanBeBytes(t *testing.T) {
	data := encode(t, &box[octet]{1, []octet{2, 3}}, boxCodec[octet]{}.encodeBox)
	const want = `{"One": 1, "Many": h'0203'}`
	if got, err := cbor.Diagnose(data); got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// FuzzDecode checks that generated code and reflection agree on any input, and
// that whatever they accept has a stable encoding.
func FuzzDecode(f *testing.F) {
	s := everythingCodec{}.schema()
	f.Add([]byte{0xa0})
	for seed := range uint64(8) {
		f.Add(encode(f, random[everything](seed), s.Encode))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var generated, reflected, again everything
		err := wire.DecodeState(data, &generated, s.Decode)
		if other := wire.DecodeState(data, &reflected, wire.DecodeAny[everythingCodec]); (err == nil) != (other == nil) {
			t.Fatalf("generated code: %v; reflection: %v", err, other)
		}
		if err != nil {
			return
		}
		// url.URL parses some text that it then writes differently, or cannot read back.
		generated.Link, reflected.Link = again.Link, again.Link
		first := encode(t, &generated, s.Encode)
		if err := wire.DecodeState(first, &again, s.Decode); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(first, encode(t, &again, s.Encode)) || !bytes.Equal(first, encode(t, &reflected, s.Encode)) {
			t.Fatal("the encodings differ")
		}
	})
}

// FuzzDecodeDirected checks that whatever decodes has a stable encoding.
func FuzzDecodeDirected(f *testing.F) {
	s := directedCodec{}.schema()
	for seed := range uint64(8) {
		v := random[directed](seed)
		v.Message, v.Link.Path = structpb.NewNumberValue(1), "relative"
		f.Add(encode(f, v, s.Encode))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var decoded, again directed
		if wire.DecodeState(data, &decoded, s.Decode) != nil {
			return
		}
		first := encode(t, &decoded, s.Encode)
		if err := wire.DecodeState(first, &again, s.Decode); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(first, encode(t, &again, s.Encode)) {
			t.Fatal("the encodings differ")
		}
	})
}
