package flow

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// inferType works out the type of a new place from its parent's.
func (p *Place) inferType() {
	t := p.Parent.Type
	if t == nil {
		return
	}
	switch core := source.Core(t).(type) {
	case *types.Struct:
		for field := range core.Fields() {
			if p.Step == Field && field.Name() == p.Field {
				p.describe(field)
			}
		}
	case *types.Pointer:
		if p.Step == Pointee {
			p.Type = core.Elem()
		}
	case interface{ Elem() types.Type }:
		switch p.Step {
		case Pointee:
			p.Type = t
		case Element:
			p.Type = core.Elem()
		}
	}
}

// describe says which field p is, unless that is known. The field may be nil.
func (p *Place) describe(field *types.Var) *Place {
	if p.Step == Field && p.field == nil && field != nil {
		p.field, p.Type = field, field.Type()
	}
	return p
}

// Role returns the role of the outermost field on p's path that is not plainly
// stored, and that field's place. If there is none, it returns nil for the place.
func (p *Place) Role() (role source.Role, field *Place) {
	for ; p != nil; p = p.Parent {
		if p.field != nil && p.mem.code.p.Role(p.field) != source.Stored {
			role, field = p.mem.code.p.Role(p.field), p
		}
	}
	return role, field
}

// is reports whether p is in a field with the given role.
func (p *Place) is(role source.Role) bool {
	actual, _ := p.Role()
	return actual == role
}

// InState reports whether p is a stored or a derived part of the receiver.
func (p *Place) InState() bool { return p.Root.Step == Receiver && !p.is(source.Local) }

// Memory returns the type of the variable, array or table that p is a part of. It
// is nil if unknown.
func (p *Place) Memory() types.Type { return p.cell().Type }

// links reports whether p's last field leads on through a list or a tree.
func (p *Place) links() bool {
	for p != nil && p.Step != Field {
		p = p.Parent
	}
	return p != nil && p.field != nil && p.mem.code.p.Links(p.field)
}
