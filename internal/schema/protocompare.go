package schema

import (
	"slices"
	"strconv"
	"strings"
)

// widerThan gives, for a protobuf type, the others that read each of its values as it was.
var widerThan = map[string][]string{
	"bool":    {"int32", "int64", "uint32", "uint64", "enum"},
	"int32":   {"int64", "enum"},
	"enum":    {"int64", "int32"},
	"uint32":  {"int64", "uint64"},
	"sint32":  {"sint64"},
	"string":  {"bytes"},
	"message": {"bytes"},
}

// A protoComparison applies protobuf's rules to two descriptions of a message. Fields
// may come, go and be renamed, since a binary keeps those that it does not know.
type protoComparison struct {
	*comparison
	stored, code Proto
	entered      map[[2]*Definition]bool
}

func (c *comparison) messages(p *place) {
	pc := protoComparison{c, p.stored.Proto, p.code.Proto, map[[2]*Definition]bool{}}
	pc.definitions(p, &pc.stored[0], &pc.code[0])
}

func (c protoComparison) note(kind ChangeKind, p *place, from, to string) {
	c.report(kind, p)
	change := &c.changes[len(c.changes)-1]
	change.From, change.To = from, to
}

func (c protoComparison) definitions(p *place, stored, code *Definition) {
	pair := [2]*Definition{stored, code}
	if c.entered[pair] {
		return
	}
	c.entered[pair] = true
	if !stored.Enum && unrelated(stored, code) {
		c.note(Retyped, p, "the message "+stored.Name, code.Name)
		return
	}
	for _, was := range stored.Members {
		at := &place{parent: p, step: "." + was.Name}
		switch namesake, now := code.Named(was.Name), code.Numbered(was.Number); {
		case namesake != nil && namesake.Number != was.Number:
			c.note(Retyped, at, "number "+strconv.Itoa(was.Number), strconv.Itoa(namesake.Number))
		case now == nil || stored.Enum:
		case joinsOthers(stored, code, &was, now):
			c.note(Retyped, at, "a field that can be set beside the others", "one of the oneof "+now.Oneof)
		default:
			c.fields(at, &was, now)
		}
	}
}

// unrelated tells another message from one that was renamed, which keeps some of its
// fields. Protobuf's own types are never renamed, and some differ only in their names.
func unrelated(stored, code *Definition) bool {
	was, _, _ := strings.Cut(stored.Name, "#")
	now, _, _ := strings.Cut(code.Name, "#")
	switch {
	case was == now:
		return false
	case strings.HasPrefix(was, WellKnown) || strings.HasPrefix(now, WellKnown):
		return true
	}
	return len(stored.Members) > 0 && !slices.ContainsFunc(stored.Members, func(m Member) bool { return code.Named(m.Name) != nil })
}

// joinsOthers reports whether a field now excludes one that could be stored with it.
func joinsOthers(stored, code *Definition, was, now *Member) bool {
	return now.Oneof != "" && slices.ContainsFunc(stored.Members, func(other Member) bool {
		heir := code.Numbered(other.Number)
		return heir != nil && heir != now && heir.Oneof == now.Oneof && (was.Oneof == "" || other.Oneof != was.Oneof)
	})
}

func (c protoComparison) fields(p *place, was, now *Member) {
	switch forward, back := now.reads(was), was.reads(now); {
	case !forward && !back:
		c.note(Retyped, p, was.spell(), now.spell())
		return
	case !back:
		c.note(Widened, p, was.spell(), now.spell())
	case !forward:
		c.note(Narrowed, p, was.spell(), now.spell())
	}
	if was.Type == now.Type && was.refers() {
		c.definitions(p, c.stored.Find(was.Of), c.code.Find(now.Of))
	}
}

// reads reports whether the field m reads every value of another as it was.
func (m *Member) reads(other *Member) bool {
	covers := func(wide, narrow string) bool { return wide == narrow || slices.Contains(widerThan[narrow], wide) }
	// A list of numbers is packed, and so is not the same field many times.
	listed := m.Repeated && (other.Type == "string" || other.Type == "bytes" || other.Type == "message")
	return covers(m.Type, other.Type) && covers(m.Key, other.Key) && (m.Repeated == other.Repeated || listed)
}
