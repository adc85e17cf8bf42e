package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Proto describes a protobuf message: first the message itself, and then the
// messages and enums that it leads to.
type Proto []Definition

// A Definition is a protobuf message or enum.
type Definition struct {
	// Name has no package, but for [WellKnown]. Namesakes end in "#2" and so on.
	Name string
	Enum bool
	// Members are sorted by number, and then by name.
	Members []Member
}

// WellKnown begins the names of protobuf's own types.
const WellKnown = "google.protobuf."

// A Member is a message's field, or an enum's value, which has only a number and a name.
type Member struct {
	Number int
	Name   string
	// Type is "message", "group", "enum" or a scalar type as a .proto file has it.
	// For the first three, Of names the definition.
	Type, Of string
	// Key is the type of a map's keys. Type is then that of its values.
	Key      string
	Repeated bool
	Oneof    string
}

// A Source is a [Member] as its describer knows it, with the definition that it refers to.
type Source[T any] struct {
	Member
	Refers T
}

// NewProto describes the message root. The zero T is no definition.
func NewProto[T comparable](root T, describe func(T) (name string, enum bool, members []Source[T])) Proto {
	var (
		proto   Proto
		sources [][]Source[T]
		names   = map[T]string{*new(T): ""}
		uses    = map[string]int{}
	)
	refer := func(t T) string {
		if _, known := names[t]; !known {
			name, enum, members := describe(t)
			uses[name]++
			if n := uses[name]; n > 1 {
				name += "#" + strconv.Itoa(n)
			}
			names[t] = name
			proto = append(proto, Definition{Name: name, Enum: enum})
			sources = append(sources, members)
		}
		return names[t]
	}
	refer(root)
	for i := 0; i < len(proto); i++ { //nolint:intrange // The list grows.
		slices.SortFunc(sources[i], func(a, b Source[T]) int { return byNumber(a.Member, b.Member) })
		for _, source := range sources[i] {
			source.Of = refer(source.Refers)
			proto[i].Members = append(proto[i].Members, source.Member)
		}
	}
	return proto
}

func byNumber(a, b Member) int {
	return cmp.Or(cmp.Compare(a.Number, b.Number), strings.Compare(a.Name, b.Name))
}

// Find returns the definition with a name, or nil.
func (p Proto) Find(name string) *Definition {
	return first(p, func(d *Definition) bool { return d.Name == name })
}

// Numbered returns the first member with a number, or nil.
func (d *Definition) Numbered(number int) *Member {
	return first(d.Members, func(m *Member) bool { return m.Number == number })
}

// Named returns the member with a name, or nil.
func (d *Definition) Named(name string) *Member {
	return first(d.Members, func(m *Member) bool { return m.Name == name })
}

func first[T any](items []T, matches func(*T) bool) *T {
	for i := range items {
		if matches(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

// spell returns a field's type as the text form has it.
func (m *Member) spell() string {
	text := m.Type
	if m.Of != "" {
		text += " " + quote(m.Of)
	}
	switch {
	case m.Key != "":
		return "map[" + m.Key + "]" + text
	case m.Repeated:
		return "[]" + text
	}
	return text
}

var (
	protoKeys = []string{
		"bool", "string", "int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64",
	}
	protoScalars = append([]string{"bytes", "float", "double"}, protoKeys...)
)

// maxFieldNumber is protobuf's limit.
const maxFieldNumber = 1<<29 - 1

func (p Proto) validate() error {
	isEnum := make(map[string]bool, len(p))
	for i, d := range p {
		if _, twice := isEnum[d.Name]; twice || i == 0 && d.Enum || !slices.IsSortedFunc(d.Members, byNumber) {
			return fmt.Errorf("the protobuf type %s is repeated or out of order", quote(d.Name))
		}
		isEnum[d.Name] = d.Enum
	}
	for _, d := range p {
		for _, m := range d.Members {
			valid := m == Member{Number: m.Number, Name: m.Name}
			if !d.Enum {
				valid = m.isField(isEnum)
			}
			if !valid {
				return fmt.Errorf("the member %s of the protobuf type %s is malformed", quote(m.Name), quote(d.Name))
			}
		}
	}
	return nil
}

// isField reports whether m can be a field, given the definitions that there are.
func (m *Member) isField(isEnum map[string]bool) bool {
	if m.Number < 1 || m.Number > maxFieldNumber || m.Key != "" && (m.Repeated || !slices.Contains(protoKeys, m.Key)) {
		return false
	}
	if !m.refers() {
		return m.Of == "" && slices.Contains(protoScalars, m.Type)
	}
	enum, defined := isEnum[m.Of]
	return defined && m.Of != "" && enum == (m.Type == "enum")
}

func (m *Member) refers() bool { return m.Type == "message" || m.Type == "group" || m.Type == "enum" }
