package shapes

import (
	"bytes"
	"container/list"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A patcher makes and applies the patches of an S, and fails a test on any error.
type patcher[S any] struct {
	*wire.Patcher
	t       testing.TB
	schema  *runtime.Schema[S]
	shape   *schema.Type
	decoded wire.Patch
}

func newPatcher[S any](t testing.TB, s *runtime.Schema[S]) *patcher[S] {
	t.Helper()
	dynamic, err := wire.DynamicOf(reflect.TypeFor[S](), reflect.TypeFor[S]())
	if err != nil {
		t.Fatal(err)
	}
	return &patcher[S]{Patcher: wire.NewPatcher(reflect.TypeFor[S](), dynamic.Shape()), t: t, schema: s, shape: dynamic.Shape()}
}

func valueOf[S any](state *S) reflect.Value { return reflect.ValueOf(state).Elem() }

func (p *patcher[S]) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *patcher[S]) encode(state *S) []byte { return encode(p.t, state, p.schema.Encode) }

func (p *patcher[S]) decode(data []byte) *S {
	state := new(S)
	p.must(wire.DecodeState(data, state, p.schema.Decode))
	return state
}

func (p *patcher[S]) apply(state *S, patch []byte) {
	p.t.Helper()
	p.must(p.Decode(&p.decoded, patch))
	if !p.decoded.Apply(valueOf(state)) {
		p.t.Fatalf("the patch does not fit: %s", diagnose(patch))
	}
}

func (p *patcher[S]) want(what string, state *S, data []byte) {
	p.t.Helper()
	if got := p.encode(state); !bytes.Equal(got, data) {
		p.t.Fatalf("%s:\n%s\nwant\n%s", what, diagnose(got), diagnose(data))
	}
}

// wantUntyped checks what a change makes of a stored state, without Go types.
func (p *patcher[S]) wantUntyped(state, change, want []byte) {
	p.t.Helper()
	v, err := patch.Parse(p.shape, state)
	p.must(err)
	fits, err := v.Apply(p.shape, change)
	p.must(err)
	if got := v.Append(nil); !fits || !bytes.Equal(got, want) {
		p.t.Fatalf("without types, %s fits: %t, and gives\n%s\nwant\n%s", diagnose(change), fits, diagnose(got), diagnose(want))
	}
}

func (p *patcher[S]) diffWhole(before, after *S) ([]byte, error) {
	var whole wire.Undo
	whole.Footprint.Add()
	return p.DiffFrom(nil, []*wire.Undo{&whole}, valueOf(before), valueOf(after))
}

func diagnose(data []byte) string {
	mode, _ := cbor.DiagOptions{CBORSequence: true, MaxNestedLevels: 1000}.DiagMode()
	text, err := mode.Diagnose(data)
	if err != nil && len(data) > 0 {
		return string(data)
	}
	return text
}

func TestPatches(t *testing.T) {
	t.Run("generated", func(t *testing.T) { patches(t, everythingCodec{}.schema()) })
	t.Run("reflected", func(t *testing.T) { patches(t, boxCodec[everything]{}.schema()) })
	t.Run("directed", func(t *testing.T) { patches(t, directedCodec{}.schema()) })
	t.Run("type arguments", func(t *testing.T) {
		patches(t, crateCodec[any]{}.schema())
		patches(t, crateCodec[[]colour]{}.schema())
		patches(t, crateCodec[*list.List]{}.schema())
		patches(t, crateCodec[[]*account]{}.schema())
		patches(t, crateCodec[map[string]map[bool]pair[[]byte, nest]]{}.schema())
		patches(t, boxCodec[octet]{}.schema())
		patches(t, boxCodec[bool]{}.schema())
		patches(t, boxCodec[float32]{}.schema())
		patches(t, boxCodec[[100]byte]{}.schema())
		patches(t, boxCodec[**[]point]{}.schema())
	})
}

// patches runs a batch of random calls on each of many random states.
func patches[S any](t *testing.T, s *runtime.Schema[S]) {
	t.Helper()
	const batch = 4
	var (
		saved [batch]wire.Undo
		seed  uint64
	)
	defer func() {
		if t.Failed() {
			t.Logf("%T, seed %d", new(S), seed)
		}
	}()
	p := newPatcher(t, s)
	for seed = range uint64(seeds) {
		r, state := rand.New(rand.NewPCG(seed, 1)), random[S](seed)
		lengthen(r, valueOf(state))
		states := [][]byte{p.encode(state)}
		state = p.decode(states[0])
		committed, memory := p.decode(states[0]), addresses(valueOf(state), nil)

		var (
			joined []byte
			undos  []*wire.Undo
		)
		for i := range batch {
			c := newCall(r, valueOf(state))
			saved[i].Footprint, undos = *c.footprint(), append(undos, &saved[i])
			if !p.Save(&saved[i], valueOf(state), 0) {
				t.Fatal("Save gave up without a limit")
			}
			c.run(valueOf(state))
			patch, err := p.Diff(nil, &saved[i], valueOf(state))
			p.must(err)
			states, joined = append(states, p.encode(state)), append(joined, patch...)

			changed := !bytes.Equal(states[i], states[i+1])
			if len(patch) > 0 != changed || wire.EqualStates(valueOf(committed), valueOf(state)) == changed {
				t.Fatalf("the state changed: %t, but Equal or this patch disagrees: %s", changed, diagnose(patch))
			}
			// The other copy has other addresses, and this footprint another order.
			again, err := p.DiffFrom(nil, []*wire.Undo{{Footprint: *c.footprint()}}, valueOf(committed), valueOf(state))
			if p.must(err); !bytes.Equal(again, patch) {
				t.Fatalf("against another copy the patch is\n%s\nwant\n%s", diagnose(again), diagnose(patch))
			}
			p.apply(committed, patch)
			p.want("after the patch", committed, states[i+1])
		}

		shared, err := p.DiffFrom(nil, undos, valueOf(p.decode(states[0])), valueOf(state))
		p.must(err)
		for _, patch := range [][]byte{joined, shared} {
			follower := p.decode(states[0])
			p.apply(follower, patch)
			p.want("after the batch", follower, states[batch])
			p.wantUntyped(states[0], patch, states[batch])
		}

		source := p.decode(states[0])
		p.must(p.Restore(undos, valueOf(committed), valueOf(source)))
		p.want("the source of Restore", source, states[0])
		scribble(valueOf(source))
		p.want("after Restore", committed, states[0])

		for i := batch - 1; i >= 0; i-- {
			p.Undo(&saved[i])
			p.want("after Undo", state, states[i])
		}
		if !reflect.DeepEqual(addresses(valueOf(state), nil), memory) {
			t.Fatal("Undo left values at other addresses")
		}
	}
}

// addresses adds to a set those of the pointers, slices and maps in v, but for opaque values.
func addresses(v reflect.Value, set map[uintptr]bool) map[uintptr]bool {
	if set == nil {
		set = map[uintptr]bool{}
	}
	switch kind := v.Kind(); {
	case kind == reflect.Interface && !v.IsNil():
		addresses(settable(v.Elem()), set)
	case opaque(v.Type()) || v.Type().Name() == "Stack[github.com/syncgen/syncgen/internal/test/shapes.rule]":
	case kind == reflect.Struct:
		for i := range v.NumField() {
			addresses(field(v, i), set)
		}
	case kind == reflect.Pointer && !v.IsNil():
		set[v.Pointer()] = true
		addresses(v.Elem(), set)
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		if kind != reflect.Array {
			set[v.Pointer()] = true
		}
		for _, part := range v.Seq2() {
			addresses(settable(part), set)
		}
	}
	return set
}
