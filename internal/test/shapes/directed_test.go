package shapes

import (
	"bytes"
	"container/list"
	"errors"
	"net/url"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/wire"
)

// stored returns what a snapshot gives back for v.
func stored[T any](t *testing.T, v T) T {
	t.Helper()
	s := crateCodec[T]{}.schema()
	var back crate[T]
	if err := wire.DecodeState(encode(t, &crate[T]{v}, s.Encode), &back, s.Decode); err != nil {
		t.Fatal(err)
	}
	return back.One
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

// Logs outlive releases: none of these may ever change.
func TestStoredForms(t *testing.T) {
	for _, tc := range []struct {
		state *directed
		want  string
	}{
		{&directed{Rule: &not{is("a")}}, `"Rule": ["*not", {"Rule": ["is", "a"]}]`},
		{&directed{Any: map[string]any{"n": []int8{1}, "z": nil}}, `"Any": ["map[string]any", {"n": ["[]int8", [1]], "z": null}]`},
		{&directed{Extra: extra{[]any{point{1, 2}}}}, `"Values": [["Spot", {"X": 1, "Y": 2}]]`},
		{&directed{Colours: []colour{7}}, `"Colours": ["7"]`},
		{&directed{Queue: list.New()}, `"Queue": 22098(null)`},
		{&directed{Zone: time.FixedZone("IST", 19800)}, `"Zone": "IST=19800"`},
		{&directed{Link: url.URL{Scheme: "a", Opaque: "b"}}, `"Link": h'613a62'`},
		{&directed{Link: url.URL{Host: "h", Path: "p"}}, `"Link": h'008b60606168617060606060f4f480'`},
		{&directed{Message: structpb.NewBoolValue(true)}, `"Message": h'2001'`},
		{&directed{Ledger: []account{{Balance: 1}}}, `"Ledger": [{"Balance": 1}]`},
	} {
		if got, err := cbor.Diagnose(encode(t, tc.state, directedCodec{}.encodeDirected)); !strings.Contains(got, tc.want) {
			t.Errorf("got %s, %v; want %s in it", got, err, tc.want)
		}
	}
}

func TestValuesThatCannotBeStored(t *testing.T) {
	odd, loop := list.New(), []any{nil}
	odd.PushBack(1)
	loop[0] = loop
	for want, state := range map[string]*directed{
		`directed.Rules["a"].Rule: shapes.hook is not one of the cases of shapes.rule`: {Rules: map[string]rule{"a": &not{hook(nil)}}},
		"directed.Any: shapes.point is not one of the cases of any":                    {Any: point{}},
		"directed.Any: map[int]int is not":                                             {Any: map[int]int{}},
		"directed.Any[0] leads back to directed.Any":                                   {Any: loop},
		"directed.Queue: encoding *list.List: panic":                                   {Queue: odd},
		"time.Local differs between machines":                                          {Zone: time.Local},
		"invalid UTF-8":                                                                {Message: structpb.NewStringValue("\xff")},
	} {
		_, err := wire.EncodeState(nil, state, directedCodec{}.encodeDirected)
		wantError(t, err, want)
	}
}

func TestUnknownAndDroppedCases(t *testing.T) {
	decode := func(name string) (*directed, error) {
		data, _ := cbor.Marshal(map[string]any{"Rule": []any{name, []int{1}}})
		state := new(directed)
		return state, wire.DecodeState(data, state, directedCodec{}.decodeDirected)
	}
	if _, err := decode("*never"); !errors.Is(err, schema.ErrDropped) {
		t.Errorf("a dropped case: got %v", err)
	}
	if _, err := decode("later"); !errors.Is(err, schema.ErrNewer) {
		t.Errorf("an unknown case: got %v", err)
	}
}

func TestBuiltInTypes(t *testing.T) {
	for _, u := range []url.URL{
		{Scheme: "https", Host: "h", Path: "v1"}, {Scheme: "HTTP", Host: "a b"}, {Path: "//x", ForceQuery: true}, {User: url.UserPassword("", "")}, {RawQuery: "#"},
	} {
		if got := stored(t, u); !reflect.DeepEqual(got, u) {
			t.Errorf("got %#v, want %#v", got, u)
		}
	}

	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	if name, _ := time.Date(2030, 7, 1, 0, 0, 0, 0, stored(t, paris)).Zone(); name != "CEST" {
		t.Errorf("summer in Paris is %s", name)
	}

	var b strings.Builder
	b.WriteString("a")
	for _, copied := range []strings.Builder{stored(t, b), runtime.Clone(b)} {
		if copied.WriteString("b"); copied.String() != "ab" {
			t.Errorf("got %q", copied.String())
		}
	}
}

func TestMessages(t *testing.T) {
	value, _ := structpb.NewValue(map[string]any{"a": 1, "b": []any{"x", nil}, "c": true})
	if got := stored(t, value); !proto.Equal(got, value) || !proto.Equal(runtime.Clone(value), value) {
		t.Errorf("got %v, want %v", got, value)
	}
	if stored(t, &emptypb.Empty{}) == nil || stored(t, (*emptypb.Empty)(nil)) != nil {
		t.Error("empty and nil are not kept apart")
	}

	// A Value knows only the third of these fields, and the library would write that first.
	message := &typepb.Type{Name: "n", Fields: []*typepb.Field{{Name: "f"}}, Oneofs: []string{"o"}}
	want := encode(t, &message, wire.EncodeValue[directedCodec])
	var older *structpb.Value
	if err := wire.DecodeState(want, &older, wire.DecodeAny[directedCodec]); err != nil {
		t.Fatal(err)
	}
	if got := encode(t, &older, wire.EncodeValue[directedCodec]); !bytes.Equal(got, want) {
		t.Errorf("a binary that knows fewer fields stores %x, want %x", got, want)
	}
}

func TestCopiesHaveTheirOwnMutexes(t *testing.T) {
	state := &directed{Accounts: map[string]*account{"a": {}}, Ledger: make([]account, 1)}
	state.shards[0] = new(sync.Mutex)
	type mutex interface {
		Lock()
		TryLock() bool
	}
	locks := func(s *directed) []mutex { return []mutex{&s.mu, s.shards[0], s.Accounts["a"], &s.Ledger[0]} }
	var readers sync.WaitGroup // for the race detector
	for _, l := range locks(state) {
		readers.Go(l.Lock)
	}
	s, copied := directedCodec{}.schema(), new(directed)
	for range 2 {
		if err := wire.CloneState(copied, state, s.Clone); err != nil {
			t.Fatal(err)
		}
		encode(t, state, s.Encode)
		readers.Wait()
	}
	s.Unlock(state)
	for i, l := range slices.Concat(locks(copied), locks(state)) {
		if !l.TryLock() {
			t.Errorf("mutex %d is held", i)
		}
	}
}

func TestAnyDepth(t *testing.T) {
	const depth = 3 * stack.Levels
	defer debug.SetMaxStack(debug.SetMaxStack(16 << 20)) // too little for one stack to do
	deep, rules := new(everything), new(directed)
	for range depth {
		deep.Tree, deep.List, rules.Rule = &node{Children: []*node{deep.Tree}}, nested{deep.List}, &not{rules.Rule}
	}
	survives(t, everythingCodec{}.schema(), deep)
	survives(t, directedCodec{}.schema(), rules)

	last := rules.Rule.(*not)
	for last.Rule != nil {
		last = last.Rule.(*not)
	}
	last.Rule = hook(nil)
	_, err := newPatcher(t, directedCodec{}.schema()).diffWhole(new(directed), rules)
	wantError(t, err, "directed.Rule.Rule.Rule")
	last.Rule = rules.Rule
	_, err = wire.EncodeState(nil, rules, directedCodec{}.encodeDirected)
	wantError(t, err, "leads back to directed.Rule;")

	var e wire.Encoder
	everythingPlantUpdate{deep.Tree}.EncodeArgs(&e)
	args, _ := e.Result()
	described, _ := schema.Parse(everythingCodec{}.schema().Description)
	if err := schema.CheckArgs(described, described, "plant", args); err != nil {
		t.Error(err)
	}
}

func survives[S any](t *testing.T, s *runtime.Schema[S], state *S) {
	t.Helper()
	data, decoded, cloned := encode(t, state, s.Encode), new(S), new(S)
	if err := errors.Join(wire.DecodeState(data, decoded, s.Decode), wire.CloneState(cloned, decoded, s.Clone)); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(data, encode(t, cloned, s.Encode)) {
		t.Error("the copy differs")
	}
}

func TestEndlessPointerInDamagedData(t *testing.T) {
	data, _ := cbor.Marshal(map[string]int{"Chain": 1})
	wantError(t, wire.DecodeState(data, new(everything), everythingCodec{}.decodeEverything), "nested too deeply")
}
