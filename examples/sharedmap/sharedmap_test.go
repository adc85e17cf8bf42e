package sharedmap_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/sharedmap"
)

func Example() {
	type point struct{ X, Y int }
	ctx := context.Background()
	m, err := sharedmap.Open[point, string](ctx, memory.New(), "game/board")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	fmt.Println(m.PutAll(ctx, map[point]string{{0, 0}: "rook", {1, 0}: "knight"}))
	fmt.Println(m.Put(ctx, point{0, 0}, "queen"))
	fmt.Println(m.ReplaceIfEqual(ctx, point{0, 0}, "pawn", "rook"))
	fmt.Println(m.Len(), len(m.Keys()), m.ContainsKey(point{1, 0}), m.ContainsValue("rook"))
	// Output:
	// <nil>
	// rook true <nil>
	// false <nil>
	// 2 2 true false
}

func TestCompactsAfterEveryFifthRemoveAndEachClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		m, err := sharedmap.Open[int, int](ctx, memory.New(), "m")
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		var lengths []uint64
		after := func(update sharedmap.MapUpdate[int, int]) {
			if err := m.Apply(ctx, update); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			lengths = append(lengths, m.Stats().LogUpdates)
		}
		for range 3 {
			after(sharedmap.MapPutUpdate[int, int]{})
			after(sharedmap.MapRemoveUpdate[int, int]{})
			after(sharedmap.MapRemoveIfEqualUpdate[int, int]{})
		}
		after(sharedmap.MapClearUpdate[int, int]{})
		if want := []uint64{1, 2, 3, 4, 5, 6, 7, 0, 1, 0}; !slices.Equal(lengths, want) {
			t.Errorf("the log held %v updates, want %v", lengths, want)
		}
	})
}
