package shapes

import (
	"bytes"
	"container/list"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"time"
	"unique"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/syncgen/syncgen/internal/test/shapes/foreign"
)

// random returns the value of T that a seed stands for. Two calls share no
// memory, and their maps iterate in different orders.
func random[T any](seed uint64) *T {
	v := new(T)
	fill(rand.New(rand.NewPCG(seed, 0)), reflect.ValueOf(v).Elem(), 5)
	return v
}

// field returns a field that can be set, exported or not.
func field(v reflect.Value, i int) reflect.Value {
	return reflect.NewAt(v.Field(i).Type(), v.Field(i).Addr().UnsafePointer()).Elem()
}

// bitsOf favours the edges of every width.
func bitsOf(r *rand.Rand) uint64 {
	if r.IntN(2) == 0 {
		return uint64(1)<<r.IntN(65) - uint64(r.IntN(2))
	}
	return r.Uint64() >> r.IntN(64)
}

func text(r *rand.Rand) string {
	s := ""
	for range r.IntN(4) {
		s += []string{"a", "é", "\xff", "\x00", "a prefix that is longer than a word"}[r.IntN(5)]
	}
	return s
}

func fill(r *rand.Rand, v reflect.Value, depth int) {
	if fillOpaque(r, v.Addr().Interface()) || fillDirected(r, v.Addr().Interface(), depth) {
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(bitsOf(r)) * int64(1-2*r.IntN(2)))
	case v.CanUint():
		v.SetUint(bitsOf(r))
	case v.CanFloat():
		v.SetFloat([]float64{0, math.Inf(-1), math.SmallestNonzeroFloat64, r.NormFloat64()}[r.IntN(4)])
	case v.CanComplex():
		v.SetComplex(complex(r.NormFloat64(), r.NormFloat64()))
	case kind == reflect.String:
		v.SetString(text(r))
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i), depth)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(r, field(v, i), depth)
		}
	case depth == 0 || r.IntN(4) == 0: // nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), depth-1)
	case kind == reflect.Slice:
		n := r.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(r, v.Index(i), depth-1)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range r.IntN(5) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(r, key, 0)
			fill(r, value, depth-1)
			v.SetMapIndex(key, value)
		}
	}
}

// fillOpaque fills the types that have rules about their own insides.
func fillOpaque(r *rand.Rand, p any) bool {
	var set func()
	switch p := p.(type) {
	case *deadline:
		return fillOpaque(r, (*time.Time)(p))
	case *time.Time:
		set = func() {
			*p = time.Unix(r.Int64N(1<<40)-1<<39, r.Int64N(2)*r.Int64N(1e9)).UTC()
			if offset := r.IntN(3) * (r.IntN(100_000) - 50_000); offset != 0 {
				*p = p.In(time.FixedZone("", offset))
			}
		}
	case *netip.Addr:
		set = func() {
			*p = netip.AddrFrom4([4]byte{10, 0, 0, byte(r.Uint32())})
			if r.IntN(2) == 0 {
				*p = netip.AddrFrom16(p.As16()).WithZone(text(r))
			}
		}
	case *big.Int:
		set = func() { p.Lsh(big.NewInt(int64(r.Uint64()|1)), r.UintN(200)) }
	case *url.URL:
		set = func() { *p = url.URL{Scheme: "https", User: url.User("ann"), Host: fmt.Sprint("h", r.Uint32())} }
	case *foreign.Token:
		set = func() { *p = foreign.NewToken(fmt.Sprint(r.Uint32()), "") }
	default:
		return false
	}
	if r.IntN(4) > 0 {
		set()
	}
	return true
}

// fillDirected fills interfaces, and the types that are stored through others.
func fillDirected(r *rand.Rand, p any, depth int) bool {
	pick := func(cases ...any) {
		if i := r.IntN(len(cases) + 1); depth > 0 && i < len(cases) {
			held := reflect.New(reflect.TypeOf(cases[i])).Elem()
			fill(r, held, depth-1)
			reflect.ValueOf(p).Elem().Set(held)
		}
	}
	switch p := p.(type) {
	case *rule:
		pick(is(""), new(is), &not{}, some{}, &some{})
	case *any:
		pick(0, int8(0), uint64(0), float32(0), 0i, "", true, []any{}, []byte{}, map[string]any{}, map[string][]int{}, [][]any{})
	case *[1]any:
		p[0] = []any{nil, r.Int(), text(r)}[r.IntN(3)]
	case *extra:
		*p = extra{[]any{point{r.Int32(), 1}, []any{time.Unix(r.Int64N(1e9), 0).UTC()}}}
	case **list.List:
		if r.IntN(4) > 0 {
			*p, _ = newList([]string{text(r), text(r)}[:r.IntN(3)])
		}
	case **time.Location:
		*p = []*time.Location{nil, time.UTC, time.FixedZone(text(r)+"=", r.IntN(9000))}[r.IntN(3)]
	case *bytes.Buffer:
		if s := text(r); s != "" {
			*p = *bytes.NewBufferString(s)
		}
	case *strings.Builder:
		p.WriteString(text(r))
		field(reflect.ValueOf(p).Elem(), 0).SetZero() // its own address, which a copy lacks
	case *unique.Handle[string]:
		*p = unique.Make(text(r))
	case *unique.Handle[point]:
		*p = []unique.Handle[point]{{}, unique.Make(point{}), unique.Make(point{r.Int32(), 1})}[r.IntN(3)]
	case **sync.Mutex:
		*p = new(sync.Mutex)
	case *sync.Mutex, *sync.RWMutex, **structpb.Value: // DeepEqual cannot compare messages; see TestMessages.
	default:
		return false
	}
	return true
}
