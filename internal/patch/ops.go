package patch

import (
	"iter"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// An Op is one operation of a patch.
type Op struct {
	Kind Kind
	// Path is overwritten by the next operation. Its first Shared steps are those of the previous one.
	Path   []Step
	Shared int
	// Type is that of the place at the end of Path. For a Splice it is the list's, past any pointers.
	Type *schema.Type
	// Value is what is set or, as one list, all that the Edits add.
	Value []byte
	Edits []Edit
}

// Ops yields the operations of a patch, given the state's type in the schema that wrote
// it. They share the patch's memory. An error comes last.
func Ops(writer *schema.Type, patch []byte) iter.Seq2[Op, error] {
	return func(yield func(Op, error) bool) {
		var op Op
		for r := cbor.NewReader(patch); len(r.Rest()) > 0; {
			op.read(&r, writer)
			if r.Err() != nil {
				yield(Op{}, r.Err())
				return
			}
			if !yield(op, nil) {
				return
			}
		}
	}
}

// read replaces op with the one after it.
func (op *Op) read(r *cbor.Reader, root *schema.Type) {
	head := ReadHead(r, len(op.Path))
	*op = Op{Kind: head.Kind, Path: op.Path[:head.Shared], Shared: head.Shared, Type: root}
	if op.Shared > 0 {
		op.Type = op.Path[op.Shared-1].To()
	}
	for i := 0; i < head.Steps && op.Type != nil && r.Err() == nil; i++ {
		step := readStep(r, Target(op.Type))
		op.Path, op.Type = append(op.Path, step), step.To()
	}
	switch {
	case op.Type == nil,
		op.Kind == Delete && (len(op.Path) == 0 || op.Path[len(op.Path)-1].From.Kind != schema.Map),
		op.Kind == Splice && Target(op.Type).Kind != schema.Slice:
		r.Fail(ErrMalformed)
	case op.Kind == Splice:
		op.Type, op.Edits = Target(op.Type), ReadEdits(r, nil)
		if major, _ := r.Peek(); op.Type.IsBytes() != (major == cbor.Bytes) {
			r.Fail(ErrMalformed)
		}
		op.Value = r.Raw()
	case op.Kind == Set:
		op.Value = r.Raw()
	}
}
