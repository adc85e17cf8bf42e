package patch

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Value is a state that takes patches without its Go types. Like a snapshot it may lack
// fields, or have some that a reader lacks, and its parts may be of different schemas of one
// version. Reading it changes its memory, so it belongs to one goroutine.
//
// The first operation on a map or list costs its length, and later ones do not.
type Value struct{ root node }

// Parse returns the Value of a stored state of type t, whose memory it keeps but does not change.
func Parse(t *schema.Type, state []byte) (*Value, error) {
	r := cbor.NewReader(state)
	v := &Value{node{raw: r.Raw()}}
	if err := r.End(); err != nil {
		return nil, err
	}
	if t.Kind == schema.Struct && v.root.open(t, 0) == nil {
		return nil, errors.New("the state is not a struct")
	}
	return v, nil
}

// Append appends the encoding of the whole state.
func (v *Value) Append(b []byte) []byte { return v.root.append(b, 0) }

// At returns the encoding of the value at a path, or reports false if there is none.
// A field that is absent has the value that it would be given.
func (v *Value) At(path []Step) (data []byte, ok bool) {
	n := &v.root
	for depth, s := range path {
		if n = n.part(s, depth); n == nil {
			return nil, false
		}
	}
	return n.append(nil, 0), true
}

// part returns the part of n that s leads to, or nil. For a byte, that is a copy.
func (n *node) part(s Step, depth int) *node {
	p, to := n.open(s.From, depth), s.To()
	if p == nil || to == nil {
		return nil
	}
	switch s.From.Kind {
	case schema.Struct:
		if p.entries[string(s.Data)] == nil {
			p.entries[string(s.Data)] = &entry{bytes.Clone(s.Data), node{raw: appendAbsent(nil, to)}}
		}
		return &p.entries[string(s.Data)].node
	case schema.Map:
		return p.lookup(s.From.Key, s.Data)
	case schema.OneOf, schema.Any:
		if len(p.items) == 2 && bytes.Equal(p.items[0].raw, s.Data) {
			return &p.items[1]
		}
	default:
		if i := s.Index(); i < len(p.items) {
			return &p.items[i]
		} else if i < len(p.bytes) {
			return &node{raw: cbor.AppendUint(nil, uint64(p.bytes[i]))}
		}
	}
	return nil
}

// Apply applies a patch, given the state's type in the schema that wrote it. It skips an
// operation whose place the state lacks, and then reports false. On an error it changes nothing.
func (v *Value) Apply(writer *schema.Type, patch []byte) (fits bool, err error) {
	for _, err := range Ops(writer, patch) {
		if err != nil {
			return false, err
		}
	}
	fits = true
	// nodes[i] is where the first i steps of the path lead. It ends where the state does.
	nodes := []*node{&v.root}
	for op := range Ops(writer, bytes.Clone(patch)) { //nolint:errcheck // The first pass has found no error.
		// The last step is always taken again, since the previous operation may have changed its end.
		nodes = op.descend(nodes[:min(len(nodes), max(op.Shared, 1))])
		fits = op.apply(writer, nodes) && fits
	}
	return fits, nil
}

// typeAt returns the type after the first steps of the path, with its pointers.
func (op *Op) typeAt(root *schema.Type, steps int) *schema.Type {
	if steps == 0 {
		return root
	}
	return op.Path[steps-1].To()
}

func (op *Op) apply(root *schema.Type, nodes []*node) (fits bool) {
	depth := len(nodes) - 1
	n := nodes[depth]
	switch {
	case depth < len(op.Path):
		return op.Kind == Set && op.create(root, n, depth)
	case op.Kind == Splice:
		return op.splice(n, op.typeAt(root, depth), depth)
	case depth == 0:
		*n = node{raw: op.Value}
		return true
	}
	last, in := op.Path[depth-1], nodes[depth-1].parts
	switch {
	case op.Kind == Delete:
		in.remove(last.From.Key, last.Data)
	case in.major == cbor.Bytes:
		r := cbor.NewReader(op.Value)
		b := r.Uint()
		if r.Err() != nil || b > math.MaxUint8 {
			return false
		}
		in.bytes[last.Index()] = byte(b)
	default:
		*n = node{raw: op.Value}
	}
	return true
}

// create sets a value under keys that n, which lies depth steps down, lacks. It makes the maps on the way.
func (op *Op) create(root *schema.Type, n *node, depth int) (fits bool) {
	for i := depth; i < len(op.Path); i++ {
		if op.Path[i].From.Kind != schema.Map || i > depth && op.typeAt(root, i).Kind != schema.Map {
			return false
		}
	}
	if n.isNil(op.typeAt(root, depth)) {
		*n = node{raw: []byte{byte(cbor.Map)}}
	}
	for ; depth < len(op.Path); depth++ {
		s := op.Path[depth]
		p := n.open(s.From, depth)
		if p == nil {
			return false
		}
		e := &entry{s.Data, node{raw: []byte{byte(cbor.Map)}}}
		p.add(s.From.Key, e)
		n = &e.node
	}
	*n = node{raw: op.Value}
	return true
}

func (op *Op) splice(n *node, t *schema.Type, depth int) (fits bool) {
	items := (&node{raw: op.Value}).open(op.Type, depth)
	if n.isNil(t) && !slices.ContainsFunc(op.Edits, func(e Edit) bool { return e.end() > 0 }) {
		n.parts = items
		return true
	}
	switch p := n.open(op.Type, depth); {
	case p == nil:
		return false
	case p.major == cbor.Bytes:
		return ApplyEdits(reflect.ValueOf(&p.bytes).Elem(), op.Edits, reflect.ValueOf(items.bytes))
	default:
		return ApplyEdits(reflect.ValueOf(&p.items).Elem(), op.Edits, reflect.ValueOf(items.items))
	}
}
