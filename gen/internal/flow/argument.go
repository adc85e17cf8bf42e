package flow

import (
	"go/ast"
	"slices"
	"strings"
)

// An argumentCheck answers which writes to an argument's memory can be meant only
// for the caller, because the code itself has no use for them.
type argumentCheck struct {
	deaf
	code *cursor
	mem  *memory

	writes []argumentWrite
}

type argumentWrite struct {
	*Write
	statement ast.Node
	used      bool
}

func (ac *argumentCheck) wrote(s *store) {
	if call, ok := ac.code.at.(*ast.CallExpr); ok && slices.Contains([]string{"Delete", "DeleteFunc", "Compact", "CompactFunc", "Insert", "Replace"},
		strings.TrimPrefix(ac.code.calleeName(call), "slices.")) {
		return // these edit in place only to make their result
	}
	for _, w := range s.writes {
		if w.Place.Root.Step == Param && w.Op != Touch && w.Op != Extend && s.how.kind != spare {
			ac.writes = addOnce(ac.writes, argumentWrite{Write: w, statement: ac.code.at}, func(w argumentWrite) *Write { return w.Write })
		}
	}
}

func (ac *argumentCheck) read(places []*Place) {
	for i, w := range ac.writes {
		// In *out = append(*out, x), the read serves only the next write.
		at := ac.code.site().Pos
		if own := w.statement.Pos() <= at && at < w.statement.End(); !own && ac.mem.env.hasMade(w.Write) {
			ac.writes[i].used = w.used || slices.ContainsFunc(places, w.Place.overlaps)
		}
	}
}

func (ac *argumentCheck) conclude(end *ending, trace *Trace) {
	live := slices.Concat(end.kept, end.results)
	for _, w := range ac.writes {
		if !w.used && !slices.ContainsFunc(live, func(p *Place) bool { return w.Place.erased.Within(p.erased) }) {
			trace.Lost = append(trace.Lost, w.Write)
		}
	}
}
