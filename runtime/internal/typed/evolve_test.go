package typed

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// wantUntyped checks that a change takes a stored state to f's without Go types.
func (f *fixture[S]) wantUntyped(before, change []byte) {
	f.t.Helper()
	v := must(patch.Parse(f.shape, before))
	if !must(v.Apply(f.shape, change)) || !bytes.Equal(v.Append(nil), f.stored()) {
		f.t.Error("without Go types the patch gives another state")
	}
}

// follow applies a patch of another schema, with and without Go types.
func (f *fixture[S]) follow(tree *patch.Value, writer *schema.Type, change []byte) (fits bool) {
	f.t.Helper()
	fits = f.applyTo(f.state, change)
	if untyped := must(tree.Apply(writer, change)); untyped != fits {
		f.t.Errorf("the patch fits with types: %t, and without: %t", fits, untyped)
	}
	if got := must(f.state.Decode(tree.Append(nil))); !Equal(got, f.state) {
		f.t.Errorf("without types the state is %+v, and with them %+v", Unwrap[S](got), f.s)
	}
	return fits
}

type (
	oldKey   struct{ ID int8 }
	oldState struct {
		N       int8
		F       float32
		Gone    map[string]int
		Jobs    map[string]job
		Queue   []job
		Lead    *job
		Grouped map[string][]job
		ByKey   map[oldKey]int
	}

	newKey struct {
		ID     int64
		Region string
	}
	newJob struct {
		Name, Owner string
		Tries       int
		Tags        []string
		Notes       map[string]string
	}
	newState struct {
		N       int64
		F       float64
		Jobs    map[string]newJob
		Queue   []newJob
		Lead    *newJob
		Grouped map[string][]newJob
		ByKey   map[newKey]int
		Added   struct {
			Sets  map[string]map[string]int
			Slots [2]map[int]int
			List  []int
		}
	}
)

func TestNewerBinaryFollowsAnOlder(t *testing.T) {
	old := open(t, oldState{Jobs: map[string]job{"a": {}}, Gone: map[string]int{}, ByKey: map[oldKey]int{{1}: 1, {2}: 2}})
	now := open(t, newState{})
	now.load(old.stored())
	tree := must(patch.Parse(old.shape, old.stored()))
	step := func(writer *schema.Type, change []byte) {
		t.Helper()
		if !now.follow(tree, writer, change) {
			t.Errorf("%x does not fit", change)
		}
	}
	write := func(call func(*newState)) {
		t.Helper()
		change := now.run(call)
		now.Undo(&now.undo)
		step(now.shape, change)
	}
	write(func(s *newState) {
		s.Jobs["a"].Notes["k"] = "v"
		s.ByKey[newKey{ID: 1}], s.ByKey[newKey{1, "eu"}] = 10, 11
		delete(s.ByKey, newKey{ID: 2})
		s.Added.Sets["x"], s.Added.Slots[1][1], s.Added.List = map[string]int{"y": 1}, 1, []int{1}
	})
	step(old.shape, old.run(func(s *oldState) {
		s.N, s.F, s.Gone["g"], s.ByKey[oldKey{1}] = -5, 0.5, 1, 20
		s.Jobs["a"], s.Jobs["b"] = job{Tries: 1}, job{Name: "b"}
	}))
	want := newState{
		N: -5, F: 0.5, ByKey: map[newKey]int{{ID: 1}: 20, {1, "eu"}: 11},
		Jobs: map[string]newJob{"a": {Tries: 1, Notes: map[string]string{"k": "v"}}, "b": {Name: "b", Notes: map[string]string{}}},
	}
	want.Added.Sets, want.Added.Slots, want.Added.List = map[string]map[string]int{"x": {"y": 1}}, [2]map[int]int{{}, {1: 1}}, []int{1}
	now.want(want)
}

func TestOlderBinaryStopsAtWhatItCannotHold(t *testing.T) {
	old, now := open(t, oldState{}), open(t, newState{})
	change := now.run(func(s *newState) { s.Lead, s.N = &newJob{}, 1000 })
	if err := old.Decode(&old.decoded, change); !errors.Is(err, cbor.ErrRange) {
		t.Errorf("got %v", err)
	}
	old.decoded.Apply(old.state.Struct())
	old.want(oldState{})

	if err := old.Decode(&old.decoded, []byte{0x82, 9, 0}); !errors.Is(err, schema.ErrNewer) {
		t.Errorf("an unknown operation gave %v", err)
	}
}

func TestMissingPlaces(t *testing.T) {
	full := func() plain {
		return plain{Sets: map[string]map[int]bool{"a": {1: true}}, Jobs: map[string]job{"j": {}}, List: []int{1}, Queue: []job{}, Any: []int{1}, A: &node{}}
	}
	for i, test := range []struct {
		call func(*plain)
		fits bool
		want plain
	}{
		{func(s *plain) { s.Sets["a"][2] = true }, true, plain{Sets: map[string]map[int]bool{"a": {2: true}}}},
		{func(s *plain) { s.Queue = append(s.Queue, job{}) }, true, plain{Queue: []job{{}}}},
		{func(s *plain) { delete(s.Sets["a"], 1) }, false, plain{}},
		{func(s *plain) { s.Jobs["j"], s.N = job{Tries: 1}, 1 }, false, plain{N: 1}},
		{func(s *plain) { s.List = s.List[:0] }, false, plain{}},
		{func(s *plain) { s.Any = []int{2} }, false, plain{}},
		{func(s *plain) { s.A.N = 1 }, false, plain{}},
	} {
		writer, f := open(t, full()), open(t, plain{})
		if fits := f.follow(must(patch.Parse(f.shape, f.stored())), f.shape, writer.run(test.call)); fits != test.fits {
			t.Errorf("call %d fits: %t", i, fits)
		}
		f.want(test.want)
	}
}

func TestHiddenValues(t *testing.T) {
	a, b, c := newJob{Name: "a", Owner: "ann"}, newJob{Name: "b"}, newJob{Name: "c"}
	now := open(t, newState{
		Jobs: map[string]newJob{"a": a}, Queue: []newJob{a, b, b, c, b}, Lead: new(a), Grouped: map[string][]newJob{"g": {a}},
	})
	type call = func(*oldState)
	pop := func(s *oldState) { s.Queue = s.Queue[1:] }
	push := func(s *oldState) { s.Queue = append(s.Queue, job{Name: "z"}) }
	for name, test := range map[string]struct {
		calls []call
		paths []path
		want  string
	}{
		"edit under a key":   {calls: []call{func(s *oldState) { s.Jobs["a"] = job{Tries: 1} }}},
		"edit at a pointer":  {calls: []call{func(s *oldState) { s.Lead = &job{Tries: 1} }}},
		"add twice":          {calls: []call{push, func(s *oldState) { s.Jobs["n"] = job{} }}},
		"remove twice":       {calls: []call{pop, func(s *oldState) { s.Lead = nil }}},
		"pop":                {calls: []call{pop}, paths: []path{in("Queue", wire.Ends(1, 0))}},
		"add an empty list":  {calls: []call{pop, func(s *oldState) { s.Grouped["h"] = []job{} }}},
		"delete equal twins": {calls: []call{func(s *oldState) { s.Queue = slices.Delete(s.Queue, 0, 4)[:0] }}},

		"move":                {calls: []call{pop, func(s *oldState) { s.Jobs["n"] = job{} }}, want: "removes a value at oldState.Queue and adds one at oldState.Jobs[\"n\"]"},
		"rename":              {calls: []call{func(s *oldState) { s.Grouped = map[string][]job{"h": s.Grouped["g"]} }}, want: "removes a value"},
		"rotate":              {calls: []call{pop, push}, paths: []path{in("Queue", wire.Ends(1, 0))}, want: "removes a value"},
		"reverse":             {calls: []call{func(s *oldState) { slices.Reverse(s.Queue) }}, want: "oldState.Queue"},
		"insert":              {calls: []call{func(s *oldState) { s.Queue = slices.Insert(s.Queue, 1, job{}) }}, want: "changes the list oldState.Queue"},
		"edit in a list":      {calls: []call{func(s *oldState) { s.Queue[0].Tries++ }}, paths: []path{in("Queue", wire.Index(0))}, want: "changes the list"},
		"delete one twin":     {calls: []call{func(s *oldState) { s.Queue = slices.Delete(s.Queue, 1, 2) }}, want: "changes the list"},
		"delete up to a twin": {calls: []call{func(s *oldState) { s.Queue = s.Queue[:3] }}, paths: []path{in("Queue", wire.Ends(0, 2))}, want: "changes the list"},
	} {
		t.Run(name, func(t *testing.T) {
			old := open(t, oldState{})
			old.load(now.stored())
			old.NoteState(now.shape, now.stored())
			for _, call := range test.calls {
				old.run(call, test.paths...)
			}
			if err := old.EndTransaction(); test.want == "" && err != nil || test.want != "" && !errors.Is(err, schema.ErrNewer) {
				t.Errorf("got %v", err)
			} else if test.want != "" {
				wantError(t, err, test.want, "the field Owner of job")
			}
			if old.run(push); old.EndTransaction() != nil {
				t.Error("the next transaction fails too")
			}
		})
	}
}

func TestCallsOnHiddenValuesShareNoPatch(t *testing.T) {
	now, old := open(t, newState{Jobs: map[string]newJob{"a": {Owner: "ann"}}}), open(t, oldState{})
	old.load(now.stored())
	old.NoteState(now.shape, now.stored())
	var jobs, number wire.Undo
	jobs.Footprint.Add(in("Jobs")...)
	number.Footprint.Add(in("N")...)
	before := must(old.state.Clone())
	must(old.DiffFrom(nil, []*wire.Undo{&jobs}, before.Struct(), old.state.Struct()))
	must(old.DiffFrom(nil, []*wire.Undo{&number, &number}, before.Struct(), old.state.Struct()))
	_, err := old.DiffFrom(nil, []*wire.Undo{&jobs, &jobs}, before.Struct(), old.state.Struct())
	wantError(t, err, "cannot share a patch")
}

func TestWhatIsNoted(t *testing.T) {
	now := open(t, newState{Jobs: map[string]newJob{"a": {Notes: map[string]string{}}}})
	old := open(t, oldState{Jobs: map[string]job{"a": {}}})
	want := func(what string, noted bool) {
		t.Helper()
		old.run(func(s *oldState) { s.Jobs = map[string]job{"b": {}} })
		old.Undo(&old.undo)
		if err := old.EndTransaction(); (err != nil) != noted {
			t.Errorf("after %s, a move gave %v", what, err)
		}
		old.NoteState(now.shape, nil)
	}
	old.NoteState(now.shape, now.stored())
	want("a state with only zeros", false)
	old.NoteState(nil, now.stored())
	want("a state of a forgotten schema", true)

	for _, test := range []struct {
		what  string
		call  func(*newState)
		noted bool
	}{
		{"a field of another type", func(s *newState) { s.Added.List = []int{1} }, false},
		{"a new value with only zeros", func(s *newState) { s.Queue = []newJob{{Name: "n"}} }, false},
		{"a set of the field", func(s *newState) { s.Queue[0].Owner = "ann" }, true},
		{"clearing the field", func(s *newState) { s.Queue[0].Owner = "" }, false},
		{"a set within the field", func(s *newState) { s.Jobs["a"].Notes["k"] = "" }, true},
		{"a splice", func(s *newState) { s.Queue = append(s.Queue, newJob{Owner: "bob"}) }, true},
		{"a set of a pointer", func(s *newState) { s.Lead = &newJob{Owner: "cy"} }, true},
	} {
		old.NotePatch(now.shape, now.run(test.call))
		want(test.what, test.noted)
	}

	own := must(schema.Parse((&schema.State{ID: "s", Version: 1, Type: old.shape}).String())).Type
	own.Field("Jobs").Elem.Dropped = []string{"Notes", "Owner"}
	old.Patcher = wire.NewPatcher(old.state.Struct().Type(), own)
	old.NoteState(now.shape, now.stored())
	want("a state with dropped fields", false)
}

// FuzzPatch checks that nothing panics on any bytes, and that whatever decodes with Go
// types has the same effect without them.
func FuzzPatch(f *testing.F) {
	initial := open(f, plain{
		Names: map[string]string{"a": "x"}, Jobs: map[string]job{"j": {Tags: []string{"t"}}}, ByAny: map[any]int{1: 1},
		Sets: map[string]map[int]bool{"s": {1: true}}, List: count(9), Queue: []job{{}}, Blob: []byte("abc"), Any: []any{1}, A: &node{},
	})
	stored := initial.stored()
	for _, call := range []func(*plain){
		func(s *plain) { s.N, s.F, s.A.Next, s.Any = 1, 2, &node{}, []any{2, "x"} },
		func(s *plain) { s.List, s.Blob, s.Queue[0].Tries = append(s.List[2:], 1), []byte("abxc"), 1 },
		func(s *plain) {
			s.Names, s.Jobs["j"].Tags[0], s.Sets["s"][2], s.ByAny[1] = map[string]string{}, "u", true, 2
		},
	} {
		f.Add(initial.run(call))
		initial.load(stored)
	}
	f.Add([]byte("\x84\x01\x00\x78\x05Names\x41a")) // The name and the key are not in their usual encodings.
	f.Fuzz(func(t *testing.T, data []byte) {
		s := open(t, plain{})
		s.load(stored)
		s.NotePatch(s.shape, data)
		s.NoteState(nil, data)
		tree := must(patch.Parse(s.shape, stored))
		_, err := tree.Apply(s.shape, data)
		untyped, decodeErr := s.state.Decode(tree.Append(nil))
		if s.Decode(&s.decoded, data) != nil {
			return
		}
		s.decoded.Apply(s.state.Struct())
		// Without types a patch is held to its writer's schema, and a key is not decoded.
		if err == nil && decodeErr == nil && !Equal(untyped, s.state) {
			t.Fatalf("with types\n%+v\nand without\n%+v", s.s, Unwrap[plain](untyped))
		}
	})
}
