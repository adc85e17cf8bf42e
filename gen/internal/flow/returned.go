package flow

import "slices"

// leftInArguments returns the values that have been written through the arguments.
func (w *walk) leftInArguments() []value {
	var values []value
	for _, write := range w.writes.writes {
		if write.Place.Root.Step == Param && write.Op == Set {
			values = append(values, w.mem.peek(write.Place))
		}
	}
	return values
}

// receiverParts returns the memory of the receiver that values point to, directly or
// through what the function has made, and the names of the fields that refer to it.
func (m *memory) receiverParts(values []value) (found []*Place, fields []string) {
	var seen []*Place
	var visit func(v value)
	visit = func(v value) {
		for _, s := range v.steps() {
			visit(v.parts[s])
			if slices.ContainsFunc(v.parts[s].targets(), (*Place).InState) {
				fields = union(fields, []string{s.field})
			}
		}
		for _, r := range v.refs {
			switch p := r.place; {
			case p.Step == Beyond, p.fn != nil: // An iterator is run during the read, and not kept.
			case p.Root == m.state && !r.copied:
				found = union(found, []*Place{p})
			case p.Root == m.state:
				found = union(found, []*Place{p.child(step{kind: Pointee})})
			case !p.given() && !slices.Contains(seen, p):
				seen = append(seen, p)
				visit(m.peek(p))
			}
		}
	}
	for _, v := range values {
		visit(v)
	}
	return found, fields
}
