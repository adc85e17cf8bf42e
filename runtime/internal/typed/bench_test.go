package typed

import (
	"strconv"
	"testing"

	"github.com/syncgen/syncgen/runtime/wire"
)

// BenchmarkCall saves, runs, compares and undoes a call, and then decodes and applies
// its patch twice. Its time should not depend on the size of the state.
func BenchmarkCall(b *testing.B) {
	for _, n := range []int{1000, 1_000_000} {
		keys := make([]string, 1000)
		for i := range keys {
			keys[i] = strconv.Itoa(i)
		}
		for _, test := range []struct {
			name      string
			fill      func(s *plain, i int)
			footprint func(f *wire.Footprint, key string)
			call      func(s *plain, key string, i int)
		}{
			{
				"counter", func(*plain, int) {},
				func(f *wire.Footprint, _ string) { f.Add(wire.Field("N")) },
				func(s *plain, _ string, _ int) { s.N++ },
			},
			{
				"put", func(s *plain, i int) { s.Names[strconv.Itoa(i)] = "" },
				func(f *wire.Footprint, key string) { f.Add(wire.Field("Names"), wire.Key(key)) },
				func(s *plain, key string, i int) { s.Names[key] = keys[i%999] },
			},
			{
				"struct", func(s *plain, i int) { s.Jobs[strconv.Itoa(i)] = job{} },
				func(f *wire.Footprint, key string) { f.Add(wire.Field("Jobs"), wire.Key(key)) },
				func(s *plain, key string, i int) { s.Jobs[key] = job{Tries: i + 1} },
			},
			{
				"queue", func(s *plain, i int) { s.List = append(s.List, i) },
				func(f *wire.Footprint, _ string) { f.Add(wire.Field("List"), wire.Ends(1, 0)) },
				func(s *plain, _ string, i int) { s.List = append(s.List[1:], -i) },
			},
		} {
			b.Run(test.name+"/"+strconv.Itoa(n), func(b *testing.B) {
				f := open(b, plain{Names: map[string]string{}, Jobs: map[string]job{}})
				for i := range n {
					test.fill(f.s, i)
				}
				committed := must(f.state.Clone())
				var patch []byte
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					key := keys[i%len(keys)]
					f.undo.Reset()
					test.footprint(&f.undo.Footprint, key)
					f.Save(&f.undo, f.state.Struct(), 100)
					test.call(f.s, key, i)
					patch = must(f.Diff(patch[:0], &f.undo, f.state.Struct()))
					f.Undo(&f.undo)
					for _, state := range []State{f.state, committed} {
						if f.Decode(&f.decoded, patch) != nil || !f.decoded.Apply(state.Struct()) {
							b.Fatal("the patch was not applied")
						}
					}
				}
			})
		}
	}
}

// BenchmarkWhole compares a map or list of 10,000 that has one change with another copy.
func BenchmarkWhole(b *testing.B) {
	for _, test := range []struct {
		field  string
		fill   func(s *plain, key string, i int)
		change func(s *plain)
	}{
		{"Names", func(s *plain, key string, _ int) { s.Names[key] = "value of " + key }, func(s *plain) { s.Names["new"] = "" }},
		{"Jobs", func(s *plain, key string, i int) { s.Jobs[key] = job{key, i, []string{"tag"}} }, func(s *plain) { s.Jobs["new"] = job{} }},
		{"Queue", func(s *plain, key string, i int) { s.Queue = append(s.Queue, job{key, i, []string{"tag"}}) }, func(s *plain) { s.Queue[5000].Tries++ }},
		{"List", func(s *plain, _ string, i int) { s.List = append(s.List, i) }, func(s *plain) { s.List[5000]++ }},
	} {
		b.Run(test.field, func(b *testing.B) {
			f := open(b, plain{Names: map[string]string{}, Jobs: map[string]job{}})
			for i := range 10_000 {
				test.fill(f.s, "user/"+strconv.Itoa(i), i)
			}
			committed := must(f.state.Decode(f.stored()))
			test.change(f.s)
			f.undo.Footprint.Add(wire.Field(test.field))
			for b.Loop() {
				must(f.DiffFrom(nil, []*wire.Undo{&f.undo}, committed.Struct(), f.state.Struct()))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/(float64(len(f.stored()))/1024), "µs/KiB")
		})
	}
}
