package flow

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A local variable that is declared again while pointers to it are alive, as in
// a loop, has many instances, and a write cannot replace what all of them hold.
// But its name always means the newest. So such a variable has three roots:
type instances struct {
	all      *Place // what pointers and closures refer to
	newest   *Place // what has been stored by name in the newest instance
	indirect *Place // what has been stored in any instance in other ways
}

// variable returns the place of v, as seen from the current frame.
func (ex *expressions) variable(v *types.Var) []*Place {
	p := ex.code.frame.lookup(v)
	switch {
	case source.IsGlobal(v):
		p = ex.global(v)
	case p == nil: // a type error hid its declaration
		ex.mem.declare(v, unknown)
		p = ex.code.frame.vars[v]
	case p.instances != nil && ex.code.frame.vars[v] == p:
		p = p.instances.newest
	}
	return []*Place{p}
}

func (m *memory) declare(v *types.Var, initial value) *Place {
	p := m.code.frame.vars[v]
	if p == nil {
		p = m.newRoot(Local, v.Name())
		p.origin = origin{pos: v.Pos()}
		m.code.frame.vars[v] = p
		m.code.frame.own(p)
	}
	for _, r := range initial.refs { // for messages, a new value goes by its first variable
		if r.place.Parent == nil && r.place.name == "" {
			r.place.name = v.Name()
		}
	}
	if p.exposed && p.instances == nil {
		p.instances = &instances{p, m.newRoot(Local, v.Name()), m.newRoot(Local, v.Name())}
		p.instances.newest.instances, p.many = p.instances, true
		m.code.frame.own(p.instances.newest)
	}
	if p.instances == nil {
		return m.instantiate(p, initial)
	}
	m.births, p.born, p.owner, p.nested = append(m.births, p), m.tick(), nil, m.code.frame.recursive()
	return m.instantiate(p.instances.newest, initial)
}

// mirror returns the other place that a write to p is added to, or nil.
func (p *Place) mirror() *Place {
	switch in := p.Root.instances; {
	case in == nil:
		return nil
	case p.Root == in.newest:
		return p.under(in.all)
	default:
		return p.under(in.indirect)
	}
}

// addressed returns the place that a pointer to p refers to.
func (p *Place) addressed() *Place {
	if in := p.Root.instances; in != nil {
		return p.under(in.all)
	}
	return p
}

// under returns p's path from another root.
func (p *Place) under(root *Place) *Place {
	if p.Parent == nil {
		return root
	}
	return p.Parent.under(root).child(p.last())
}
