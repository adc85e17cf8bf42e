package check

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// ParamWrites reports whether a marked method of a state in the package home may write
// through its i'th parameter, now or after an edit that a binary cannot notice. The
// depth is the most pointers, maps and slices through which it is seen to do so.
func ParamWrites(p *source.Program, home *types.Package, fn *types.Func, i int) (may bool, depth int, via []string) {
	d := p.Decl(fn)
	if d == nil {
		return false, 0, nil
	}
	may, depth, via = writesThrough(flow.Of(p, d), i)
	if may {
		return true, depth, via
	}
	verified := p.Verified(home)
	if verified.Unverified(fn) {
		return true, 0, nil
	}
	may, _, _ = writesThrough(flow.Writes(verified, d), i)
	return may, 0, nil
}

// unsentFields refuses a mutator that reads what its stored arguments lack.
func (r *report) unsentFields() {
	for _, u := range r.trace.Unsent {
		if !u.Waived(r.p) {
			r.refuse(r.at(u.Site, "reads "+u.Field.String()+", which is not stored, and so is zero in an argument",
				"use the state's own field or pass the value or, if zero will do, mark the statement //syncgen:allow REASON"))
		}
	}
}

func writesThrough(trace *flow.Trace, param int) (may bool, depth int, via []string) {
	may = trace.Incomplete || trace.Unreliable
	for _, w := range trace.Writes {
		if w.Place.Root.Step != flow.Param || w.Place.Root.Index != param || w.Op == flow.Extend {
			continue
		}
		may = true
		if w.Op != flow.Touch {
			n, fields := indirections(w.Place)
			depth, via = max(depth, n), append(via, fields...)
		}
	}
	slices.Sort(via)
	return may, depth, slices.Compact(via)
}

// indirections counts the references that lead to p, and names the fields that lead to those.
func indirections(p *flow.Place) (n int, fields []string) {
	for ; p != nil; p = p.Parent {
		if p.Step == flow.Pointee {
			n++
		} else if p.Step == flow.Field && n > 0 {
			fields = append(fields, p.Field)
		}
	}
	return n, fields
}
