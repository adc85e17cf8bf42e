package gen_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen"
)

var seed = flag.Uint64("seed", 1, "the seed of TestRandomTypes")

// TestRandomTypes generates for types that nobody would think of writing, as
// fields, parameters and results. The output must compile, and must store each
// type just as reflection does.
func TestRandomTypes(t *testing.T) {
	const types = 20
	r := typeMaker{Rand: rand.New(rand.NewPCG(*seed, 0))}
	var decls, fields strings.Builder
	for i := range types {
		form := r.pick("type T%d %s", "type T%d = %s", "type T%d struct{ V %s; Next *T%[1]d }", "type T%d map[string]struct{ V %s; More []T%[1]d }")
		fmt.Fprintf(&decls, form+"\n", i, r.any(3))
		r.named = append(r.named, fmt.Sprint("T", i))

		t := r.any(2)
		fmt.Fprintf(&fields, "\tf%d %s\n\tg%[1]d T%[1]d\n", i, t)
		fmt.Fprintf(&decls, `
//syncgen:update
func (s *S) Swap%d(v %s) (old %[2]s) { old, s.f%[1]d = s.f%[1]d, v; return old }

//syncgen:read
func (s *S) Get%[1]d(T%[1]d) T%[1]d { return s.g%[1]d }
`, i, t)
	}
	dir := newModule(t, fmt.Sprintf(randomState, &fields, &decls))
	write(t, dir, "state_test.go", randomTest)
	generate(t, gen.Config{Dir: dir})
	goTest(t, dir)
}

type typeMaker struct {
	*rand.Rand
	named []string
}

func (r *typeMaker) pick(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *typeMaker) key() string {
	return r.pick("string", "byte", "int16", "uintptr", "bool", "time.Duration", "[2]byte", "struct{}", "Pair[string, rune]")
}

func (r *typeMaker) any(depth int) string {
	if depth == 0 {
		if len(r.named) > 0 && r.IntN(3) == 0 {
			return r.pick(r.named...)
		}
		return r.pick(r.key(), r.key(), "float32", "complex128", "time.Time", "Pair[netip.Addr, big.Int]")
	}
	elem := r.any(r.IntN(depth))
	return r.pick(
		"*"+elem, "[]"+elem, "[2]"+elem, "[0]"+elem, "map["+r.key()+"]"+elem, "Pair["+elem+", "+r.key()+"]", "List["+elem+"]",
		"struct{ a, B "+elem+" }", "struct{ _ int; C "+elem+" `cbor:\"c\"` }",
	)
}

const randomState = `package app

import (
	"math/big"
	"net/netip"
	"time"
)

type Pair[A, B any] struct { First A; second B }
type List[E any] []E

//syncgen:state
type S struct {
	_ *Pair[Pair[netip.Addr, big.Int], time.Time]
%s}

%s`

const randomTest = `package app

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/syncgen/syncgen/runtime/wire"
)

// fill makes every part of v non-zero, down to some depth.
func fill(v reflect.Value, depth int) {
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(-int64(depth))
	case v.CanUint():
		v.SetUint(uint64(depth))
	case kind == reflect.String:
		v.SetString("s")
	case kind == reflect.Struct:
		for f, field := range v.Fields() {
			if f.Name != "_" && (f.IsExported() || f.PkgPath == "example.com/app") {
				fill(field, depth)
			}
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), depth)
		}
	case depth == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth-1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, depth)
		fill(value, depth-1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	}
}

func TestRoundTrip(t *testing.T) {
	var s, decoded, cloned S
	fill(reflect.ValueOf(&s).Elem(), 4)
	schema := sCodec{}.schema()
	data, err := wire.EncodeState(nil, &s, schema.Encode)
	if want, _ := wire.EncodeState(nil, &s, wire.EncodeAny[S]); err != nil || !bytes.Equal(data, want) {
		t.Fatal("generated code and reflection disagree", err)
	}
	if err := wire.DecodeState(data, &decoded, schema.Decode); err != nil || !reflect.DeepEqual(decoded, s) {
		t.Error("decoding changed the state", err)
	}
	if err := wire.CloneState(&cloned, &s, schema.Clone); err != nil || !reflect.DeepEqual(cloned, s) {
		t.Error("cloning changed the state", err)
	}
	if _, err := wire.EncodeState(nil, &[]*S{&s, &cloned}, wire.EncodeAny[S]); err != nil {
		t.Error("the clone shares memory:", err)
	}
}
`
