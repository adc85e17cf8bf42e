package typed

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// home stands for the generated codec of every state in these tests.
type home struct{}

func (home) StorageRules() []wire.Rule {
	return []wire.Rule{
		wire.Derived[indexed]("byName", "names", "oldest"), wire.RebuildWith((*indexed).rebuild), wire.Local[indexed]("hook"),
		wire.Derived[linked]("ring"), wire.Derived[keyed]("seen"), wire.Derived[timed]("byTime"), wire.RebuildWith((*timed).rebuild),
		wire.MapOf[string, string](), wire.MapOf[string, job](), wire.MapOf[int, *job](),
	}
}

// A fixture is a state with a Patcher, which fails the test on any unexpected error.
type fixture[S any] struct {
	*wire.Patcher
	t       testing.TB
	shape   *schema.Type
	state   State
	s       *S
	undo    wire.Undo
	decoded wire.Patch
}

func open[S any](t testing.TB, value S) *fixture[S] {
	t.Helper()
	wire.Register[home, S]()
	codec := &Codec[S]{
		Encode: wire.EncodeValue[home, S], Decode: wire.DecodeAny[home, S],
		Clone: func(c *wire.Cloner, dst, src *S) {
			*dst = *src
			wire.CloneAny[home](c, dst)
		},
	}
	f := &fixture[S]{t: t, state: codec.Wrap(value)}
	f.shape = must(wire.TypeArgOf[home, S]().Shape())
	f.s, f.Patcher = Unwrap[S](f.state), wire.NewPatcher(f.state.Struct().Type(), f.shape)
	return f
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A path is a place in a footprint.
type path = []wire.Step

// in returns the path that begins at a field.
func in(field string, steps ...wire.Step) path { return append(path{wire.Field(field)}, steps...) }

func (f *fixture[S]) save(limit int, paths ...path) bool {
	f.undo.Reset()
	for _, p := range paths {
		f.undo.Footprint.Add(p...)
	}
	return f.Save(&f.undo, f.state.Struct(), limit)
}

// try runs a call, whose footprint is the whole state unless paths are given.
func (f *fixture[S]) try(call func(*S), paths ...path) ([]byte, error) {
	if paths == nil {
		paths = []path{nil}
	}
	f.save(0, paths...)
	call(f.s)
	return f.Diff(nil, &f.undo, f.state.Struct())
}

// run is try for a call that succeeds. It checks the patch on a copy of the state.
func (f *fixture[S]) run(call func(*S), paths ...path) []byte {
	f.t.Helper()
	before := must(f.state.Clone())
	patch, err := f.try(call, paths...)
	if err != nil {
		f.t.Fatal(err)
	}
	if !f.applyTo(before, patch) || !Equal(before, f.state) || !bytes.Equal(must(before.Append(nil)), f.stored()) {
		f.t.Fatalf("the patch %.200x does not give the call's state", patch)
	}
	return patch
}

func (f *fixture[S]) applyTo(state State, patch []byte) (fits bool) {
	f.t.Helper()
	if err := f.Decode(&f.decoded, patch); err != nil {
		f.t.Fatal(err)
	}
	return f.decoded.Apply(state.Struct())
}

func (f *fixture[S]) stored() []byte { return must(f.state.Append(nil)) }

func (f *fixture[S]) load(stored []byte) {
	f.state = must(f.state.Decode(stored))
	f.s = Unwrap[S](f.state)
}

func (f *fixture[S]) want(want S) {
	f.t.Helper()
	if !reflect.DeepEqual(*f.s, want) {
		f.t.Errorf("the state is\n%+v\nwant\n%+v", *f.s, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
