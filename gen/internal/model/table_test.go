package model_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/model/testdata/table"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	_ "github.com/syncgen/syncgen/runtime/protobuf"
	"github.com/syncgen/syncgen/runtime/wire"
)

// The rules that need a directive are compared in internal/test/shapes.
func TestGeneratorAndReflectionAgree(t *testing.T) {
	pkgs, err := load.Packages(t.Context(), "testdata/table", "", []string{"."})
	if err != nil {
		t.Fatal(err)
	}
	m, faults := model.Build(pkgs[0])
	describe := func(shape *schema.Type) string {
		return (&schema.State{Type: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Type: shape}}}}).String()
	}
	home := reflect.TypeFor[table.Table]()
	for row := range home.Fields() {
		reflected, err := wire.DynamicOf(home, row.Type)
		at := slices.IndexFunc(faults, func(d source.Diagnostic) bool { return strings.Contains(d.Message, "Table."+row.Name) })
		switch refused := strings.HasPrefix(row.Name, "No"); {
		case (at >= 0) != refused || (err != nil) != refused:
			t.Errorf("%s: the generator refuses it: %t; reflection: %v", row.Name, at >= 0, err)
		case refused:
			if _, reason, _ := strings.Cut(faults[at].Message, ": "); !strings.HasSuffix(err.Error(), reason) {
				t.Errorf("%s: the generator says %s\nreflection says %v", row.Name, reason, err)
			}
		default:
			if got, want := describe(reflected.Shape()), describe(m.States[0].Type.Shape.Field(row.Name)); got != want {
				t.Errorf("%s: reflection sees\n%s\nthe generator sees\n%s", row.Name, got, want)
			}
		}
	}
}
