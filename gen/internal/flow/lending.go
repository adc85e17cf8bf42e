package flow

import "slices"

// A lendingCheck answers which errors refer to the receiver's memory.
type lendingCheck struct {
	noopClient
	code  *cursor
	mem   *memory
	sites []Site
}

func (lc *lendingCheck) raised(err value) {
	if slices.ContainsFunc(lc.mem.reach(err), func(p *Place) bool { return p.Root == lc.mem.state }) {
		lc.sites = union(lc.sites, []Site{lc.code.site()})
	}
}

func (lc *lendingCheck) conclude(_ *ending, trace *Trace) { trace.Lent = lc.sites }
