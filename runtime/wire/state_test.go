package wire

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type node struct {
	Next *node
	Kids map[string]*node
	Nums []int
	N    int
	Ptr  *int
}

func TestSharing(t *testing.T) {
	leaf, kids, nums := &node{}, map[string]*node{}, []int{1, 2, 3}
	inside := &node{}
	inside.Ptr = &inside.N
	for _, test := range []struct {
		state *node
		want  string
	}{
		{&node{Next: leaf, Kids: map[string]*node{"a": leaf}}, `node.Kids["a"] and node.Next share`},
		{&node{Kids: kids, Next: &node{Kids: kids}}, "node.Kids and node.Next.Kids share"},
		{&node{Nums: nums[:2], Next: &node{Nums: nums[1:]}}, "node.Next.Nums and node.Nums share"},
		{&node{Nums: nums, Ptr: &nums[2]}, "node.Ptr and node.Nums share"},
		{inside, "node and node.Ptr share"},
	} {
		_, encodeErr := EncodeState(nil, test.state, EncodeAny[home])
		clone, cloneErr := cloned(test.state)
		wantError(t, encodeErr, test.want)
		wantError(t, cloneErr, test.want)
		if !errors.Is(encodeErr, ErrShared) || !errors.Is(cloneErr, ErrShared) {
			t.Errorf("%v or %v is not ErrShared", encodeErr, cloneErr)
		}
		if _, err := encoded(clone); err != nil || !reflect.DeepEqual(&clone, test.state) {
			t.Errorf("%s: the copy is not a whole tree: %+v, %v", test.want, clone, err)
		}
	}
}

func TestNeighboursDoNotShare(t *testing.T) {
	nums, nothing := []int{1, 2, 3}, new(struct{})
	_, err := encoded(struct {
		A, B, Empty []int
		P, Q        *struct{}
	}{nums[:1], nums[1:], nums[1:1], nothing, nothing})
	if err != nil {
		t.Error(err)
	}
}

func TestSharingAmongMany(t *testing.T) {
	state := make([]*int, 1000)
	for i := range state {
		state[i] = new(i)
	}
	must(encoded(state))
	state[900] = state[17]
	_, err := encoded(state)
	wantError(t, err, "[17] and", "[900] share")
}

func TestSharingAtEveryLevel(t *testing.T) {
	state := &node{}
	for range 100 {
		state = &node{Next: state, Kids: map[string]*node{"a": state}}
	}
	if _, err := encoded(state); !errors.Is(err, ErrShared) {
		t.Error(err)
	}
}

func TestCycle(t *testing.T) {
	a := &node{}
	a.Kids = map[string]*node{"b": {Next: a}}
	state := &node{Next: a}
	const want = `node.Next.Kids["b"].Next leads back to node.Next;`

	_, err := encoded(*state)
	wantError(t, err, want)
	clone, err := cloned(state)
	wantError(t, err, want)
	if _, err := encoded([]*node{&clone}); err != nil {
		t.Errorf("a failed copy still leads to the original: %v", err)
	}
	defer func() { wantError(t, recover().(error), want) }()
	Copy(*state, CloneAny[home])
}

// A child that points back to a large parent must not cost thousands of copies of it.
func TestCycleEndsAfterAFewLaps(t *testing.T) {
	root := &node{}
	root.Next = &node{Next: &node{Next: root}}
	visits := 0
	var clone func(c *Cloner, n *node)
	clone = func(c *Cloner, n *node) { visits++; ClonePointer(c, &n.Next, clone) }
	var c Cloner
	if ClonePointer(&c, &root, clone); !errors.Is(c.Err(), errCycle) || visits > 9 {
		t.Errorf("%v after %d visits", c.Err(), visits)
	}
}

func TestMakeMaps(t *testing.T) {
	type state struct {
		a, B  map[int]int
		Inner struct{ M map[int]int }
	}
	got := state{B: map[int]int{1: 2}}
	MakeMaps(&got)
	if want := (state{a: map[int]int{}, B: map[int]int{1: 2}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestLimit(t *testing.T) {
	type tree struct{ Left, Right *tree }
	var shared *tree
	for range 100 {
		shared = &tree{shared, shared}
	}
	table := map[int]string{}
	for i := range 100 {
		table[i] = strings.Repeat("x", 900)
	}
	lines := slices.Collect(maps.Values(table))
	for name, encode := range map[string]func(*Encoder){
		"string":          func(e *Encoder) { EncodeString(e, new(strings.Repeat("x", 1<<20))) },
		"bytes":           func(e *Encoder) { EncodeAny[home](e, new([1 << 16]byte)) },
		"lines":           func(e *Encoder) { EncodeSlice(e, &lines, EncodeString) },
		"reflected lines": func(e *Encoder) { EncodeAny[home](e, &lines) },
		"map":             func(e *Encoder) { EncodeMap(e, &table, EncodeInt, EncodeString) },
		"reflected map":   func(e *Encoder) { EncodeAny[home](e, &table) },
		"numbers":         func(e *Encoder) { EncodeSlice(e, new(make([]float64, 900)), EncodeFloat) },
		"shared pointers": func(e *Encoder) { EncodeAny[home](e, &shared) },
	} {
		var e Encoder
		e.Limit(1000)
		encode(&e)
		Locate(&e, shared)
		if _, err := e.Result(); !errors.Is(err, ErrOverLimit) || len(e.buf) > 2000 {
			t.Errorf("%s: got %v after %d bytes", name, err, len(e.buf))
		}
	}

	var e Encoder
	want := must(encoded(table))
	e.Limit(len(want))
	EncodeAny[home](&e, &table)
	if got, err := e.Result(); !slices.Equal(got, want) {
		t.Errorf("a value that just fits has another encoding: %v", err)
	}
}

func BenchmarkMillionEntries(b *testing.B) {
	type table = map[string]int64
	state := table{}
	for i := range 1_000_000 {
		state["user/"+strconv.Itoa(i)] = int64(i)
	}
	encode := func(e *Encoder, p *table) { EncodeMap(e, p, EncodeString, EncodeInt) }
	data := must(EncodeState(nil, &state, encode))
	for _, pass := range []struct {
		name string
		run  func() error
	}{
		{"encode", func() error { _, err := EncodeState(nil, &state, encode); return err }},
		{"decode", func() error {
			return DecodeState(data, new(table), func(d *Decoder, p *table) { DecodeMap(d, p, DecodeString, DecodeInt) })
		}},
		{"clone", func() error {
			return CloneState(new(table), &state, func(c *Cloner, dst, src *table) { *dst = *src; CloneMap(c, dst, nil) })
		}},
	} {
		b.Run(pass.name, func(b *testing.B) {
			for b.Loop() {
				if err := pass.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
