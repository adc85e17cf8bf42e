package timeline

import (
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// node returns the type of a linked list whose nodes have more fields, in order, after Next.
func node(dropped []string, fields ...schema.Field) *schema.Type {
	t := &schema.Type{Kind: schema.Struct, Dropped: dropped}
	t.Fields = append([]schema.Field{{Name: "Next", Type: &schema.Type{Kind: schema.Pointer, Elem: t}}}, fields...)
	return t
}

func TestAValueHasTheFieldsOfAllItsWriters(t *testing.T) {
	text := &schema.Type{Kind: schema.String}
	old := node(nil, schema.Field{Name: "Old", Type: text}, schema.Field{Name: "Size", Type: &schema.Type{Kind: schema.Uint, Size: 8}})
	next := node([]string{"Old"}, schema.Field{Name: "Owner", Type: text}, schema.Field{Name: "Size", Type: &schema.Type{Kind: schema.Int, Size: 32}})

	// An old binary that restarts records its schema after the new one's.
	for _, order := range [][2]*schema.Type{{old, next}, {next, old}} {
		types := typing{root: render.Type{Shape: union{}.of(order[0], order[1], false)}, mixed: conformer{}}
		for _, c := range []struct {
			writer       *schema.Type
			stored, want string
		}{
			{old, `{"Old":"x","Size":1,"Next":{"Old":"y"}}`, `{Next: {Next: nil, Size: 0, Owner: ""}, Size: 1, Owner: ""}`},
			{next, `{"Owner":"ann","Size":-1000}`, `{Next: nil, Size: -1000, Owner: "ann"}`},
		} {
			stored, err := render.Parse(render.Type{Shape: c.writer}, c.stored)
			if err != nil {
				t.Fatal(err)
			}
			if got := types.value(types.root, stored.Data).Text(render.Line); got != c.want {
				t.Errorf("%s: got %s, want %s", c.stored, got, c.want)
			}
		}
	}
}

// FuzzConform checks that one item of CBOR stays one, whatever its shape.
func FuzzConform(f *testing.F) {
	number := &schema.Type{Kind: schema.Int, Size: 64}
	t := node(nil,
		schema.Field{Name: "P", Type: &schema.Type{Kind: schema.Slice, Elem: number}},
		schema.Field{Name: "Q", Type: &schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.String}, Elem: number}})
	f.Add([]byte("\xa2\x61P\x82\x01\x02\x61Q\xa1\x61a\x05"))
	isOneItem := func(data []byte) bool {
		r := cbor.NewReader(data)
		r.Raw()
		return r.End() == nil
	}
	f.Fuzz(func(test *testing.T, data []byte) {
		if got := (conformer{}).conform(t, data); isOneItem(got) != isOneItem(data) {
			test.Errorf("%x has become %x", data, got)
		}
	})
}
