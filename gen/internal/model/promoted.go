package model

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// An offer is a marked method as one state has it: as its own, or promoted from an embedded struct.
type offer struct {
	state *State
	// method is in terms of the state's type parameters.
	method   *types.Func
	embedded []*types.Var
}

// offers returns the states that have fn in their method sets.
func (b *builder) offers(fn *types.Func) []offer {
	var offers []offer
	for _, s := range b.out.States {
		sel, ok := types.LookupSelection(s.Named, true, b.pkg.Types, fn.Name())
		if !ok {
			continue
		}
		if method, ok := sel.Obj().(*types.Func); ok && method.Origin() == fn {
			offers = append(offers, offer{s, method, source.FieldPath(&sel)})
		}
	}
	return offers
}

// addImported adds the marked methods that states get by embedding another package's struct.
func (b *builder) addImported() {
	for _, p := range b.pkg.Local {
		for _, file := range p.Syntax {
			if p == b.pkg.Package {
				break
			}
			uses, _ := directive.Scan(file)
			for _, use := range uses {
				if use.Verb != directive.Update && use.Verb != directive.Read {
					continue
				}
				if fn, ok := p.TypesInfo.Defs[use.Func.Name].(*types.Func); ok {
					for _, o := range b.offers(fn) {
						b.addOffer(o, use)
					}
				}
			}
		}
	}
}
