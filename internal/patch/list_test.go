package patch

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// align returns the edits between two lists, and how many elements it compared.
func align(old, now []int) (edits []Edit, compared int) {
	edits = Align(nil, len(old), len(now), func(i, j, n int) (same int) {
		for same < n && old[i+same] == now[j+same] {
			same++
		}
		compared += same + 1
		return same
	})
	return edits, compared
}

func checkEdits(t *testing.T, old, now []int, edits []Edit) {
	t.Helper()
	var items []int
	for from, to := range Added(edits) {
		items = append(items, now[from:to]...)
	}
	got := slices.Clone(old)
	if !ApplyEdits(reflect.ValueOf(&got).Elem(), edits, reflect.ValueOf(items)) || !slices.Equal(got, now) {
		t.Fatalf("%v make %v of %v, want %v", edits, got, old, now)
	}
}

func randomList(r *rand.Rand, n, values int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = r.IntN(values)
	}
	return list
}

func TestAlignAndApply(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		values, longest := 1<<r.IntN(12), 1<<r.IntN(8)
		cuts, adds := seed%3 != 0, seed%3 != 1
		old := randomList(r, r.IntN(1<<r.IntN(10)), values)
		now := slices.Clone(old)
		for range r.IntN(6) {
			at := r.IntN(len(now) + 1)
			if cuts {
				now = slices.Delete(now, at, min(len(now), at+r.IntN(longest)))
			}
			if adds {
				now = slices.Insert(now, at, randomList(r, r.IntN(longest), values)...)
			}
		}
		edits, _ := align(old, now)
		checkEdits(t, old, now, edits)
		for _, e := range edits {
			if e.Cut > 0 && !cuts || e.Add > 0 && !adds || e.Cut+e.Add == 0 {
				t.Fatalf("seed %d: needless edit among %v", seed, edits)
			}
		}

		paired := slices.Clone(old)
		edits = Pair(edits, func(i, j int) { paired[i] = now[j] })
		checkEdits(t, paired, now, edits)
	}
}

func TestAlignTakesLinearTime(t *testing.T) {
	const n = 50_000
	r := rand.New(rand.NewPCG(1, 0))
	old := randomList(r, n, 1<<30)
	striped := slices.Clone(old)
	for i := range striped {
		if i%100 < 40 {
			striped[i] = -1
		}
	}
	for name, lists := range map[string][2][]int{
		"unrelated": {old, randomList(r, n, 1<<30)},
		"sorted":    {old, slices.Sorted(slices.Values(old))},
		"striped":   {old, striped},
		"bits":      {randomList(r, n, 2), randomList(r, n, 2)},
		"digits":    {randomList(r, n, 10), randomList(r, n+1, 10)},
	} {
		edits, compared := align(lists[0], lists[1])
		checkEdits(t, lists[0], lists[1], edits)
		if compared > 40*n {
			t.Errorf("%s: %d comparisons for each element", name, compared/n)
		}
	}
}
