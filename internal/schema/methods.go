package schema

// OtherMethods compares two descriptions of one Go type. It returns a part that a stores
// through marshalling methods and b in another way, as each of them has it, or else nil.
func OtherMethods(a, b *Type) (inA, inB *Type) {
	type pair struct{ a, b *Type }
	seen := map[pair]bool{}
	for queue := []pair{{a, b}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at.a == nil || at.b == nil || seen[at] {
			continue
		}
		seen[at] = true
		if at.a.Kind.marshals() && at.a.Kind != at.b.Kind {
			return at.a, at.b
		}
		queue = append(queue, pair{at.a.Key, at.b.Key}, pair{at.a.Elem, at.b.Elem})
		for _, f := range at.a.Fields {
			queue = append(queue, pair{f.Type, at.b.Field(f.Name)})
		}
	}
	return nil, nil
}
