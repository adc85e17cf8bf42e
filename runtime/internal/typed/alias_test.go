package typed

import (
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/wire"
)

type keyed struct {
	N    int
	seen map[*node]bool
}

func TestUndoReachesTheKeysOfADerivedMap(t *testing.T) {
	key := &node{}
	f := open(t, keyed{seen: map[*node]bool{key: true}})
	must(f.try(func(*keyed) { key.N++ }, in("seen")))
	if f.Undo(&f.undo) && key.N != 0 {
		t.Error("Undo claims to be exact, and has left a write behind a key")
	}
}

// The footprint and the call each parse the time, and so each get a zone of their own.
func TestKeyThatDiffersEachTimeItIsComputed(t *testing.T) {
	key := func() time.Time { return must(time.Parse(time.RFC3339, "2026-01-02T03:04:05+05:30")) }
	f := open(t, plain{ByTime: map[time.Time]int{}})
	_, err := f.try(func(s *plain) { s.ByTime[key()]++ }, in("ByTime", wire.Key(key())))
	wantError(t, err, "ByTime", "call UTC")
	if f.Undo(&f.undo); len(f.s.ByTime) > 0 {
		t.Errorf("Undo has left %v", f.s.ByTime)
	}
}

type split struct {
	A, B  []int
	Lists map[string][]int
	Jobs  []job
	Last  *job
}

// Each first call leaves memory of the state in a slice's spare capacity, and each second
// call appends to that slice.
func TestAppendStaysInItsFootprint(t *testing.T) {
	list := func(key string, steps ...wire.Step) path { return append(in("Lists", wire.Key(key)), steps...) }
	grown := wire.Ends(0, 0)
	for name, tc := range map[string]struct {
		first, second func(*split)
		moves         []path
		appends       path
	}{
		"the front is taken": {
			func(s *split) { s.B, s.A = s.A[:2], s.A[2:] }, func(s *split) { s.B = append(s.B, -1) },
			[]path{in("A"), in("B")}, in("B", grown),
		},
		"the back is taken": {
			func(s *split) { s.A, s.B = s.A[:4], s.A[4:] }, func(s *split) { s.A = append(s.A, -1) },
			[]path{in("A", wire.Ends(0, 2)), in("B")}, in("A", grown),
		},
		"nothing is taken": {
			func(s *split) { s.B = s.A[:0] }, func(s *split) { s.B = append(s.B, -1) },
			[]path{in("A"), in("B")}, in("B", grown),
		},
		"from a map's entry": {
			func(s *split) { s.Lists["a"], s.B = s.Lists["a"][:4], s.Lists["a"][4:] }, func(s *split) { s.Lists["a"] = append(s.Lists["a"], -1) },
			[]path{list("a", wire.Ends(0, 2)), in("B")}, list("a", grown),
		},
		"into a map": {
			func(s *split) { s.Lists["b"], s.A = s.A[:2], s.A[2:] }, func(s *split) { s.Lists["b"] = append(s.Lists["b"], -1) },
			[]path{in("A"), in("Lists")}, list("b", grown),
		},
		"a pointer to the last element": {
			func(s *split) { s.Last, s.Jobs = &s.Jobs[2], s.Jobs[:2] }, func(s *split) { s.Jobs = append(s.Jobs, job{Name: "new"}) },
			[]path{in("Jobs", wire.Ends(0, 1)), in("Last")}, in("Jobs", grown),
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, split{A: count(6), Lists: map[string][]int{"a": count(6)}, Jobs: make([]job, 3)})
			for _, p := range tc.moves {
				f.undo.Footprint.Add(p...)
			}
			f.undo.Footprint.CheckTree()
			f.Save(&f.undo, f.state.Struct(), 0)
			tc.first(f.s)
			must(f.Diff(nil, &f.undo, f.state.Struct()))
			f.run(tc.second, tc.appends)
		})
	}
}

// Appending stays cheap after a check for being a tree.
func TestCapacityThatNothingSharesIsKept(t *testing.T) {
	f := open(t, split{A: count(8)[:6]})
	must(f.try(func(s *split) { s.B, s.A = s.A[:2], s.A[2:] }))
	if cap(f.s.A) != 6 {
		t.Errorf("the capacity is %d, want 6", cap(f.s.A))
	}
}
