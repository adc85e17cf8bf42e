package protobuf

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/syncgen/syncgen/internal/schema"
)

// member is a field or a value, with the message or enum that it refers to.
type member = schema.Source[protoreflect.Descriptor]

// describe gives a type argument the description that the generator would.
func describe(message any) schema.Proto {
	m, ok := message.(proto.Message)
	if !ok {
		return nil
	}
	return schema.NewProto[protoreflect.Descriptor](m.ProtoReflect().Descriptor(), func(d protoreflect.Descriptor) (string, bool, []member) {
		var members []member
		switch d := d.(type) {
		case protoreflect.MessageDescriptor:
			for i := range d.Fields().Len() {
				members = append(members, describeField(d.Fields().Get(i)))
			}
		case protoreflect.EnumDescriptor:
			for i := range d.Values().Len() {
				value := d.Values().Get(i)
				members = append(members, member{Member: schema.Member{Number: int(value.Number()), Name: string(value.Name())}})
			}
		}
		_, enum := d.(protoreflect.EnumDescriptor)
		return goName(d), enum, members
	})
}

// goName returns the name of the Go type of a message or enum that is named in the usual style.
func goName(d protoreflect.Descriptor) string {
	name := strings.ReplaceAll(string(d.FullName()), ".", "_")
	if file := d.ParentFile(); file != nil && file.Package() != "" {
		name = name[len(file.Package())+1:]
	}
	if strings.HasPrefix(string(d.FullName()), schema.WellKnown) {
		return schema.WellKnown + name
	}
	return name
}

func describeField(f protoreflect.FieldDescriptor) member {
	m := member{Member: schema.Member{Number: int(f.Number()), Name: f.TextName(), Repeated: f.IsList()}}
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		m.Oneof = string(oneof.Name())
	}
	if f.IsMap() {
		m.Key = f.MapKey().Kind().String()
		f = f.MapValue()
	}
	m.Type = f.Kind().String()
	switch {
	case f.Message() != nil:
		m.Refers = f.Message()
	case f.Enum() != nil:
		m.Refers = f.Enum()
	}
	return m
}
