package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxInline is the most types that one expression spells out. A longer one gets
// a label, or else a small graph could make an exponentially long text.
const maxInline = 32

// selfLabel stands for the state's own struct, whose Go name is not recorded.
const selfLabel = "state"

// String returns the text form of s: sorted, one fact a line, each line ended.
//
//	state Queue version=1
//		field Jobs map[uint64]Job
//		dropped Paused
//		update Push(Job, int64) body=5e0c21d7
//		type Job struct
//			field From netip.Addr
//		type netip.Addr binary
//
// A type's label is its Go name, with "#2" and so on to tell namesakes apart,
// or "#1" and so on if it has none. Only the name of a type that marshals itself is stored.
func (s *State) String() string {
	f := formatter{graph: newGraph(s, true)}
	f.chooseLabels()

	fmt.Fprintf(&f.out, "state %s version=%d\n", quote(s.ID), s.Version)
	f.members("\t", s.Type)
	for _, u := range s.Updates {
		f.update(u)
	}
	for _, label := range slices.Sorted(maps.Keys(f.labelled)) {
		f.definition(label, f.labelled[label])
	}
	return f.out.String()
}

type formatter struct {
	graph
	labels   []string // by number; empty for a type that is spelled out
	labelled map[string]*Type
	out      strings.Builder
}

func (f *formatter) chooseLabels() {
	needed := f.needLabels()
	f.labels = make([]string, len(f.types))
	f.labels[0] = selfLabel
	f.labelled = make(map[string]*Type)
	uses := make(map[string]int)
	for n, t := range f.types {
		if n == 0 || !needed[n] {
			continue
		}
		label := ""
		if t.Kind.named() && t.Name != "" {
			label = quote(t.Name)
		}
		if uses[label]++; uses[label] > 1 || label == "" || reserved(label) {
			label += "#" + strconv.Itoa(uses[label])
		}
		f.labels[n], f.labelled[label] = label, t
	}
}

// reserved reports whether a word means a type without being defined.
func reserved(word string) bool {
	return word == selfLabel || word == "map" || basics[word].Kind != 0
}

// needLabels says, by number, which types cannot be spelled out where they are
// used: the named kinds, one type on each cycle, and the very long ones.
func (f *formatter) needLabels() []bool {
	const measuring = -1
	needed := make([]bool, len(f.types))
	lengths := make([]int, len(f.types))
	var measure func(t *Type) int
	measure = func(t *Type) int {
		n := f.number[t]
		switch {
		case t.Kind.named() || lengths[n] == measuring:
			needed[n] = true
		case lengths[n] == 0:
			lengths[n] = measuring
			length := 1
			for _, child := range t.children() {
				length += measure(child)
			}
			lengths[n] = length
			needed[n] = needed[n] || length > maxInline
		}
		if needed[n] {
			return 1
		}
		return lengths[n]
	}
	for _, t := range f.types {
		measure(t)
	}
	return needed
}

func (f *formatter) label(t *Type) string { return f.labels[f.number[t]] }

func (f *formatter) members(indent string, t *Type) {
	for _, field := range t.Fields {
		fmt.Fprintf(&f.out, "%s%s %s ", indent, t.Kind.member(), quote(field.Name))
		field.Type.spell(&f.out, f.label)
		f.out.WriteString("\n")
	}
	for _, name := range t.Dropped {
		fmt.Fprintf(&f.out, "%sdropped %s\n", indent, quote(name))
	}
}

func (f *formatter) update(u Update) {
	fmt.Fprintf(&f.out, "\tupdate %s(", quote(u.ID))
	for i, p := range u.Params {
		if i > 0 {
			f.out.WriteString(", ")
		}
		p.spell(&f.out, f.label)
	}
	fmt.Fprintf(&f.out, ") body=%s", quote(u.Fingerprint))
	if u.Retired {
		f.out.WriteString(" retired")
	}
	f.out.WriteString("\n")
}

func (f *formatter) definition(label string, t *Type) {
	fmt.Fprintf(&f.out, "\ttype %s ", label)
	switch {
	case t.Kind == Param:
		fmt.Fprintf(&f.out, "param %d", t.Size)
	case t.Kind.named():
		f.out.WriteString(t.Kind.String())
	default:
		// A copy has no label of its own, so it is spelled out, one level deep.
		body := *t
		f.out.WriteString("= ")
		body.spell(&f.out, func(t *Type) string {
			if t == &body {
				return ""
			}
			return f.label(t)
		})
	}
	f.out.WriteString("\n")
	f.members("\t\t", t)
	for _, d := range t.Proto {
		f.protoDefinition(d)
	}
}

func (f *formatter) protoDefinition(d Definition) {
	keyword := "message"
	if d.Enum {
		keyword = "enum"
	}
	fmt.Fprintf(&f.out, "\t\t%s %s\n", keyword, quote(d.Name))
	for _, m := range d.Members {
		fmt.Fprintf(&f.out, "\t\t\tnumber %d %s", m.Number, quote(m.Name))
		if !d.Enum {
			f.out.WriteString(" " + m.spell())
		}
		if m.Oneof != "" {
			f.out.WriteString(" oneof=" + quote(m.Oneof))
		}
		f.out.WriteString("\n")
	}
}
