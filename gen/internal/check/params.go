package check

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// ParamWrites reports whether a marked method may write through its i'th parameter. The
// depth is the most pointers, maps and slices through which it is seen to do so.
func ParamWrites(p *source.Program, fn *types.Func, i int) (may bool, depth int) {
	d := p.Decl(fn)
	if d == nil {
		return false, 0
	}
	trace := flow.Of(p, d)
	may = trace.Incomplete || trace.Unreliable
	for _, w := range trace.Writes {
		if w.Place.Root.Step != flow.Param || w.Place.Root.Index != i || w.Op == flow.Extend {
			continue
		}
		may = true
		if w.Op != flow.Touch {
			depth = max(depth, indirections(w.Place))
		}
	}
	return may, depth
}

func indirections(p *flow.Place) (n int) {
	for ; p != nil; p = p.Parent {
		if p.Step == flow.Pointee {
			n++
		}
	}
	return n
}
