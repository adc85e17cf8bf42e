package patch

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// A node is a stored value. It is taken apart only when something reaches into it.
type node struct {
	// raw is the encoding. It is out of date once any of the parts have been changed.
	raw   []byte
	parts *parts
}

// parts are what a CBOR array, byte string or map holds.
type parts struct {
	major cbor.Major
	items []node
	bytes []byte
	// entries are under their encoded keys or, if byValue is set, under what [canonical] makes of them.
	entries map[string]*entry
	byValue bool
	// A map's entries are also in read, as they were stored, or else in added. To go through
	// them in that order is many times faster. One that has been deleted has no key.
	read  []entry
	added map[*entry]bool
}

type entry struct {
	key []byte
	node
}

// Taking a value apart one level at a time reads it again at each level. So below this
// depth, a value is taken apart all at once.
const lazyDepth = 16

// open returns the parts of n, which lies depth steps down, or nil unless it is a value
// of type t that is not nil.
func (n *node) open(t *schema.Type, depth int) *parts {
	want := cbor.Array
	switch {
	case t.Kind == schema.Struct || t.Kind == schema.Map:
		want = cbor.Map
	case t.IsBytes():
		want = cbor.Bytes
	}
	if n.parts == nil && cbor.Major(n.raw[0]&0xe0) == want {
		r := cbor.NewReader(n.raw)
		switch {
		case want == cbor.Bytes:
			n.parts = &parts{major: want, bytes: bytes.Clone(r.Bytes())}
		case depth < lazyDepth:
			*n = readNode(&r, 1)
		default:
			*n = readNode(&r, math.MaxInt)
		}
	}
	if n.parts == nil || n.parts.major != want {
		return nil
	}
	if t.Kind == schema.Map && !n.parts.byValue && hasSpellings(t.Key) {
		n.parts.index(t.Key)
	}
	return n.parts
}

// readNode reads a well-formed value, and takes apart so many of its levels.
func readNode(r *cbor.Reader, levels int) (n node) {
	major, _ := r.Peek()
	if levels == 0 || major != cbor.Array && major != cbor.Map {
		return node{raw: r.Raw()}
	}
	if levels%stack.Levels == 0 {
		var deep node
		stack.Fresh(func() { deep = readNode(r, levels-1) })
		return deep
	}
	start, p := r.Rest(), &parts{major: major}
	if major == cbor.Array {
		p.items = make([]node, r.Array())
		for i := range p.items {
			p.items[i] = readNode(r, levels-1)
		}
	} else {
		entries := make([]entry, r.Map())
		p.entries, p.read = make(map[string]*entry, len(entries)), entries
		for i := range entries {
			entries[i] = entry{r.Raw(), readNode(r, levels-1)}
			p.entries[string(entries[i].key)] = &entries[i]
		}
	}
	return node{start[:len(start)-len(r.Rest())], p}
}

// isNil reports whether n is a nil map or slice of type t, behind pointers that are not nil.
func (n *node) isNil(t *schema.Type) bool {
	r := cbor.NewReader(n.raw)
	for ; t.Kind == schema.Pointer; t = t.Elem {
		if !schema.Deref(&r) {
			return false
		}
	}
	return n.parts == nil && r.Null()
}

// append appends the encoding of n, which lies depth levels down.
func (n *node) append(b []byte, depth int) []byte {
	p := n.parts
	switch {
	case p == nil:
		return append(b, n.raw...)
	case p.major == cbor.Bytes:
		return cbor.AppendBytes(b, p.bytes)
	case (depth+1)%stack.Levels == 0:
		var deep []byte
		stack.Fresh(func() { deep = n.append(b, depth+1) })
		return deep
	case p.major == cbor.Array:
		b = cbor.AppendArray(b, len(p.items))
		for i := range p.items {
			b = p.items[i].append(b, depth+1)
		}
		return b
	}
	b = cbor.AppendMap(b, len(p.entries))
	for _, e := range p.sorted() {
		b = e.append(append(b, e.key...), depth+1)
	}
	return b
}

func (p *parts) sorted() []*entry {
	return slices.SortedFunc(maps.Values(p.entries), func(a, b *entry) int { return bytes.Compare(a.key, b.key) })
}

// hasSpellings reports whether equal keys of type t can have different encodings.
func hasSpellings(t *schema.Type) bool {
	return t.Kind == schema.Struct || t.Kind == schema.Float || t.Kind.HasCases() || t.Elem != nil && !t.IsBytes()
}

func (p *parts) index(key *schema.Type) {
	entries := p.entries
	p.entries, p.byValue = make(map[string]*entry, len(entries)), true
	for _, e := range entries {
		p.entries[string(p.id(key, e.key))] = e
	}
}

// id returns what the entry with an encoded key is under.
func (p *parts) id(t *schema.Type, key []byte) []byte {
	if !p.byValue {
		return key
	}
	return canonical(nil, t, key, 0)
}

// add adds an entry whose key the map lacks.
func (p *parts) add(t *schema.Type, e *entry) {
	if p.added == nil {
		p.added = map[*entry]bool{}
	}
	p.entries[string(p.id(t, e.key))], p.added[e] = e, true
}

// remove removes the entry under an encoded key, which the map has.
func (p *parts) remove(t *schema.Type, key []byte) {
	id := string(p.id(t, key))
	e := p.entries[id]
	delete(p.entries, id)
	delete(p.added, e)
	*e = entry{}
}

// lookup returns the value under an encoded key, or nil.
func (p *parts) lookup(t *schema.Type, key []byte) *node {
	if e := p.entries[string(p.id(t, key))]; e != nil {
		return &e.node
	}
	return nil
}

// canonical appends bytes that are the same for keys that are equal in Go, though one
// lacks a field that was added later, or has a narrower float or another zero.
func canonical(b []byte, t *schema.Type, data []byte, depth int) []byte {
	r := cbor.NewReader(data)
	switch major, _ := r.Peek(); {
	case t == nil || depth > lazyDepth:
	case major == cbor.Uint || major == cbor.Negative:
		return cbor.AppendHead(b, major, r.Head(major))
	case t.Kind == schema.String && (major == cbor.Text || major == cbor.Bytes):
		return cbor.AppendString(b, r.Text())
	case t.Kind == schema.Float:
		if f := r.Float64(); f != 0 {
			return cbor.AppendFloat64(b, f)
		}
		return cbor.AppendFloat64(b, 0)
	case t.Kind == schema.Pointer && schema.Deref(&r):
		return canonical(append(b, '*'), t.Elem, r.Rest(), depth+1)
	case t.Kind == schema.Struct && major == cbor.Map:
		b = append(b, '{')
		for range r.Map() {
			name, value := r.Text(), r.Raw()
			if field := t.Field(name); field == nil || !schema.IsZero(field, value) {
				b = canonical(cbor.AppendString(b, name), field, value, depth+1)
			}
		}
		return append(b, 0xff) // No name begins with this byte.
	case t.Kind.HasCases() && major == cbor.Array:
		name, _ := schema.ReadCase(&r)
		return canonical(cbor.AppendString(b, name), t.Case(name), r.Rest(), depth+1)
	case t.Elem != nil && major == cbor.Array:
		n := r.Array()
		b = cbor.AppendArray(b, n)
		for range n {
			b = canonical(b, t.Elem, r.Raw(), depth+1)
		}
		return b
	}
	return append(b, data...)
}

// appendAbsent appends the value that a field of type t has where it is absent.
func appendAbsent(b []byte, t *schema.Type) []byte {
	switch t.Kind {
	case schema.Bool:
		return cbor.AppendBool(b, false)
	case schema.Int, schema.Uint:
		return cbor.AppendUint(b, 0)
	case schema.Float:
		if t.Size == 32 {
			return cbor.AppendFloat32(b, 0)
		}
		return cbor.AppendFloat64(b, 0)
	case schema.Complex:
		part := &schema.Type{Kind: schema.Float, Size: t.Size / 2}
		return appendAbsent(appendAbsent(cbor.AppendArray(b, 2), part), part)
	case schema.String:
		return cbor.AppendString(b, "")
	case schema.Time:
		return schema.AppendTime(b, time.Time{})
	case schema.Struct, schema.Map:
		return cbor.AppendMap(b, 0)
	case schema.Array:
		if t.IsBytes() {
			return cbor.AppendBytes(b, make([]byte, t.Size))
		}
		return append(cbor.AppendArray(b, t.Size), bytes.Repeat(appendAbsent(nil, t.Elem), t.Size)...)
	}
	return append(b, cbor.Null)
}
