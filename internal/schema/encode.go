package schema

import "github.com/syncgen/syncgen/internal/cbor"

// Append appends the CBOR form of s, which docs/spec/values.md specifies. It is
// canonical: states that differ only in the Go names of their structs,
// interfaces and type parameters give the same bytes.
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
	b = cbor.AppendArray(b, t.items())
	b = cbor.AppendString(b, t.Kind.String())
	if t.Kind.marshals() && t.items() > 1 {
		b = cbor.AppendString(b, t.Name)
	}
	if len(t.Proto) > 0 {
		b = t.Proto.append(b)
	}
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

func (p Proto) append(b []byte) []byte {
	b = cbor.AppendArray(b, len(p))
	for _, d := range p {
		b = cbor.AppendArray(b, 3)
		b = cbor.AppendString(b, d.Name)
		b = cbor.AppendBool(b, d.Enum)
		b = cbor.AppendArray(b, len(d.Members))
		for _, m := range d.Members {
			b = cbor.AppendArray(b, d.memberItems())
			b = cbor.AppendInt(b, int64(m.Number))
			b = cbor.AppendString(b, m.Name)
			if !d.Enum {
				for _, text := range []string{m.Type, m.Of, m.Key, m.Oneof} {
					b = cbor.AppendString(b, text)
				}
				b = cbor.AppendBool(b, m.Repeated)
			}
		}
	}
	return b
}

// memberItems is the length of the array that describes one of d's members.
func (d *Definition) memberItems() int {
	if d.Enum {
		return 2
	}
	return 7
}

// items is the length of the array that describes t.
func (t *Type) items() int {
	switch k := t.Kind; {
	case k == Array || k == Map || k.hasMembers() || len(t.Proto) > 0:
		return 3
	case k.sized() || k.hasElem() || k.marshals() && t.Name != "":
		return 2
	}
	return 1
}
