package shapes

import (
	"errors"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/stack"
	"github.com/syncgen/syncgen/runtime/wire"
)

func TestArgumentsMayShareButNotCycle(t *testing.T) {
	var (
		e wire.Encoder
		d wire.Decoder
	)
	leaf := &node{Name: "leaf"}
	root := &node{Children: []*node{leaf, leaf}}
	leaf.Children = []*node{nil, root}
	everythingPlantUpdate{Tree: root}.EncodeArgs(&e)
	const want = "everythingPlantUpdate.Tree.Children[0].Children[1] leads back to everythingPlantUpdate.Tree"
	if _, err := e.Result(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}

	leaf.Children = nil
	e.Reset(nil)
	everythingPlantUpdate{Tree: root}.EncodeArgs(&e)
	data, err := e.Result()
	if err != nil {
		t.Fatal(err)
	}
	d.Reset(data)
	got := everythingCodec{}.decodePlantUpdate(&d).(everythingPlantUpdate).Tree.Children
	if err := d.Result(); err != nil || got[0] == got[1] || got[1].Name != "leaf" {
		t.Errorf("got %+v, %v; want two separate leaves", got, err)
	}
}

func TestEncodingAnUpdateAllocatesNothing(t *testing.T) {
	var e wire.Encoder
	buf := make([]byte, 0, 64)
	allocs := testing.AllocsPerRun(10, func() {
		e.Reset(buf)
		everythingTransferUpdate{"ann", "bob", 1000}.EncodeArgs(&e)
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// The text of this URL would read back with another path.
func TestDeepListAndOddURLThroughHandles(t *testing.T) {
	ctx, store := t.Context(), memory.New()
	var deep everything
	for range stack.Levels {
		deep.deepen()
	}
	for _, step := range []func(*sharedEverything) error{
		func(s *sharedEverything) error {
			return errors.Join(s.link(ctx, "v1"), s.plant(ctx, deep.Tree), s.deepen(ctx))
		},
		func(s *sharedEverything) error { return errors.Join(s.deepen(ctx), s.Compact(ctx)) },
		func(s *sharedEverything) error { return s.plant(ctx, nil) },
	} {
		s, err := openEverything(ctx, store, "s", everything{})
		if err != nil {
			t.Fatal(err)
		}
		if err := step(s); err != nil || s.State().Link.Path != "v1" {
			t.Errorf("got %v, and the path %q", err, s.State().Link.Path)
		}
		s.Close()
	}
}

func BenchmarkSmallUpdate(b *testing.B) {
	u := everythingTransferUpdate{"ann", "bob", 1000}
	b.Run("generated", func(b *testing.B) {
		var (
			e    wire.Encoder
			d    wire.Decoder
			data []byte
		)
		for b.Loop() {
			e.Reset(data[:0])
			u.EncodeArgs(&e)
			data, _ = e.Result()
			d.Reset(data)
			if got := (everythingCodec{}).decodeTransferUpdate(&d); got != u || d.Result() != nil {
				b.Fatal(got, d.Result())
			}
		}
	})
	b.Run("fxamacker", func(b *testing.B) {
		for b.Loop() {
			var got everythingTransferUpdate
			data, _ := cbor.Marshal(u)
			if err := cbor.Unmarshal(data, &got); got != u || err != nil {
				b.Fatal(got, err)
			}
		}
	})
}
