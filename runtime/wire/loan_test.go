package wire

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
)

func TestStoredOffsets(t *testing.T) {
	for offset, want := range map[int64][]int{
		1: {1, 9, 3}, 2: {1, 2, 9},
		3: {1, 2, 3}, math.MaxInt32: {1, 2, 3}, // A key may be repeated with a shorter slice.
		-1: nil, math.MinInt64: nil,
	} {
		data := cbor.AppendArray(cbor.AppendUint(cbor.AppendMap(nil, 1), 0), 2)
		var d Decoder
		d.Reset(cbor.AppendMap(cbor.AppendUint(cbor.AppendInt(data, offset), 0), 0))
		loan := Loan[struct{}, []int]{Value: []int{9}}
		var got []int
		if loan.DecodeMoves(&d); d.Result() == nil {
			got = []int{1, 2, 3}
			loan.WriteBack(got, nil)
		}
		if !slices.Equal(got, want) {
			t.Errorf("offset %d gives %v, want %v", offset, got, want)
		}
	}
}

// The race detector checks the pointers, and that what others lock is left alone.
func TestRepoint(t *testing.T) {
	type tally struct {
		mu   sync.Mutex
		seen map[int]bool
	}
	type meter struct {
		sync.Mutex
		all   *tally
		ends  [2]int
		links map[string][]*int
	}
	all := &tally{seen: map[int]bool{}}
	var others sync.WaitGroup
	others.Go(func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.seen[1] = true
	})
	src := new(meter)
	dst := &meter{all: all, links: map[string][]*int{"a": {nil, &src.ends[1]}}}
	repoint(reflect.ValueOf(dst), reflect.ValueOf(src))
	others.Wait()
	if links := dst.links["a"]; links[0] != nil || links[1] != &dst.ends[1] || dst.all != all {
		t.Error(links, dst.all)
	}
}
