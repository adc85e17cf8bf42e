package check_test

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/probe"
)

const nilMapProgram = `-- app.go --
package app
import ("errors"; "maps"; "slices"; "strings")
var ErrMissing, ErrOther = errors.New("missing"), errors.New("other")
type S struct{ M map[string]int; N int }
func (s *S) Put(k string) { s.M[k] = 1 }
func (s *S) Test(k string) %s
func (s *S) next() string { s.N++; return "" }
func key(k string) string { return "/" + k }
`

// Beside a mutator that needs the map to start empty, a test for nil must make no difference.
func TestNilTestBesideAWrite(t *testing.T) {
	for method, harmless := range map[string]bool{
		`int { IF 0 }; return s.M[k] }`:                                                                         true,
		`int { IF 0 }; return len(s.M) }`:                                                                       true,
		`bool { IF false }; return s.M[strings.ToLower(key(k))] > 0 }`:                                          true,
		`bool { IF true }; return len(s.M) == 0 }`:                                                              true,
		`(int, bool) { IF 0, false }; n, ok := s.M[k]; return n, ok }`:                                          true,
		`(n int, ok bool) { IF }; n, ok = s.M[k]; return }`:                                                     true,
		`int { IF 0 }; sum := 0; for _, n := range s.M { sum += n }; return sum }`:                              true,
		`[]string { IF nil }; return slices.Sorted(maps.Keys(s.M)) }`:                                           true,
		`[]int { IF nil }; var l []int; for _, n := range s.M { l = append(l, n) }; slices.Sort(l); return l }`: true,
		`error { IF ErrMissing }; if _, ok := s.M[k]; !ok { return ErrMissing }; s.N++; return nil }`:           true,
		`{ IF }; delete(s.M, k) }`:                                                                              true,

		`error { IF nil }; if s.M[k] == 0 { return ErrMissing }; return nil }`:                   false,
		`error { IF ErrOther }; if _, ok := s.M[k]; !ok { return ErrMissing }; return nil }`:     false,
		`bool { IF false }; return true }`:                                                       false,
		`bool { IF false }; return s.M[k] == 0 }`:                                                false,
		`int { IF 0 }; return s.M[k] + s.N }`:                                                    false,
		`any { IF nil }; return s.M[k] }`:                                                        false,
		`int { IF 0 }; return s.M[s.next()] }`:                                                   false,
		`(n int) { n = s.N; IF 0 }; return }`:                                                    false,
		`map[string]int { IF nil }; return maps.Clone(s.M) }`:                                    false,
		`[]int { IF nil }; l := []int{}; for _, n := range s.M { l = append(l, n) }; return l }`: false,
		`{ IF }; s.M[k]++ }`:                                                                     false,
		`{ IF }; s.N = len(s.M) }`:                                                               false,
		`int { for range 2 { IF 0 } }; return 1 }`:                                               false,
	} {
		p := probe.Load(t, fmt.Sprintf(nilMapProgram, strings.Replace(method, "IF", "if s.M == nil { return", 1)))
		put, test := p.Funcs[0].Obj.(*types.Func), p.Funcs[1].Obj.(*types.Func)
		state := put.Pkg().Scope().Lookup("S").Type().Underlying().(*types.Struct)
		maps, faults := check.NilMaps(p.Program, state, []*types.Func{put, test})
		if len(maps.KeptNil) > 0 || (len(faults) == 0) != harmless {
			t.Errorf("%s: keeps %v nil, with the faults %v", method, maps.KeptNil, faults)
		}
	}
}
