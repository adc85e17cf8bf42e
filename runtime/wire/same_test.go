package wire

import (
	"math"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

func TestSame(t *testing.T) {
	type ring struct {
		mu   sync.Mutex
		next *ring
		f    float64
	}
	newRing := func(f float64) *ring {
		r := &ring{f: f}
		r.next = r
		return r
	}
	held := newRing(math.NaN())
	held.mu.Lock()
	defer held.mu.Unlock()
	message := func(n int) map[string]any {
		return map[string]any{"m": must(structpb.NewStruct(map[string]any{"list": []any{n, math.NaN()}}))}
	}
	sent := message(1)
	must(proto.Marshal(sent["m"].(proto.Message)))
	counter := func(n int) func() int { return func() int { return n } }
	one, now := counter(1), time.Now()

	for name, tc := range map[string]struct {
		a, b any
		want bool
	}{
		"a NaN behind a pointer":   {held, newRing(math.NaN()), true},
		"a NaN and a number":       {held, newRing(1), false},
		"a change beside a NaN":    {[]*float64{new(math.NaN()), new(1.0)}, []*float64{new(math.NaN()), new(2.0)}, false},
		"a message that was sent":  {sent, message(1), true},
		"another message":          {sent, message(2), false},
		"one function":             {one, one, true},
		"two closures":             {one, counter(2), false},
		"nil and empty":            {[]int(nil), []int{}, false},
		"other types":              {1, int64(1), false},
		"other keys":               {map[int]int{1: 0}, map[int]int{2: 0}, false},
		"one instant in two zones": {now.UTC(), now.In(time.FixedZone("X", 60)), false},
	} {
		if got := Same(tc.a, tc.b); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
