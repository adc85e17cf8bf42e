package timeline

import (
	"context"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Program lends a log the Go types and the mutators of one version of its state. The
// zero Program has none.
type Program struct {
	Schema *schema.State
	State  render.Type
	// Params returns the types of a mutator's parameters, or nil if a writer's mean something else.
	Params func(writer *journal.Schema, id string) []render.Type
	// Current and StateAt return the state as the program has it, which can run calls.
	Current func(ctx context.Context) (state []byte, revision uint64, err error)
	StateAt func(ctx context.Context, revision uint64) ([]byte, error)
}

// knows reports whether p is of the same version as a schema.
func (p *Program) knows(s *schema.State) bool {
	return p.Schema != nil && p.Schema.Version == s.Version
}

// Parse returns the State of a value that the program has encoded.
func (p *Program) Parse(data []byte, revision uint64) (*State, error) {
	return newState(&typing{program: p, version: p.Schema.Version, root: p.State}, revision, data)
}

// at asks the program for the state at a revision, or for the current one.
func (p *Program) at(ctx context.Context, revision uint64, now bool) (_ *State, err error) {
	var data []byte
	if now {
		data, revision, err = p.Current(ctx)
	} else {
		data, err = p.StateAt(ctx, revision)
	}
	if err != nil {
		return nil, err
	}
	return p.Parse(data, revision)
}

// A typing is what is known of the types of one version of a state.
type typing struct {
	program *Program
	version int
	catalog journal.Catalog
	// root has every field that some writer has, unless it has been dropped for good.
	root render.Type
	// mixed is set if the writers differ, so that a stored value may have more or fewer fields than root.
	mixed conformer
}

// typing returns the types of a snapshot's state once the writers of a catalog have patched it.
// active are those that have done so. After a rollback, such a writer or the snapshot's own
// keeps using a field that an earlier one in the catalog has dropped.
func (l *Log) typing(s *journal.Snapshot, catalog journal.Catalog, active ...journal.SchemaID) *typing {
	t := &typing{program: &l.Program, version: s.Schema.State.Version, catalog: catalog}
	if l.Program.knows(s.Schema.State) {
		t.root = l.Program.State
	}
	t.root.Shape = s.Schema.State.Type
	add := func(shape *schema.Type, revives bool) {
		t.root.Shape, t.mixed = union{}.of(t.root.Shape, shape, revives), conformer{}
	}
	for _, writer := range catalog {
		if own := writer.ID == s.Schema.ID; !own || t.mixed != nil {
			add(writer.State.Type, own || slices.Contains(active, writer.ID))
		}
	}
	if l.Program.knows(s.Schema.State) {
		add(l.Program.Schema.Type, true)
	}
	return t
}

// currentTyping returns the types of the state at the log's "now".
func (l *Log) currentTyping() *typing {
	return l.typing(l.Image.Snapshot, l.Image.Cursor.Catalog, patchers(l.Image.Batches)...)
}

// patchers returns the schemas that have made the patches of some batches.
func patchers(batches []*journal.Batch) (ids []journal.SchemaID) {
	for _, b := range batches {
		if !slices.Contains(ids, b.PatchedBy) {
			ids = append(ids, b.PatchedBy)
		}
	}
	return ids
}

// value returns a stored value with just the fields of its type.
func (t *typing) value(typ render.Type, data []byte) *render.Value {
	if t.mixed != nil {
		data = t.mixed.conform(typ.Shape, data)
	}
	return &render.Value{Type: typ, Data: data}
}

// writer returns the state's type in the schema that made a batch's patches.
func (t *typing) writer(b *journal.Batch) *schema.Type {
	if shape := t.catalog.Type(b.PatchedBy); shape != nil {
		return shape
	}
	return t.root.Shape // The catalog has forgotten it.
}

// params returns the types of a call's arguments, or nil if the log has forgotten them.
func (t *typing) params(b *journal.Batch, id string) []render.Type {
	writer := t.catalog.Find(b.Schema)
	if writer == nil {
		return nil
	}
	params := render.Params(writer.State.Update(id))
	if !t.program.knows(writer.State) {
		return params
	}
	// A parameter may since have been added or changed. Go types are only hints, and the
	// stored shape decides.
	for i, own := range t.program.Params(writer, id) {
		if i < len(params) && own.Shape.Kind == params[i].Shape.Kind {
			own.Shape = params[i].Shape
			params[i] = own
		}
	}
	return params
}

// A union merges the types of two writers. It remembers its results, since types can be recursive.
type union map[[2]*schema.Type]*schema.Type

// of leaves out the fields that either has dropped, but for those of b if it revives them.
func (u union) of(a, b *schema.Type, revives bool) *schema.Type {
	switch {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	case u[[2]*schema.Type{a, b}] != nil:
		return u[[2]*schema.Type{a, b}]
	case a.Kind == schema.Int && b.Kind == schema.Uint: // The signed one is the wider.
		return a
	case a.Kind != b.Kind:
		return b
	}
	t := new(*b)
	u[[2]*schema.Type{a, b}] = t
	t.Size, t.Key, t.Elem = max(a.Size, b.Size), u.of(a.Key, b.Key, revives), u.of(a.Elem, b.Elem, revives)
	if len(t.Proto) == 0 {
		t.Proto = a.Proto
	}
	t.Dropped = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Dropped, b.Dropped))))
	t.Dropped = slices.DeleteFunc(t.Dropped, func(name string) bool { return revives && b.Field(name) != nil })
	t.Fields = nil
	for _, f := range slices.Concat(a.Fields, b.Fields) {
		// A dropped case stays, since a value that holds it has to be shown somehow.
		dropped := t.Kind == schema.Struct && t.Drops(f.Name)
		if !dropped && !slices.ContainsFunc(t.Fields, func(have schema.Field) bool { return have.Name == f.Name }) {
			t.Fields = append(t.Fields, schema.Field{Name: f.Name, Type: u.of(a.Field(f.Name), b.Field(f.Name), revives)})
		}
	}
	slices.SortFunc(t.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
	return t
}
