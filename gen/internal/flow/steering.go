package flow

import (
	"go/constant"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Steering returns where an iterator that d returns looks for an answer from the loop's
// body in a value that it has yielded. Such a read is told by being pointless otherwise:
// unless the body writes to the field, it is always zero.
func Steering(p *source.Program, d *source.Decl) []Site {
	isFunc := func(t types.Type) bool { _, ok := t.Underlying().(*types.Signature); return ok }
	resultTypes := source.TupleTypes(declared(d).sig.Results())
	if !slices.ContainsFunc(resultTypes, isFunc) {
		return nil
	}
	w := newWalk(p, inlined, traceBudget)
	sc := &steeringCheck{code: w.code, mem: w.mem, yielded: map[*Place]int{}, useful: map[Site]bool{}}
	w.clients = append(w.clients, sc)
	results := w.start(d)
	w.code.frame = &frame{body: body{decl: d}}
	for i, t := range resultTypes {
		if isFunc(t) {
			w.calls.callValue(nth(results, i), nil, w.calls.native("yield", sc.yield))
		}
	}
	return slices.DeleteFunc(sc.reads, func(s Site) bool { return sc.useful[s] || w.mem.exhausted() })
}

// A steeringCheck answers which fields of its own yielded values an iterator reads.
type steeringCheck struct {
	noopClient
	code *cursor
	mem  *memory

	yielded map[*Place]int // the birth of the instance that was last yielded
	reads   []Site
	useful  map[Site]bool // the read can find something other than zero
}

func (sc *steeringCheck) yield(args []value) []value {
	for _, p := range sc.mem.reach(args...) {
		if !p.given() {
			sc.yielded[p.Root] = p.Root.born
		}
	}
	return []value{unknown}
}

func (sc *steeringCheck) read(places []*Place) {
	site := sc.code.site()
	for _, p := range places {
		if born, ok := sc.yielded[p.Root]; !ok || born != p.Root.born {
			continue
		}
		sc.reads = union(sc.reads, []Site{site})
		if t := sc.mem.peek(p).whole(); t.Kind != zero && t.Const != constant.MakeBool(false) {
			sc.useful[site] = true
		}
	}
}

func (*steeringCheck) conclude(*ending, *Trace) {}
