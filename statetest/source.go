package statetest

import (
	"bytes"
	"encoding"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// A source draws stored values of any type. They are few, so that calls meet on the
// same keys, and small, since a mutator may loop or allocate by a number.
type source struct {
	rand    *rand.Rand
	program *render.Program
	// given holds the user's values, and seen those that have occurred in this run.
	given, seen map[reflect.Type][][]byte
	// parsed holds the values that each type has made of the usual texts.
	parsed map[reflect.Type][][]byte
	// drawn has the types of which a value has been drawn.
	drawn map[reflect.Type]bool
}

const (
	// maxDepth is where recursive values end.
	maxDepth = 5
	// maxSeen bounds the values remembered of a type, and maxSeenBytes each of them.
	maxSeen, maxSeenBytes = 16, 256
	// maxSeenNumber keeps a number that has grown in the state from becoming an argument.
	maxSeenNumber = 10_000
)

var (
	numbers   = []int64{0, 0, 1, 1, 1, 2, 2, 3, 5, 10, 11, 20, 100, 101, 1000, -1, -1, -10}
	fractions = []float64{0, 1, 2, 0.1, 0.2, 0.3, -1.5, 1e16}
	words     = []string{"a", "a", "a", "b", "b", "b", "c", "d", "", "A", "a b", "é/1"}
	durations = []time.Duration{0, time.Second, time.Minute, time.Minute, time.Hour, -time.Second}
	// texts are offered to types that unmarshal themselves.
	texts = []string{
		"1", "2", "-3", "1.5", "a", "b", "10.0.0.1", "10.0.0.2", "10.0.0.0/8", "10.0.0.1:80", "https://example.com/a", "/b?c=d",
		"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002", "1.2.3", "2000-01-02", "{}", `{"a":1}`, "UTC",
	}
	builtInCases = []string{"bool", "int", "int", "float64", "string", "string", "[]any", "map[string]any"}
)

func newSource(r *rand.Rand, p *render.Program) *source {
	type pools = map[reflect.Type][][]byte
	return &source{rand: r, program: p, given: pools{}, seen: pools{}, parsed: pools{}, drawn: map[reflect.Type]bool{}}
}

// give adds one of the user's values. One in an interface serves for that interface
// and for its own type.
func (s *source) give(v reflect.Value) error {
	stored, err := s.program.ValueOf(v)
	if err == nil {
		s.given[v.Type()] = append(s.given[v.Type()], stored.Data)
	}
	if v.Kind() == reflect.Interface && !v.IsNil() {
		return s.give(v.Elem())
	}
	return err
}

// needed reports whether a value of the type of v, one of the user's, has been drawn.
func (s *source) needed(v reflect.Value) bool {
	return s.drawn[v.Type()] || v.Kind() == reflect.Interface && !v.IsNil() && s.needed(v.Elem())
}

func (s *source) forget() { clear(s.seen) }

// remember makes v and its parts likely to be drawn.
func (s *source) remember(v render.Value) {
	budget := 200
	s.visit(v, &budget)
}

func (s *source) visit(v render.Value, budget *int) {
	if *budget--; *budget < 0 || v.Shape == nil {
		return
	}
	seen := s.seen[v.Go]
	switch {
	case v.Go == nil || len(v.Data) > maxSeenBytes || isLarge(v):
	case slices.ContainsFunc(seen, func(data []byte) bool { return bytes.Equal(data, v.Data) }):
	case len(seen) < maxSeen:
		s.seen[v.Go] = append(seen, v.Data)
	default:
		seen[s.rand.IntN(maxSeen)] = v.Data
	}
	parts, _ := v.Target().Parts()
	for _, part := range parts {
		s.visit(part.Key, budget)
		s.visit(part.Value, budget)
	}
}

func isLarge(v render.Value) bool {
	if v.Shape.Kind != schema.Int && v.Shape.Kind != schema.Uint {
		return false
	}
	in := cbor.NewReader(v.Data)
	major, _ := in.Peek()
	return in.Head(major) > maxSeenNumber
}

func (s *source) rememberResults(results []reflect.Value) {
	for _, result := range results {
		if v, err := s.program.ValueOf(result); err == nil {
			s.remember(v)
		}
	}
}

// value appends a random value.
func (s *source) value(b []byte, t render.Type, depth int) []byte {
	s.drawn[t.Go] = true
	for _, pool := range [][][]byte{s.given[t.Go], s.seen[t.Go]} {
		if len(pool) > 0 && s.rand.IntN(5) < 2 {
			return append(b, pick(s.rand, pool...)...)
		}
	}
	if pool := s.unmarshalled(t); len(pool) > 0 && s.rand.IntN(8) > 0 {
		return append(b, pick(s.rand, pool...)...)
	}

	switch shape := t.Shape; {
	case shape.Kind == schema.Array:
		return s.collection(b, t, shape.Size, depth)
	case shape.Kind == schema.Struct:
		return s.fields(b, t, depth)
	case !isCollection(t) && shape.Kind != schema.Pointer && !shape.Kind.HasCases():
		return s.scalar(b, t)
	case depth >= maxDepth || s.rand.IntN(8) == 0:
		return append(b, cbor.Null)
	case shape.Kind == schema.Pointer:
		return render.TagTarget(s.value(b, t.Elem(), depth+1), len(b))
	case isCollection(t):
		return s.collection(b, t, s.rand.IntN(max(2, 5-depth)), depth)
	}
	return s.oneOf(b, t, depth)
}

func isCollection(t render.Type) bool {
	return t.Shape.Kind == schema.Slice || t.Shape.Kind == schema.Map
}

// collection appends an array, a slice or a map of n elements. A map may get fewer.
func (s *source) collection(b []byte, t render.Type, n, depth int) []byte {
	switch {
	case t.Shape.IsBytes():
		return cbor.AppendBytes(b, bytes.Repeat([]byte{pick[byte](s.rand, 0, 'a', 'b', 0xff)}, n))
	case t.Shape.Kind == schema.Map:
		entries := map[string][]byte{}
		for range n {
			entries[string(s.value(nil, t.Key(), depth+1))] = s.value(nil, t.Elem(), depth+1)
		}
		return appendMembers(b, entries)
	}
	b = cbor.AppendArray(b, n)
	for range n {
		b = s.value(b, t.Elem(), depth+1)
	}
	return b
}

func (s *source) fields(b []byte, t render.Type, depth int) []byte {
	fields := map[string][]byte{}
	for _, f := range t.Shape.Fields {
		fields[string(cbor.AppendString(nil, f.Name))] = s.value(nil, t.Field(f.Name), depth)
	}
	return appendMembers(b, fields)
}

func appendMembers(b []byte, byEncodedKey map[string][]byte) []byte {
	b = cbor.AppendMap(b, len(byEncodedKey))
	for _, key := range slices.Sorted(maps.Keys(byEncodedKey)) {
		b = append(append(b, key...), byEncodedKey[key]...)
	}
	return b
}

func (s *source) oneOf(b []byte, t render.Type, depth int) []byte {
	var names []string
	for _, c := range t.Shape.Fields {
		names = append(names, c.Name)
	}
	if t.Shape.Kind == schema.Any {
		names = append(names, builtInCases...)
	}
	if len(names) == 0 {
		return append(b, cbor.Null)
	}
	name := pick(s.rand, names...)
	return s.value(cbor.AppendString(cbor.AppendArray(b, 2), name), t.Case(name), depth+1)
}

func (s *source) scalar(b []byte, t render.Type) []byte {
	switch size := t.Shape.Size; t.Shape.Kind {
	case schema.Bool:
		return cbor.AppendBool(b, s.rand.IntN(2) == 0)
	case schema.Int:
		if t.Go == reflect.TypeFor[time.Duration]() {
			return cbor.AppendInt(b, int64(pick(s.rand, durations...)))
		}
		return cbor.AppendInt(b, min(pick(s.rand, numbers...), 1<<min(size-1, 16)-1))
	case schema.Uint:
		return cbor.AppendInt(b, min(max(0, pick(s.rand, numbers...)), 1<<min(size, 16)-1))
	case schema.Float:
		return s.float(b, size)
	case schema.Complex:
		return s.float(s.float(cbor.AppendArray(b, 2), size/2), size/2)
	case schema.String:
		return cbor.AppendString(b, pick(s.rand, words...))
	case schema.Time:
		zone := time.FixedZone("", pick(s.rand, 0, 0, 3600))
		return render.AppendTime(b, time.Now().Truncate(time.Hour).Add(pick(s.rand, durations...)).In(zone))
	}
	return append(b, cbor.Null) // the zero value of a type that marshals itself
}

func (s *source) float(b []byte, size int) []byte {
	f := pick(s.rand, fractions...)
	if size == 32 {
		return cbor.AppendFloat32(b, float32(f))
	}
	return cbor.AppendFloat64(b, f)
}

// unmarshalled returns the values that a type such as an address makes of the usual
// texts, since random bytes would not be valid ones.
func (s *source) unmarshalled(t render.Type) [][]byte {
	pool, known := s.parsed[t.Go]
	if known || t.Go == nil {
		return pool
	}
	picky := t.Converted()
	switch reflect.New(t.Go).Interface().(type) {
	case encoding.TextUnmarshaler, encoding.BinaryUnmarshaler, json.Unmarshaler, **time.Location:
		picky = t.Shape.Kind != schema.Time
	}
	for i := 0; picky && i < len(texts); i++ {
		if v, err := render.ParseWord(t, texts[i]); err == nil && s.decodes(v) {
			pool = append(pool, v.Data)
		}
	}
	s.parsed[t.Go] = pool
	return pool
}

func (s *source) decodes(v render.Value) bool {
	_, err := s.program.Decode(v.Go, v.Data)
	return err == nil
}
