package check_test

import (
	"fmt"
	"go/types"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/probe"
)

const nilMapProgram = `-- app.go --
package app
import "maps"
var _ = maps.Copy[map[string]int, map[string]int]
type S struct{ M map[string]int; Sets map[string]map[int]bool; N int }
func (s *S) Do(k string, ok bool, out *int) { %s }
func (s *S) get(k string) int { if s.M == nil { return 0 }; return s.M[k] }
`

func TestUseOfMap(t *testing.T) {
	fills, tells, retriable := check.MapUse{Fills: true}, check.MapUse{Tells: true}, check.MapUse{Tells: true, Retriable: true}
	for body, want := range map[string]check.MapUse{
		`s.N = s.M[k]; delete(s.M, k)`:                                 {},
		`s.M = map[string]int{}; s.M[k]++`:                             {},
		`if s.M == nil { s.M = map[string]int{} }; s.M[k]++`:           {},
		`s.N++; s.M[k]++`:                                              fills,
		`m := s.M; m[k]++`:                                             fills,
		`maps.Copy(s.M, map[string]int{k: 1})`:                         fills,
		`s.N = s.get(k)`:                                               tells,
		`if s.M == nil { return }; s.M[k]++`:                           tells,
		`if s.M == nil { s.M = map[string]int{k: 9} }; s.M[k]++`:       tells,
		`s.M[k] = s.get(k) + 1; s.N++`:                                 retriable,
		`if ok { s.N = s.get(k); return }; s.M[k]++`:                   retriable,
		`if s.M != nil && s.M[k] > 0 { return }; s.M[k]++`:             retriable,
		`if ok { if s.M == nil { s.M = map[string]int{} } }; s.M[k]++`: {Retriable: true},

		// The panic may be another map's, and a second run would take another branch.
		`if s.M != nil { s.M[k]++ } else { s.Sets[k][1] = true }`: tells,

		// A second run would repeat a write.
		`defer func() { s.N++ }(); s.M[k] = s.get(k)`:                     tells,
		`s.N++; s.M[k] = s.get(k)`:                                        tells,
		`*out++; s.M[k] = s.get(k)`:                                       tells,
		`if ok { s.N++; s.Sets[k][1] = true; return }; s.M[k] = s.get(k)`: tells,
	} {
		p := probe.Load(t, fmt.Sprintf(nilMapProgram, body))
		if got := check.UseOfMap(p.Program, p.Funcs[0].Obj.(*types.Func), "M"); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}
