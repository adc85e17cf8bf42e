// Package invoke lists the mutators and reads of any handle, and calls them with
// arguments in their stored form.
package invoke

import (
	"errors"
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime"
)

// A Target is a handle with its types and methods. It is not safe for concurrent use.
type Target struct {
	inspect.Handle
	*Table
	wrapper reflect.Value
}

// A Table describes a state type.
type Table struct {
	inspect.Description
	Program *render.Program
	State   render.Type
	// Methods are sorted by name.
	Methods []*Method
	// Updates has the parameters of every update by its id, retired ones too.
	Updates map[string][]Param
}

// A Method is a mutator or a read.
type Method struct {
	Name string
	// Update is a mutator's id, and is empty for a read.
	Update   string
	Params   []Param
	Variadic bool
	// Results is empty for an unexported mutator, which reflection cannot see.
	Results []reflect.Type
	// Unusable, if set, says why arguments cannot be made for the method.
	Unusable error
}

// A Param is a parameter other than the context and the Stamp.
type Param struct {
	Name string
	// Declared is its Go type, even where that is no guide to its stored form.
	Declared reflect.Type
	Type     render.Type
}

// Of describes a handle.
func Of(h runtime.Handle) *Target {
	t := &Target{Handle: inspect.Of(h), Table: new(Table), wrapper: reflect.ValueOf(h)}
	t.Description = t.Describe()
	t.Program = render.NewProgram(t.Type)
	t.State = t.Program.Type(t.Schema.Type, t.Type)
	t.Updates = map[string][]Param{}

	for _, u := range t.Schema.Updates {
		zero, _ := t.Decode(u.ID, cbor.AppendArray(nil, 0)) // missing arguments are zero
		update := reflect.TypeOf(zero)
		params := make([]Param, len(u.Params))
		for i, shape := range u.Params {
			f := update.Field(i)
			params[i] = Param{lowerFirst(f.Name), f.Type, t.Program.Type(shape, f.Type)}
		}
		t.Updates[u.ID] = params
	}
	for _, m := range t.Description.Methods {
		if m.Update != "" || token.IsExported(m.Name) {
			t.Methods = append(t.Methods, t.method(m))
		}
	}
	slices.SortFunc(t.Methods, func(a, b *Method) int { return strings.Compare(a.Name, b.Name) })
	return t
}

// Another returns the Target for a further handle of the same type.
func (t *Table) Another(h runtime.Handle) *Target {
	return &Target{Handle: inspect.Of(h), Table: t, wrapper: reflect.ValueOf(h)}
}

func (t *Table) method(listed inspect.Method) *Method {
	m := &Method{Name: listed.Name, Update: listed.Update, Params: slices.Clone(t.Updates[listed.Update])}
	if own, ok := reflect.PointerTo(t.Type).MethodByName(m.Name); ok {
		m.Variadic, m.Results = own.Type.IsVariadic(), slices.Collect(own.Type.Outs())
		if slices.ContainsFunc(m.Results, func(t reflect.Type) bool { return t.Kind() == reflect.Func }) {
			m.Unusable = errors.New("it returns an iterator")
		}
		for i := 1; m.Update == "" && i < own.Type.NumIn(); i++ {
			typ, err := t.Program.TypeOf(own.Type.In(i))
			if m.Params = append(m.Params, Param{fmt.Sprint("arg", i), own.Type.In(i), typ}); err != nil {
				m.Unusable = err
			}
		}
	}
	for i, name := range listed.Params {
		if name != "" && name != "_" {
			m.Params[i].Name = name
		}
	}
	return m
}

func lowerFirst(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToLower(r)) + s[size:]
}

// Types returns the parameters' types.
func Types(params []Param) []render.Type {
	types := make([]render.Type, len(params))
	for i, p := range params {
		types[i] = p.Type
	}
	return types
}

// Value gives the state's type to an encoded state.
func (t *Table) Value(state []byte) render.Value { return render.Value{Type: t.State, Data: state} }
