package wire

import (
	"errors"
	"reflect"
	"slices"
)

// ErrShared means that two parts of a state refer to the same memory: one
// pointer or map in two places, or slices that overlap. A snapshot would
// separate them, and its readers would then behave differently from its writer.
var ErrShared = errors.New("a state must be a tree")

// EncodeState appends a whole state to buf. It fails, naming the paths, unless
// the state is a tree.
func EncodeState[S any](buf []byte, state *S, encode func(*Encoder, *S)) ([]byte, error) {
	e := &Encoder{buf: buf}
	if err := e.checkTree(reflect.ValueOf(state), func() { encode(e, state) }); err != nil {
		return nil, err
	}
	return e.buf, nil
}

// DecodeState overwrites state with the one in data, or leaves it alone and fails.
func DecodeState[S any](data []byte, state *S, decode func(*Decoder, *S)) error {
	var (
		d     Decoder
		fresh S
	)
	d.Reset(data)
	decode(&d, &fresh)
	if err := d.Result(); err != nil {
		return err
	}
	*state = fresh
	return nil
}

// CloneState overwrites dst with a deep copy of a whole state. It fails, naming
// the paths, unless src is a tree.
func CloneState[S any](dst, src *S, clone func(c *Cloner, dst, src *S)) error {
	c := new(Cloner)
	return c.checkTree(reflect.ValueOf(src), func() { clone(c, dst, src) })
}

// checkTree runs a pass, which reports to t, over what the pointer root points to.
func (t *descent) checkTree(root reflect.Value, pass func()) error {
	t.tree, t.checkAt = true, 1<<12
	t.note(valueSpan(root))
	pass()
	if t.err != nil && !errors.Is(t.err, ErrShared) {
		return new(search).run(root, t.err)
	}
	if addr, found := t.overlap(); found {
		return (&search{shared: addr}).run(root, ErrShared)
	}
	return t.err
}

// MakeMaps replaces the nil maps among a state's own fields with empty ones.
func MakeMaps[S any](state *S) { makeMaps(reflect.ValueOf(state).Elem(), nil) }

// MakeMapsBut returns a [MakeMaps] that leaves the named fields alone, because the
// state's methods tell a nil map there from an empty one.
func MakeMapsBut[S any](fields ...string) func(state *S) {
	return func(state *S) { makeMaps(reflect.ValueOf(state).Elem(), fields) }
}

func makeMaps(v reflect.Value, but []string) {
	for i := range v.NumField() {
		if f := fieldOf(v, i); f.Kind() == reflect.Map && f.IsNil() && v.Type().Field(i).Name != "_" && !slices.Contains(but, v.Type().Field(i).Name) {
			f.Set(reflect.MakeMap(f.Type()))
		}
	}
}
