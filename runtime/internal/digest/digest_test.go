package digest

import (
	"encoding/hex"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

type account struct {
	Cash int
	Tags map[int]int // only the newer schema has it
}

type state struct {
	Accounts map[int]account
	Log      []int
	N        int
}

func (s state) clone() *state {
	s.Accounts, s.Log = maps.Clone(s.Accounts), slices.Clone(s.Log)
	return &s
}

// A digester is a Digester that takes bare states.
type digester struct {
	*Digester
	codec *typed.Codec[state]
}

func (d digester) check(before, after *state, footprint keys, peer *Peer, digest []byte) Finding {
	return d.Check(d.codec.Wrap(*before), d.codec.Wrap(*after), footprint, peer, digest)
}

// newDigester returns one for the older schema or the newer.
func newDigester(newer bool) (digester, *schema.Type) {
	number := &schema.Type{Kind: schema.Int, Size: 64}
	entry := &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "Cash", Type: number}}}
	if newer {
		entry.Fields = append(entry.Fields, schema.Field{Name: "Tags", Type: &schema.Type{Kind: schema.Map, Key: number, Elem: number}})
	}
	t := &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
		{Name: "Accounts", Type: &schema.Type{Kind: schema.Map, Key: number, Elem: entry}},
		{Name: "Log", Type: &schema.Type{Kind: schema.Slice, Elem: number}},
		{Name: "N", Type: number},
	}}
	codec := &typed.Codec[state]{Encode: func(e *wire.Encoder, s *state) {
		e.Struct(3)
		wire.EncodeInt(e.Field("N"), &s.N)
		wire.EncodeSlice(e.Field("Log"), &s.Log, wire.EncodeInt)
		wire.EncodeMap(e.Field("Accounts"), &s.Accounts, wire.EncodeInt, func(e *wire.Encoder, a *account) {
			e.Struct(len(entry.Fields))
			if wire.EncodeInt(e.Field("Cash"), &a.Cash); newer {
				wire.EncodeMap(e.Field("Tags"), &a.Tags, wire.EncodeInt, wire.EncodeInt)
			}
		})
	}}
	return digester{New(t, codec.Wrap(state{})), codec}, t
}

// keys are the footprint of calls that write those accounts and append to the log. Nil
// stands for the whole state.
type keys []int

func (ks keys) Restore(c *wire.Cloner, to, from typed.State) bool {
	dst, src := typed.Unwrap[state](to), typed.Unwrap[state](from)
	for _, k := range ks {
		wire.RestoreKey(c, &dst.Accounts, src.Accounts, k, nil)
		wire.RestoreLength(c, &dst.Log, src.Log, nil)
	}
	return ks != nil
}

func sized(n int) *state {
	s := &state{Accounts: map[int]account{}, Log: make([]int, n)}
	for i := range n {
		s.Accounts[i] = account{Cash: i}
	}
	return s
}

func changed(s *state, change func(*state)) *state {
	s = s.clone()
	s.Accounts[1], s.Log, s.N = account{Cash: 50}, append(s.Log, 7, 8), 3
	delete(s.Accounts, 2)
	change(s)
	return s
}

func take(d digester, before, after *state, footprint keys) []byte {
	return slices.Clone(d.Take(d.codec.Wrap(*before), d.codec.Wrap(*after), footprint, 0, 1000, time.Time{}))
}

// The bytes are part of the stored format.
func TestDigestIsStable(t *testing.T) {
	d, _ := newDigester(false)
	const want = "00b6e57d62377bc79ee737eccec5332844faad235c7ff0fa6dfed68b17a16a6b37"
	if got := hex.EncodeToString(take(d, sized(3), changed(sized(3), func(*state) {}), nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestChecksFindWhatBothKnow(t *testing.T) {
	for want, changes := range map[string][]func(*state){
		"": {
			func(*state) {},
			func(s *state) { s.Accounts[1] = account{Cash: 50, Tags: map[int]int{}} },
		},
		"N":             {func(s *state) { s.N++ }},
		"Accounts.Cash": {func(s *state) { s.Accounts[1] = account{Cash: 51} }},
		"Log": {
			func(s *state) { s.Log = append(s.Log, 0) },
			func(s *state) { slices.Reverse(s.Log[len(s.Log)-2:]) },
		},
	} {
		for _, change := range changes {
			for _, n := range []int{3, 20_000} {
				for schemas := range 4 {
					// A reader's footprint need only be sound, not the writer's own.
					for _, footprint := range []keys{{1, 2}, {2, 0, 1}, nil} {
						writer, writerType := newDigester(schemas&1 != 0)
						reader, _ := newDigester(schemas&2 != 0)
						before := sized(n)
						digest := take(writer, before, changed(before, func(*state) {}), keys{1, 2})
						got := reader.check(before, changed(before, change), footprint, reader.Peer(writerType), digest)
						if got != (Finding{Path: want, Complete: true}) {
							t.Errorf("%d entries, schemas %d, footprint %v: got %+v, want %q", n, schemas, footprint, got, want)
						}
					}
				}
			}
		}
	}
}

func TestFieldThatOnlyOneKnowsIsLeftOut(t *testing.T) {
	before := sized(3)
	tagged := changed(before, func(s *state) { s.Accounts[1] = account{Cash: 50, Tags: map[int]int{1: 1}} })
	for _, newer := range []bool{false, true} {
		writer, writerType := newDigester(true)
		reader, _ := newDigester(newer)
		got := reader.check(before, changed(before, func(*state) {}), nil, reader.Peer(writerType), take(writer, before, tagged, nil))
		if want := map[bool]string{true: "Accounts.Tags"}[newer]; got.Path != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestWhatIsTooCostlyIsSaidToBeLeftOut(t *testing.T) {
	d, _ := newDigester(false)
	before := sized(20_000)
	digest := take(d, before, changed(before, func(*state) {}), nil)
	reader, _ := newDigester(false)
	if got := reader.check(before, changed(before, func(s *state) { s.N++ }), nil, reader.Self, digest); got != (Finding{Path: "N"}) {
		t.Errorf("got %+v", got)
	}
}

func TestLikeness(t *testing.T) {
	d, _ := newDigester(true)
	for want, a := range map[Likeness]account{Equal: {Cash: 1}, Equivalent: {Cash: 1, Tags: map[int]int{}}, Different: {Cash: 2}} {
		other := sized(100)
		other.Accounts[1] = a
		if got, _ := d.Liken(d.codec.Wrap(*sized(100)), d.codec.Wrap(*other)); got != want {
			t.Errorf("%+v: got %d, want %d", a, got, want)
		}
	}
}
