package schema

import "github.com/syncgen/syncgen/internal/cbor"

// Append appends the CBOR form of s, which docs/values.md specifies. It is
// canonical: states that differ only in Go names give the same bytes.
func (s *State) Append(b []byte) []byte {
	g := newGraph(s, false)
	b = cbor.AppendArray(b, 4)
	b = cbor.AppendString(b, s.ID)
	b = cbor.AppendInt(b, int64(s.Version))
	b = cbor.AppendArray(b, len(g.types))
	for _, t := range g.types {
		b = g.appendType(b, t)
	}
	b = cbor.AppendArray(b, len(s.Updates))
	for _, u := range s.Updates {
		b = cbor.AppendArray(b, 4)
		b = cbor.AppendString(b, u.ID)
		b = cbor.AppendArray(b, len(u.Params))
		for _, p := range u.Params {
			b = g.appendRef(b, p)
		}
		b = cbor.AppendString(b, u.Fingerprint)
		b = cbor.AppendBool(b, u.Retired)
	}
	return b
}

func (g graph) appendRef(b []byte, t *Type) []byte {
	return cbor.AppendInt(b, int64(g.number[t]))
}

func (g graph) appendType(b []byte, t *Type) []byte {
	b = cbor.AppendArray(b, t.Kind.items())
	b = cbor.AppendString(b, t.Kind.String())
	if t.Kind.sized() {
		b = cbor.AppendInt(b, int64(t.Size))
	}
	if t.Kind == Map {
		b = g.appendRef(b, t.Key)
	}
	if t.Kind.hasElem() {
		b = g.appendRef(b, t.Elem)
	}
	if t.Kind.hasMembers() {
		b = cbor.AppendMap(b, len(t.Fields))
		for _, f := range t.Fields {
			b = g.appendRef(cbor.AppendString(b, f.Name), f.Type)
		}
		b = cbor.AppendArray(b, len(t.Dropped))
		for _, name := range t.Dropped {
			b = cbor.AppendString(b, name)
		}
	}
	return b
}

// items is the length of the array that describes a type of this kind.
func (k Kind) items() int {
	switch {
	case k == Array || k == Map || k.hasMembers():
		return 3
	case k.sized() || k.hasElem():
		return 2
	}
	return 1
}
