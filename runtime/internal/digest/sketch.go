package digest

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// Footprints stands for some calls that have been run.
type Footprints interface {
	// Restore copies from src to dst every place that the calls can have written.
	// It reports false if that is the whole state.
	Restore(c *wire.Cloner, dst, src typed.State) bool
}

// maxKeptSketch bounds the buffer that one large sketch leaves behind.
const maxKeptSketch = 128 << 10

// A sketcher encodes the parts of a state that a digest covers.
type sketcher struct {
	indexes []int // of the stored fields among the struct's, in the order of their encoding

	buf    []byte
	cloner *wire.Cloner
	view   typed.State
}

func newSketcher(t *schema.Type, like typed.State) sketcher {
	k := sketcher{view: like.Zero()}
	indexes := map[string]int{}
	for f := range like.Struct().Type().Fields() {
		if name, err := storable.FieldName(f.Name, string(f.Tag)); err == nil {
			if _, taken := indexes[name]; !taken || name != f.Name { // a field that is not stored may have the name too
				indexes[name] = f.Index[0]
			}
		}
	}
	for _, f := range encodedOrder(t) {
		k.indexes = append(k.indexes, indexes[f.Name])
	}
	return k
}

// begin starts on another set of calls. The first sketch must be of the state before them.
func (k *sketcher) begin() { k.cloner = new(wire.Cloner) }

// sketch encodes what the modes cover of state. The result is valid until the next call.
func (k *sketcher) sketch(state typed.State, modes []mode, calls Footprints, limit int) (encoded []byte, err error) {
	defer func() {
		if v := recover(); v != nil { // in a marshalling method, which the snapshot will report
			encoded, err = nil, fmt.Errorf("panic: %v", v)
		}
	}()
	if !all(modes, whole) {
		state = k.assemble(state, modes, calls)
		defer k.view.Struct().SetZero()
	}
	if state.Size(limit) > limit {
		return nil, wire.ErrOverLimit
	}
	return state.Append(nil)
}

// assemble returns a state that shares with the given one what the modes cover,
// and is zero elsewhere.
func (k *sketcher) assemble(state typed.State, modes []mode, calls Footprints) typed.State {
	narrow := slices.Contains(modes, written) && calls.Restore(k.cloner, k.view, state)
	view, source := k.view.Struct(), state.Struct()
	for i, m := range modes {
		switch {
		case m == skipped:
			field(view, k.indexes[i]).SetZero()
		case m == whole || !narrow:
			field(view, k.indexes[i]).Set(field(source, k.indexes[i]))
		}
	}
	return k.view
}

// field returns a field that can be read and set, exported or not.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

// fieldSizes yields the size of each field in a sketch.
func fieldSizes(encoded []byte) iter.Seq2[int, int] {
	return func(yield func(field, size int) bool) {
		in := cbor.NewReader(encoded)
		for i := range in.Map() {
			if in.Bytes(); !yield(i, len(in.Raw())) {
				return
			}
		}
	}
}
