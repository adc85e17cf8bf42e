package typed

import (
	"bytes"
	"container/heap"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/stack"
	"github.com/syncgen/syncgen/runtime/wire"
)

type job struct {
	Name  string
	Tries int
	Tags  []string
}

type node struct {
	N        int
	Next     *node
	Children []*node
	ByName   map[string]*node
}

type plain struct {
	N      int
	F      float64
	At     time.Time
	Names  map[string]string
	Jobs   map[string]job
	Sets   map[string]map[int]bool
	ByTime map[time.Time]int
	ByAny  map[any]int
	List   []int
	Queue  []job
	Blob   []byte
	Any    any
	A, B   *node
}

func count(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// These are the examples in docs/spec/patches.md, and pin the format.
func TestFormat(t *testing.T) {
	f := open(t, plain{Names: map[string]string{"a": "x"}, Jobs: map[string]job{"j": {}}, List: count(5), Blob: []byte("abc"), Any: []int{1}})
	for _, test := range []struct {
		call func(*plain)
		want string
	}{
		{func(*plain) {}, ""},
		{func(s *plain) { s.N = 7 }, "84 00 00 614e 07"},
		{func(s *plain) { delete(s.Names, "a") }, "84 01 00 654e616d6573 6161"},
		{func(s *plain) { s.Jobs["j"] = job{Name: "n", Tries: 2} }, "86 00 00 644a6f6273 616a 644e616d65 616e  84 00 02 655472696573 02"},
		{func(s *plain) { s.List = append(s.List[1:], 9) }, "85 02 00 644c697374 86 000100 040001 8109"},
		{func(s *plain) { s.Blob = append(s.Blob, 'd') }, "85 02 00 64426c6f62 83 030001 4164"},
		{func(s *plain) { s.Any = []int{} }, "86 02 00 63416e79 655b5d696e74 83 000100 80"},
	} {
		if got, want := hex.EncodeToString(f.run(test.call)), strings.ReplaceAll(test.want, " ", ""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNearlyEqualValuesDiffer(t *testing.T) {
	f := open(t, plain{})
	for i, call := range []func(*plain){
		func(s *plain) { s.F = math.Copysign(0, -1) },
		func(s *plain) { s.F = math.NaN() },
		func(s *plain) { s.F = math.Float64frombits(math.Float64bits(s.F) + 1) },
		func(s *plain) { s.List = []int{} },
		func(s *plain) { s.List = nil },
		func(s *plain) { s.Names = map[string]string{} },
		func(s *plain) { s.Names[""] = "" },
		func(s *plain) { s.Names = nil },
		func(s *plain) { s.Any = []int(nil) },
		func(s *plain) { s.Any = []int64(nil) },
		func(s *plain) { s.A = new(node) },
		func(s *plain) { s.At = s.At.In(time.FixedZone("", 60)) },
	} {
		if len(f.run(call)) == 0 || len(f.run(func(*plain) {})) > 0 {
			t.Errorf("call %d has no patch, or doing nothing then has one", i)
		}
	}
}

func TestDiffLeavesTheStoredForm(t *testing.T) {
	now := time.Now()
	f := open(t, plain{})
	f.run(func(s *plain) { s.At = now }, in("At"))
	loaded := Unwrap[plain](must(f.state.Decode(f.stored())))
	if f.s.At != loaded.At {
		t.Errorf("got %#v, want %#v", f.s.At, loaded.At)
	}
	if patch := f.run(func(s *plain) { s.At = now }); len(patch) > 0 || f.s.At != loaded.At {
		t.Errorf("with the patch %x, got %#v, want %#v", patch, f.s.At, loaded.At)
	}
}

func TestFailuresNameThePathAndAreUndone(t *testing.T) {
	for _, test := range []struct {
		call func(*plain)
		path path
		want string
	}{
		{func(s *plain) { s.Any = []any{1, job{}} }, in("Any"), "plain.Any[1]: typed.job is not one of the cases"},
		{func(s *plain) { s.A.Next = s.A }, in("A"), "plain.A.Next.Next leads back to plain.A.Next"},
		{func(s *plain) { s.A.Children = append(s.A.Children, s.A) }, in("A"), "leads back to plain.A.Children[0]"},
		{func(s *plain) { s.B = s.A }, nil, "plain.A and plain.B share memory"},
		{func(s *plain) { s.ByTime[time.Now()] = 1 }, in("ByTime"), "plain.ByTime: a map key would not equal itself"},
		{func(s *plain) { s.ByAny[math.NaN()] = 1 }, in("ByAny", wire.Key[any](math.NaN())), "plain.ByAny: a float in a map key"},
		{func(s *plain) { s.ByAny[&job{}] = 1 }, nil, "is not one of the cases"},
		{func(s *plain) {
			for range 100 {
				s.B = &node{Children: []*node{s.B, s.B}}
			}
		}, nil, "share memory"},
	} {
		f := open(t, plain{A: &node{Children: []*node{}}, ByTime: map[time.Time]int{}, ByAny: map[any]int{1: 1}})
		before, committed := f.stored(), must(f.state.Clone())
		_, err := f.try(test.call, test.path)
		wantError(t, err, test.want)
		if f.Undo(&f.undo); !bytes.Equal(f.stored(), before) {
			t.Errorf("%s: Undo left %+v", test.want, f.s)
		}

		test.call(f.s)
		_, err = f.DiffFrom(nil, []*wire.Undo{&f.undo}, committed.Struct(), f.state.Struct())
		wantError(t, err, test.want)
		if err := f.Restore([]*wire.Undo{&f.undo}, f.state.Struct(), committed.Struct()); err != nil || !bytes.Equal(f.stored(), before) {
			t.Errorf("%s: Restore left %+v: %v", test.want, f.s, err)
		}
		f.run(func(s *plain) { s.N++ })
	}
}

// The values are equal, so only the check for a tree can find what is wrong.
func TestSharingOfEqualValues(t *testing.T) {
	f := open(t, plain{A: &node{N: 1}, B: &node{N: 1}})
	committed := must(f.state.Clone())
	f.undo.Footprint.Add(in("A")...)
	f.undo.Footprint.Add(in("B")...)
	f.undo.Footprint.CheckTree()
	f.Save(&f.undo, f.state.Struct(), 0)
	f.s.B = f.s.A
	if _, err := f.Diff(nil, &f.undo, f.state.Struct()); !errors.Is(err, wire.ErrShared) {
		t.Errorf("got %v", err)
	}
	if err := f.Restore([]*wire.Undo{&f.undo}, f.state.Struct(), committed.Struct()); err != nil || f.s.A == f.s.B {
		t.Errorf("the pointers are still one: %v", err)
	}
}

func TestOddKeysInAFootprint(t *testing.T) {
	f := open(t, plain{ByAny: map[any]int{0.0: 1}, ByTime: map[time.Time]int{}})
	key := func(k any) path { return in("ByAny", wire.Key(k)) }
	once := f.run(func(s *plain) { s.ByAny[0.0]++ }, key(0.0))
	if twice := f.run(func(s *plain) { s.ByAny[0.0]++ }, key(0.0), key(math.Copysign(0, -1))); len(twice) != len(once) {
		t.Errorf("two spellings of one key gave %x", twice)
	}
	f.run(func(s *plain) { s.ByAny[nil]++ }, key(nil), key([]int{1}), key(job{}.Name), in("ByTime", wire.Key(time.Now())))
	f.run(func(s *plain) { s.ByAny[1]++ }, in("ByAny", wire.Key(1))) // The key's type is not the map's.
}

func TestKeyOnTheWayIsDeleted(t *testing.T) {
	f := open(t, plain{Sets: map[string]map[int]bool{"a": {1: true}}})
	f.run(func(s *plain) {
		delete(s.Sets["a"], 1)
		delete(s.Sets, "a")
	}, in("Sets", wire.Key("a"), wire.Key(1)))
	f.Undo(&f.undo)
	f.want(plain{Sets: map[string]map[int]bool{"a": {1: true}}})

	// One call deletes the key on its way, and so the next finds it absent and may put anything there.
	var first, second wire.Undo
	first.Footprint.Add(in("Jobs", wire.Key("j"), wire.Field("Tags"))...)
	second.Footprint.Add(in("Jobs", wire.Key("j"), wire.Field("Tries"))...)
	f.s.Jobs = map[string]job{"j": {Name: "old"}}
	before := must(f.state.Clone())
	f.s.Jobs["j"] = job{Name: "new", Tries: 1}
	if f.applyTo(before, must(f.DiffFrom(nil, []*wire.Undo{&first, &second}, before.Struct(), f.state.Struct()))); !Equal(before, f.state) {
		t.Errorf("got %+v", Unwrap[plain](before))
	}
}

func TestSaveGivesUp(t *testing.T) {
	f := open(t, plain{List: count(1000), Blob: make([]byte, 10_000), Sets: map[string]map[int]bool{"big": {}, "small": {1: true}}})
	for i := range 1000 {
		f.s.Sets["big"][i], f.s.A = true, &node{Next: f.s.A}
	}
	for _, p := range []path{nil, in("List"), in("Blob"), in("A"), in("Sets"), in("Sets", wire.Key("big")), in("List", wire.Ends(500, 0))} {
		if f.save(100, p) {
			t.Errorf("%v was saved", p)
		}
		if _, err := f.Diff(nil, &f.undo, f.state.Struct()); err == nil {
			t.Error("Diff succeeded with nothing to compare with")
		}
	}
	if !f.save(100, in("List", wire.Ends(1, 1)), in("Blob", wire.Index(5)), in("Sets", wire.Key("small")), in("Sets", wire.Key("big"), wire.Key(5))) {
		t.Error("a small footprint was not saved")
	}
}

func TestDeepValues(t *testing.T) {
	const depth = stack.Levels + 100
	for name, wrap := range map[string]func(int, *node) *node{
		"pointers": func(i int, n *node) *node { return &node{N: i, Next: n} },
		"slices":   func(i int, n *node) *node { return &node{Children: []*node{{N: 1}, n, {N: 2}}} },
		"maps":     func(i int, n *node) *node { return &node{ByName: map[string]*node{"n": n}} },
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, plain{})
			for i := range depth {
				f.s.A = wrap(i, f.s.A)
			}
			before := f.stored()
			change := f.run(func(s *plain) { s.A = wrap(-1, s.A) }, in("A"))
			if len(change) > 30*depth {
				t.Errorf("the patch has %d bytes", len(change))
			}
			f.wantUntyped(before, change)
			if f.Undo(&f.undo); !bytes.Equal(f.stored(), before) {
				t.Error("Undo left another value")
			}
		})
	}
}

type intHeap struct{ list *[]int }

func (h intHeap) Len() int           { return len(*h.list) }
func (h intHeap) Less(i, j int) bool { return (*h.list)[i] < (*h.list)[j] }
func (h intHeap) Swap(i, j int)      { (*h.list)[i], (*h.list)[j] = (*h.list)[j], (*h.list)[i] }
func (h intHeap) Push(x any)         { *h.list = append(*h.list, x.(int)) }
func (h intHeap) Pop() any {
	*h.list = (*h.list)[:h.Len()-1]
	return nil
}

func TestListPatchesAreSmall(t *testing.T) {
	blob := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
	for name, test := range map[string]struct {
		call func(*plain)
		most int
	}{
		"pop":           {func(s *plain) { s.List = s.List[1:] }, 13},
		"insert":        {func(s *plain) { s.List = slices.Insert(s.List, 5000, -1) }, 16},
		"filter":        {func(s *plain) { s.List = slices.DeleteFunc(s.List, func(n int) bool { return n%100 == 0 }) }, 420},
		"heap push":     {func(s *plain) { heap.Push(intHeap{&s.List}, -1) }, 120},
		"heap pop":      {func(s *plain) { heap.Pop(intHeap{&s.List}) }, 120},
		"move to front": {func(s *plain) { s.List = slices.Insert(slices.Delete(s.List, 7000, 7001), 0, 7000) }, 30},
		"slide":         {func(s *plain) { s.List = append(s.List[1000:], -1, -2) }, 30},
		"bytes":         {func(s *plain) { s.Blob = slices.Concat(s.Blob[:10], []byte("new"), s.Blob[10:90_000], s.Blob[90_500:]) }, 40},
	} {
		f := open(t, plain{List: count(10_000), Blob: slices.Clone(blob)})
		if n := len(f.run(test.call)); n > test.most {
			t.Errorf("%s: %d bytes, want at most %d", name, n, test.most)
		}
	}
}

// Work in proportion to a list's length would show as its memory moving.
func TestEndsLeaveTheMiddleInPlace(t *testing.T) {
	f := open(t, plain{List: count(100_000)})
	f.load(f.stored())
	follower := must(f.state.Clone())
	for _, state := range []State{f.state, follower} {
		list := Unwrap[plain](state).List
		defer func(middle *int) {
			if list := Unwrap[plain](state).List; &list[400] != middle {
				t.Error("the list has moved")
			}
		}(&list[500])
	}
	for i := range 100 {
		call := func(s *plain) { s.List = append(s.List[1:], i) }
		patch := must(f.try(call, in("List", wire.Ends(1, 0))))
		f.Undo(&f.undo)
		if !f.applyTo(f.state, patch) || !f.applyTo(follower, patch) || len(patch) > 30 {
			t.Fatalf("got the patch %x", patch)
		}
	}
	f.want(plain{List: append(count(100_000)[100:], count(100)...)})
}

type indexed struct {
	Jobs   map[int]*job
	Order  []job
	At     time.Time
	byName map[string]*job
	names  []string
	oldest *job
	hook   func()
}

func (s *indexed) rebuild() {
	s.byName = map[string]*job{}
	for _, j := range s.Jobs {
		s.byName[j.Name] = j
	}
}

func newIndexed(t testing.TB, n int) *fixture[indexed] {
	t.Helper()
	f := open(t, indexed{Jobs: map[int]*job{}, Order: []job{{Name: "first"}}, names: []string{"a", "b"}, hook: func() {}})
	for i := range n {
		f.s.Jobs[i] = &job{Name: strconv.Itoa(i), Tags: []string{"t"}}
	}
	f.s.rebuild()
	f.s.oldest = &f.s.Order[0]
	return f
}

func TestUndoKeepsDerivedFieldsRight(t *testing.T) {
	f := newIndexed(t, 1000)
	before, seven, index := f.stored(), f.s.Jobs[7], f.s.byName
	if !f.save(50, in("Jobs", wire.Key(7)), in("byName", wire.Key("7")), in("byName", wire.Key("new")), in("names"), in("Order"), in("oldest"), in("At")) {
		t.Fatal("Save gave up")
	}
	s := f.s
	s.Jobs[7].Tags[0] = "changed"
	s.Jobs[7] = &job{Name: "new"}
	delete(s.byName, "7")
	s.byName["new"], s.names[0], s.At = s.Jobs[7], "z", time.Now()
	s.oldest.Tries++
	s.Order = append(s.Order, job{})
	s.oldest = &s.Order[0]
	must(f.Diff(nil, &f.undo, f.state.Struct()))

	if !f.Undo(&f.undo) {
		t.Error("Undo is not exact")
	}
	index["probe"] = nil
	if !bytes.Equal(f.stored(), before) || s.Jobs[7] != seven || s.byName["7"] != seven || len(s.byName) != 1001 ||
		s.names[0] != "a" || s.oldest != &s.Order[0] || s.hook == nil {
		t.Errorf("Undo left %+v", s.Order)
	}
}

func TestLargeDerivedFieldIsLeftToBeRebuilt(t *testing.T) {
	f := newIndexed(t, 1000)
	var earlier wire.Undo
	earlier.Footprint.Add(in("byName", wire.Key("1"))...)
	f.Save(&earlier, f.state.Struct(), 50)
	if !f.save(50, in("Jobs", wire.Key(7)), in("byName")) {
		t.Fatal("Save gave up for a derived field")
	}
	f.s.Jobs[7].Tries++
	if f.Undo(&f.undo) || f.s.Jobs[7].Tries != 0 {
		t.Error("Undo claims to be exact, or has not restored the stored fields")
	}
	f.s.rebuild()
	if f.Undo(&earlier) {
		t.Error("what was saved before a rebuild is said to be exact")
	}
}

type linked struct {
	N    int
	ring *node
}

func TestDerivedFieldWithACycle(t *testing.T) {
	f := open(t, linked{ring: &node{Next: &node{}}})
	f.s.ring.Next.Next = f.s.ring
	must(f.try(func(s *linked) { s.ring.Next.N, s.ring.Next.Next, s.ring = 1, nil, nil }))
	if !f.Undo(&f.undo) || f.s.ring.Next.Next != f.s.ring || f.s.ring.Next.N != 0 {
		t.Errorf("got %+v", f.s.ring)
	}
}

type timed struct {
	At     time.Time
	byTime map[time.Time]bool
}

func (s *timed) rebuild() { s.byTime = map[time.Time]bool{s.At: true} }

func TestDerivedCopyOfASettledValue(t *testing.T) {
	f := open(t, timed{})
	f.run(func(s *timed) {
		s.At = time.Now()
		s.rebuild()
	})
	if !f.s.byTime[f.s.At] {
		t.Error("the index has the time as it was before it was stored")
	}
}

func TestSize(t *testing.T) {
	f := open(t, plain{List: count(100)})
	size := len(f.stored())
	if got := f.state.Size(size); got != size {
		t.Errorf("got %d, want %d", got, size)
	}
	if got := f.state.Size(size - 1); got < size {
		t.Errorf("got %d, which is not over the limit", got)
	}
	for range 100 { // Its encoding would have 2¹⁰⁰ nodes.
		f.s.A = &node{Children: []*node{f.s.A, f.s.A}}
	}
	if got := f.state.Size(1 << 16); got <= 1<<16 {
		t.Errorf("got %d", got)
	}
}
