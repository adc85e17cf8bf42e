// Package fingerprint digests what a mutator does, so that a change of
// behaviour can be told from a change of spelling.
//
// A digest covers the mutator's body and all of the user's code that it can
// run. It leaves out comments, layout, and the names of the user's variables,
// functions, types and packages. A field counts by its stored name, a constant
// by its value, and foreign code by its import path and name.
//
// Digests are kept in lock files and logs. Any change to the text that is hashed
// here makes every stored mutator look edited, so a test pins some digests.
package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Of returns the fingerprint of fn, as 16 hexadecimal digits.
func Of(p *source.Program, fn *types.Func) string {
	cases := p.Cases
	p = p.Frozen()
	var steps []*reach.Step
	if root := p.Decl(fn); root != nil {
		inits := func(d *source.Decl) []*source.Decl { return flow.Initialisers(p, d) }
		steps = reach.From(p, root, reach.Options{Also: inits, Cases: cases})
	}
	// Declarations refer to each other by their rank in the walk, which is how
	// names stay out, and how recursion needs no special care.
	rank := map[*source.Decl]int{}
	for i, step := range steps {
		rank[step.Decl] = i
	}
	h := sha256.New()
	for _, step := range steps {
		o := outlineOf(p, step.Decl)
		h.Write(o.digest[:])
		for _, d := range o.names {
			fmt.Fprintf(h, "%d,", rank[d])
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
