package shapes

import (
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"time"
	"unique"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/syncgen/syncgen/runtime/wire"
)

// A call makes random changes at the ends of some random paths.
type call struct {
	r     *rand.Rand
	paths [][]move
	done  bool
}

// A move is a step of a path.
type move struct {
	step        wire.Step
	index       int // of a field or an element
	key         reflect.Value
	ends        bool
	front, back int
}

func newCall(r *rand.Rand, state reflect.Value) *call {
	c := &call{r: r}
	for range 1 + r.IntN(6) {
		var path []move
		if len(c.paths) > 0 && r.IntN(2) == 0 { // It overlaps another.
			other := c.paths[r.IntN(len(c.paths))]
			path = slices.Clone(other[:r.IntN(len(other)+1)])
		}
		c.paths = append(c.paths, c.extend(state, path, 0))
	}
	return c
}

func (c *call) footprint() *wire.Footprint {
	f := new(wire.Footprint)
	for _, i := range c.r.Perm(len(c.paths)) {
		var steps []wire.Step
		for _, m := range c.paths[i] {
			steps = append(steps, m.step)
		}
		f.Add(steps...)
	}
	return f
}

// opaque reports whether [fill] has its own way with a type.
func opaque(t reflect.Type) bool {
	is, ok := opaqueTypes.Load(t)
	if !ok {
		r, p := rand.New(rand.NewPCG(0, 0)), reflect.New(t).Interface()
		is, _ = opaqueTypes.LoadOrStore(t, fillOpaque(r, p) || fillDirected(r, p, 0))
	}
	return is.(bool)
}

var opaqueTypes sync.Map

func pointee(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer && !v.IsNil() && !opaque(v.Type()) {
		v = v.Elem()
	}
	return v
}

// extend lengthens a path, of which the first n moves have led to v.
func (c *call) extend(v reflect.Value, path []move, n int) []move {
	v = pointee(v)
	if n == len(path) {
		m, ok := c.choose(v)
		if !ok || c.r.IntN(8) == 0 && (n > 0 || c.r.IntN(8) == 0) {
			return path
		}
		path = append(path, m)
	}
	if next := path[n].from(v); next.IsValid() {
		return c.extend(next, path, n+1)
	}
	return path
}

func (c *call) choose(v reflect.Value) (m move, ok bool) {
	switch kind := v.Kind(); {
	case opaque(v.Type()):
	case kind == reflect.Struct && v.NumField() > 0:
		m.index = c.r.IntN(v.NumField())
		m.step = wire.Field(v.Type().Field(m.index).Name)
		return m, true
	case kind == reflect.Slice && c.r.IntN(2) == 0:
		m.ends, m.front, m.back = true, c.r.IntN(3), c.r.IntN(2)
		m.step = wire.Ends(m.front, m.back)
		return m, true
	case kind == reflect.Slice || kind == reflect.Array:
		m.index = c.r.IntN(v.Len()+2) - 1
		m.step = wire.Index(m.index)
		return m, true
	case kind == reflect.Map:
		m.key = c.key(v)
		m.step = keyStep(m.key.Interface())
		return m, true
	}
	return m, false
}

// key returns a key of the map m, or a new one.
func (c *call) key(m reflect.Value) reflect.Value {
	if keys := m.MapKeys(); len(keys) > 0 && c.r.IntN(3) > 0 {
		slices.SortFunc(keys, compareKeys)
		return keys[c.r.IntN(len(keys))]
	}
	key := reflect.New(m.Type().Key()).Elem()
	fill(c.r, key, 0)
	return key
}

func compareKeys(a, b reflect.Value) int {
	encode := func(key reflect.Value) []byte {
		dynamic, _ := wire.DynamicOf(reflect.TypeFor[directed](), key.Type())
		data, _ := dynamic.Encode(key)
		return data
	}
	return slices.Compare(encode(a), encode(b))
}

func keyStep(key any) wire.Step {
	switch key := key.(type) {
	case string:
		return wire.Key(key)
	case bool:
		return wire.Key(key)
	case int64:
		return wire.Key(key)
	case level:
		return wire.Key(key)
	case point:
		return wire.Key(key)
	case digest:
		return wire.Key(key)
	case shade:
		return wire.Key(key)
	case [1]any:
		return wire.Key(key)
	case netip.Addr:
		return wire.Key(key)
	case unique.Handle[string]:
		return wire.Key(key)
	}
	panic(reflect.TypeOf(key))
}

// from returns the part of v that m leads to, as a copy if it is in a map.
func (m move) from(v reflect.Value) reflect.Value {
	switch {
	case m.ends || v.Kind() == reflect.Pointer:
	case m.key.IsValid():
		if found := v.MapIndex(m.key); found.IsValid() {
			return settable(found)
		}
	case v.Kind() == reflect.Struct:
		return field(v, m.index)
	case m.index >= 0 && m.index < v.Len():
		return v.Index(m.index)
	}
	return reflect.Value{}
}

func settable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (c *call) run(state reflect.Value) {
	for _, path := range c.paths {
		if !c.done {
			c.follow(state, path)
		}
	}
}

func (c *call) follow(v reflect.Value, path []move) {
	if len(path) == 0 {
		c.change(v, 4)
		return
	}
	v = pointee(v)
	m := path[0]
	switch next := m.from(v); {
	case (v.Kind() == reflect.Pointer || v.Kind() == reflect.Map) && v.IsNil():
		fill(c.r, v, 3)
	case m.ends:
		c.changeEnds(v, m.front, m.back)
	case m.key.IsValid() && c.r.IntN(4) == 0: // This may be on the way to the place.
		v.SetMapIndex(m.key, reflect.Value{})
		c.done = c.done || len(path) > 1 // No later path may put another value there.
	case m.key.IsValid() && !next.IsValid():
		v.SetMapIndex(m.key, c.fresh(v.Type().Elem()))
	case m.key.IsValid():
		c.follow(next, path[1:])
		v.SetMapIndex(m.key, next)
	case next.IsValid():
		c.follow(next, path[1:])
	}
}

func (c *call) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	fill(c.r, v, 3)
	return v
}

func (c *call) changeEnds(list reflect.Value, front, back int) {
	n := list.Len()
	for i := range n {
		if (i < front || i >= n-back) && c.r.IntN(2) == 0 {
			c.change(list.Index(i), 2)
		}
	}
	from := c.r.IntN(min(front, n) + 1)
	list.Set(list.Slice(from, max(from, n-c.r.IntN(back+1))))
	for range c.r.IntN(3) {
		list.Set(reflect.Append(list, c.fresh(list.Type().Elem())))
	}
}

// change changes v, as far as it can in place.
func (c *call) change(v reflect.Value, depth int) {
	r := c.r
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = []time.Time{p.Add(time.Hour), p.In(time.FixedZone("IST", 19800)), time.Unix(r.Int64N(1e9), 0), *p}[r.IntN(4)]
		return
	case *big.Int:
		p.Add(p, big.NewInt(r.Int64N(3)))
		return
	case **structpb.Value:
		if *p == nil || r.IntN(3) == 0 {
			*p = []*structpb.Value{nil, structpb.NewNumberValue(1)}[r.IntN(2)]
		} else {
			(*p).Kind = &structpb.Value_NumberValue{NumberValue: r.Float64()}
		}
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Interface && !v.IsNil() && r.IntN(4) > 0 && v.Elem().Kind() != reflect.Struct:
		held := settable(v.Elem())
		c.change(held, depth-1)
		v.Set(held)
	case v.CanFloat():
		v.SetFloat([]float64{math.NaN(), math.Copysign(0, -1), 0, r.Float64()}[r.IntN(4)])
	case kind == reflect.Func || v.Type().String() == "sync.Mutex" || v.Type().String() == "sync.RWMutex":
	case opaque(v.Type()) || depth < 0 || r.IntN(6) == 0:
		v.Set(c.fresh(v.Type()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if r.IntN(2) == 0 {
				c.change(field(v, i), depth)
			}
		}
	case kind == reflect.Array && v.Len() > 0:
		c.change(v.Index(r.IntN(v.Len())), depth)
	case kind == reflect.Pointer && !v.IsNil():
		c.change(v.Elem(), depth-1)
	case kind == reflect.Map && !v.IsNil():
		for range r.IntN(4) {
			c.follow(v, []move{{key: c.key(v)}})
		}
	case kind == reflect.Slice && v.Len() > 0:
		for i := 0; i < 3 && v.Len() > 0; i++ {
			c.changeList(v, depth)
		}
	default:
		v.Set(c.fresh(v.Type()))
	}
}

func (c *call) changeList(list reflect.Value, depth int) {
	i, n := c.r.IntN(list.Len()), list.Len()
	switch c.r.IntN(4) {
	case 0:
		reflect.Swapper(list.Interface())(i, c.r.IntN(n))
	case 1:
		reflect.Copy(list.Slice(i, n), list.Slice(i+1, n))
		list.SetLen(n - 1)
	case 2:
		list.Set(reflect.Append(list, c.fresh(list.Type().Elem())))
		reflect.Swapper(list.Interface())(i, n)
	default:
		c.change(list.Index(i), depth-1)
	}
}

// lengthen makes the lists in v longer than [fill] does, with many equal elements.
func lengthen(r *rand.Rand, v reflect.Value) {
	switch {
	case opaque(v.Type()):
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			lengthen(r, field(v, i))
		}
	case v.Kind() == reflect.Slice:
		for range r.IntN(12) {
			element := reflect.New(v.Type().Elem()).Elem()
			fill(rand.New(rand.NewPCG(r.Uint64N(3), 0)), element, 2)
			v.Set(reflect.Append(v, element))
		}
	}
}
