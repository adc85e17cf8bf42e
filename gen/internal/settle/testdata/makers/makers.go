// Package makers has mutators that must be settled, whose names begin with Yes, and
// others that need not be.
package makers

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"slices"
	"time"
)

type (
	Shape    interface{ Area() int }
	Square   int
	areaFunc func() int
	Job      struct {
		Shape Shape
		Attr  any
	}
)

func (s Square) Area() int   { return int(s) }
func (f areaFunc) Area() int { return f() }

var (
	epoch    = time.Unix(0, 0)
	fallback Shape
)

//syncgen:state
type S struct {
	N    int
	At   time.Time
	Link url.URL
	Sum  big.Int
	Job  Job
	Jobs map[string]Job
	Log  []any

	now func() time.Time //syncgen:local
}

//syncgen:update
func (s *S) NoTimeIsWritten() { s.N = time.Unix(0, 0).UTC().Year() }

//syncgen:update
func (s *S) NoArithmetic(t time.Time) {
	if t.After(s.At) {
		s.At = t.Add(time.Hour).Truncate(time.Minute).UTC()
	}
}

//syncgen:update
func (s *S) YesZone() { s.At = zoned(s.At) }

func zoned(t time.Time) time.Time { return t.In(time.FixedZone("X", 1)) }

//syncgen:update
func (s *S) YesGlobal() { s.At = epoch }

//syncgen:update
func (s *S) YesLocal() { s.At = s.now() }

//syncgen:update
func (s *S) YesReceiver(text []byte) error { return s.At.UnmarshalText(text) }

//syncgen:update
func (s *S) NoWholeURL(u url.URL) { s.Link = u }

//syncgen:update
func (s *S) YesPartOfURL() { s.Link.Path = "v1" }

//syncgen:update
func (s *S) YesLiteralURL() { s.Link = url.URL{Path: "v1"} }

//syncgen:update
func (s *S) NoExactNumber() { s.Sum.SetInt64(1) }

//syncgen:update
func (s *S) NoCases(j Job) error {
	s.Job = Job{Square(1), map[string]any{"a": []int{1}, "b": nil}}
	s.Log = append(s.Log, 1, "a", j.Attr)
	s.Jobs = maps.Clone(s.Jobs)
	s.Log = slices.Delete(s.Log, 0, 1)
	return fmt.Errorf("%v", j)
}

//syncgen:update
func (s *S) YesAssigned() { s.Job.Shape = areaFunc(nil) }

//syncgen:update
func (s *S) YesInLiteral() { s.Jobs["a"] = Job{Attr: Square(1)} }

//syncgen:update
func (s *S) YesAppended(j Job) { s.Log = append(s.Log, j) }

//syncgen:update
func (s *S) YesPassed() { s.put(time.Second) }

func (s *S) put(v any) { s.Job.Attr = v }

//syncgen:update
func (s *S) YesReturned() { s.Job.Shape = func() Shape { return areaFunc(nil) }() }

//syncgen:update
func (s *S) YesOtherInterface() { s.Job.Attr = s.Job.Shape }

//syncgen:update
func (s *S) YesAsserted() { s.Job.Shape = s.Job.Attr.(Shape) }

//syncgen:update
func (s *S) YesGlobalInterface() { s.Job.Shape = fallback }

//syncgen:update
func (s *S) YesDecoded(data []byte) error { return json.Unmarshal(data, &s.Job) }
