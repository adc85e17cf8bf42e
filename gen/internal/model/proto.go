package model

import (
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
)

// protoMember is a field or a value, with the Go type of the message or enum that it refers to.
type protoMember = schema.Source[*types.TypeName]

// describeMessage describes a protobuf message by the code that protoc-gen-go wrote
// for it. Package runtime/protobuf comes to the same from the message's descriptor.
func describeMessage(message types.Type) schema.Proto {
	named := source.Named(message)
	if named == nil {
		return nil
	}
	return schema.NewProto(named.Obj(), func(obj *types.TypeName) (string, bool, []protoMember) {
		name := obj.Name()
		if strings.HasPrefix(source.Path(obj), "google.golang.org/protobuf/types/") {
			name = schema.WellKnown + name
		}
		if fields, ok := obj.Type().Underlying().(*types.Struct); ok {
			return name, false, protoFields(obj.Pkg(), fields)
		}
		return name, true, enumValues(obj)
	})
}

func protoFields(pkg *types.Package, fields *types.Struct) []protoMember {
	var members []protoMember
	for i := range fields.NumFields() {
		t, tag := fields.Field(i).Type(), reflect.StructTag(fields.Tag(i))
		if oneof := tag.Get("protobuf_oneof"); oneof != "" {
			for _, m := range oneofFields(pkg, t) {
				m.Oneof = oneof
				members = append(members, m)
			}
			continue
		}
		m, ok := protoField(tag.Get("protobuf"), t)
		if entries, isMap := t.Underlying().(*types.Map); isMap {
			key, _ := protoField(tag.Get("protobuf_key"), entries.Key())
			value, _ := protoField(tag.Get("protobuf_val"), entries.Elem())
			m.Key, m.Type, m.Refers, m.Repeated = key.Type, value.Type, value.Refers, false
		}
		if ok && m.Type != "" {
			members = append(members, m)
		}
	}
	return members
}

// oneofFields returns the fields of a oneof, each of which has a struct that implements iface.
func oneofFields(pkg *types.Package, iface types.Type) []protoMember {
	var members []protoMember
	for _, name := range pkg.Scope().Names() {
		obj, _ := pkg.Scope().Lookup(name).(*types.TypeName)
		if obj == nil || obj.IsAlias() {
			continue
		}
		if wrapper, ok := obj.Type().Underlying().(*types.Struct); ok && types.AssignableTo(types.NewPointer(obj.Type()), iface) {
			members = append(members, protoFields(pkg, wrapper)...)
		}
	}
	return members
}

// protoTypes gives a field's type by the encoding in its tag and its Go type. A varint's is its Go type's.
var protoTypes = map[string]string{
	"zigzag32 int32": "sint32", "fixed32 uint32": "fixed32", "fixed32 int32": "sfixed32", "fixed32 float32": "float",
	"zigzag64 int64": "sint64", "fixed64 uint64": "fixed64", "fixed64 int64": "sfixed64", "fixed64 float64": "double",
	"bytes string": "string", "bytes byte": "bytes", "bytes uint8": "bytes",
}

// protoField reads a tag such as "varint,1,opt,name=used,proto3", and reports whether it is one.
func protoField(tag string, t types.Type) (m protoMember, ok bool) {
	words := strings.Split(tag, ",")
	named := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "name=") })
	if named < 3 {
		return m, false
	}
	number, err := strconv.Atoi(words[1])
	m.Number, m.Name, m.Repeated = number, strings.TrimPrefix(words[named], "name="), words[2] == "rep"
	for t = types.Unalias(t); isUnnamedContainer(t); {
		t = types.Unalias(t.(interface{ Elem() types.Type }).Elem())
	}
	switch encoding, named := words[0], source.Named(t); {
	case named != nil:
		m.Type, m.Refers = map[string]string{"varint": "enum", "bytes": "message", "group": "group"}[encoding], named.Obj()
	case encoding == "varint":
		m.Type = t.String()
	default:
		m.Type = protoTypes[encoding+" "+t.String()]
	}
	return m, err == nil
}

func isUnnamedContainer(t types.Type) bool {
	switch t.(type) {
	case *types.Pointer, *types.Slice:
		return true
	}
	return false
}

// enumValues returns an enum's constants. Their Go names begin with that of the enum
// or, if the enum is declared in a message, with that of the message.
func enumValues(enum *types.TypeName) []protoMember {
	scope, prefix := enum.Pkg().Scope(), enum.Name()+"_"
	if i := strings.LastIndex(enum.Name(), "_"); i > 0 && scope.Lookup(enum.Name()[:i]) != nil {
		prefix = enum.Name()[:i+1]
	}
	var members []protoMember
	for _, name := range scope.Names() {
		c, _ := scope.Lookup(name).(*types.Const)
		if value, ok := strings.CutPrefix(name, prefix); ok && c != nil && types.Identical(c.Type(), enum.Type()) {
			number, _ := constant.Int64Val(c.Val()) // It is an int32.
			members = append(members, protoMember{Member: schema.Member{Number: int(number), Name: value}})
		}
	}
	return members
}
