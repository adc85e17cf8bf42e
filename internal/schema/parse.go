package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A SyntaxError is what [Parse] returns for text that it cannot read.
type SyntaxError struct {
	Line int // from 1
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

// Parse reads what [State.String] wrote. If there are args, they take the place
// of the type parameters.
//
// So that a merged file still reads, it ignores indentation, line endings, blank
// lines, lines that begin with "#", and the order within a struct.
func Parse(text string, args ...*Type) (*State, error) {
	p := parser{args: args, types: make(map[string]*Type)}
	// A type may be used above its definition, so the first pass declares them all.
	for _, pass := range []func(keyword string){p.declare, p.define} {
		n := 0
		for line := range strings.Lines(text) {
			n++
			if p.rest = strings.TrimSpace(line); p.rest == "" || p.rest[0] == '#' {
				continue
			}
			if pass(p.name()); p.err != nil {
				return nil, &SyntaxError{Line: n, Err: p.err}
			}
		}
	}
	if p.finish(); p.err != nil {
		return nil, &SyntaxError{Line: 1, Err: p.err}
	}
	return p.state, nil
}

type parser struct {
	scanner
	args  []*Type
	state *State
	types map[string]*Type // by label
	// structs are the types with members that the text defines; current takes the members that follow.
	structs []*Type
	current *Type
	// binary takes the protobuf definitions that follow.
	binary *Type
}

func (p *parser) declare(keyword string) {
	switch {
	case (keyword == "state") != (p.state == nil):
		p.failf(`want one "state" line, before all others`)
	case keyword == "state":
		p.state = &State{ID: p.name()}
		p.expect("version=")
		p.state.Version = p.number()
		p.end()
		p.state.Type = &Type{Kind: Struct, Name: p.state.ID}
		p.types[selfLabel] = p.state.Type
		p.structs = append(p.structs, p.state.Type)
	case keyword == "type":
		label, name := p.label()
		if p.types[label] != nil || reserved(label) {
			p.failf("type %s is defined twice", label)
		}
		p.types[label] = p.declaration(name)
	}
}

// declaration reads what follows a type's label, short of other types.
func (p *parser) declaration(name string) *Type {
	if p.accept("=") {
		return new(Type)
	}
	word := p.name()
	t := &Type{Kind: kindNamed(word), Name: name}
	switch {
	case !t.Kind.named():
		p.failf("unknown kind of type %.20q", word)
	case t.Kind.hasMembers():
		p.structs = append(p.structs, t)
	case t.Kind == Param:
		t.Size = p.number()
		if p.err == nil && t.Size < len(p.args) {
			t = p.args[t.Size]
		} else if len(p.args) > 0 {
			p.failf("no argument for type parameter %d", t.Size)
		}
	}
	p.end()
	return t
}

func (p *parser) define(keyword string) {
	switch keyword {
	case "state":
		p.current = p.state.Type
		return
	case "type":
		label, _ := p.label()
		t := p.types[label]
		p.current, p.binary = nil, nil
		if !p.accept("=") {
			if kind := kindNamed(p.name()); kind.hasMembers() {
				p.current = t
			} else if kind == Binary {
				p.binary = t
			}
			return
		}
		if !p.composite(t, 0) {
			p.unexpected("an array, slice, map or pointer")
		}
	case "update":
		p.update()
	case "message", "enum", "number":
		p.proto(keyword)
	case "field", "case", "dropped":
		switch t := p.current; {
		case t == nil:
			p.failf("%s outside a struct", keyword)
		case keyword == "dropped":
			t.Dropped = append(t.Dropped, p.name())
		case keyword == t.Kind.member():
			t.Fields = append(t.Fields, Field{Name: p.name(), Type: p.expr(0)})
		default:
			p.failf("a %s has no %s", t.Kind, keyword)
		}
	default:
		p.failf("unknown keyword %.20q", keyword)
	}
	p.end()
}

func (p *parser) update() {
	u := Update{ID: p.name()}
	p.expect("(")
	for p.err == nil && !p.accept(")") {
		if len(u.Params) > 0 {
			p.expect(",")
		}
		u.Params = append(u.Params, p.expr(0))
	}
	p.expect("body=")
	u.Fingerprint = p.name()
	u.Retired = p.accept("retired")
	p.state.Updates = append(p.state.Updates, u)
}

// proto reads a line of a protobuf message's description.
func (p *parser) proto(keyword string) {
	switch t := p.binary; {
	case t == nil || keyword == "number" && len(t.Proto) == 0:
		p.failf("%s outside a protobuf message", keyword)
	case keyword == "number":
		d := &t.Proto[len(t.Proto)-1]
		d.Members = append(d.Members, p.member(d.Enum))
		slices.SortFunc(d.Members, byNumber)
	default:
		t.Proto = append(t.Proto, Definition{Name: p.name(), Enum: keyword == "enum"})
	}
}

func (p *parser) member(ofEnum bool) Member {
	word := p.name()
	number, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		p.failf("want a number, got %.20q", word)
	}
	m := Member{Number: int(number), Name: p.name()}
	if ofEnum {
		return m
	}
	m.Repeated = p.accept("[]")
	if p.accept("map[") {
		m.Key = p.name()
		p.expect("]")
	}
	m.Type = p.name()
	if m.refers() {
		m.Of = p.name()
	}
	if p.accept("oneof=") {
		m.Oneof = p.name()
	}
	return m
}

// expr reads a type where it is used.
func (p *parser) expr(depth int) *Type {
	t := new(Type)
	if p.composite(t, depth) {
		return t
	}
	label, _ := p.label()
	if basic, ok := basics[label]; ok {
		*t = basic
		return t
	}
	if p.types[label] == nil {
		p.failf("unknown type %s", label)
	}
	return p.types[label]
}

// composite reads into t an array, slice, map or pointer, if one comes next.
func (p *parser) composite(t *Type, depth int) bool {
	switch {
	case depth > maxInline:
		p.failf("type nested too deeply")
		return false
	case p.accept("*"):
		t.Kind = Pointer
	case p.accept("[]"):
		t.Kind = Slice
	case p.accept("["):
		t.Kind, t.Size = Array, p.number()
		p.expect("]")
	case p.accept("map["):
		t.Kind, t.Key = Map, p.expr(depth+1)
		p.expect("]")
	default:
		return false
	}
	t.Elem = p.expr(depth + 1)
	return true
}

func (p *parser) finish() {
	if p.state == nil {
		p.failf(`want a "state" line`)
		return
	}
	slices.SortFunc(p.state.Updates, func(a, b Update) int { return strings.Compare(a.ID, b.ID) })
	for _, t := range p.structs {
		slices.SortFunc(t.Fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
		slices.Sort(t.Dropped)
	}
	p.err = p.state.validate()
}
