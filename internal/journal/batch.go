package journal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Batch is the calls of one record.
type Batch struct {
	// Revision is the revision before the first call. While an earlier batch is
	// unreported, it supposes that all the calls of that one succeed.
	Revision uint64
	// Schema describes the binary that made the calls, and PatchedBy the one that made
	// their patches. They differ if another binary has reported an ordered batch.
	Schema, PatchedBy SchemaID
	// Time is the time in the calls' stamps, in nanoseconds since 1970.
	Time  int64
	Calls []Call

	// Unreported says that the calls' outcomes and patches are still to come.
	Unreported bool
	// Legacy says that the batch was logged in format 1 or 2. It has no patches, so
	// only running its calls tells what they did.
	Legacy bool
	// Shift is how far imports have raised Revision since the calls were made. Their
	// stamps keep the revisions that they had.
	Shift uint64

	// These are known once the batch has been read from a log.
	Number      uint64 // of an ordered record in the chain; 0 for a conditional one
	Writer, Seq uint64
	position    segment.Position // of an ordered record
}

// A Call is one logged call. Its slices share the record's bytes.
type Call struct {
	// ID is that of the mutator, and is empty for a rewrite.
	ID, Actor []byte
	// Args is one CBOR array.
	Args []byte
	// End says what ends with the call. Patch is set if that is [EndsPatch].
	End   End
	Patch []byte
	// Key, if set, is the idempotency key of the transaction that the call ends.
	Key *Key
	// Failed says that an ordered call has failed at its place, and so takes no
	// revision. Vetoed says that an operator has marked it so.
	Failed, Vetoed bool
}

// An End says what ends with a call.
type End uint8

// The ends.
const (
	// EndsNothing marks a step of a transaction that goes on.
	EndsNothing End = iota
	// EndsTransaction marks a transaction with no patch of its own: it shares that of a
	// later one, or is unreported or legacy. Legacy calls do not say where their
	// transactions end, so each counts as one.
	EndsTransaction
	// EndsPatch marks a transaction whose patch covers all the calls since the last patch.
	EndsPatch
)

// When returns the batch's time in UTC.
func (b *Batch) When() time.Time { return time.Unix(0, b.Time).UTC() }

// End returns the revision after the batch.
func (b *Batch) End() uint64 {
	end := b.Revision + uint64(len(b.Calls))
	if b.Number == 0 {
		return end
	}
	for i := range b.Calls {
		if b.Calls[i].Failed {
			end--
		}
	}
	return end
}

// Updates yields in order the calls that have not failed, each with its revision.
// Range over it.
func (b *Batch) Updates(yield func(revision uint64, call *Call) bool) {
	revision := b.Revision
	for i := range b.Calls {
		if b.Calls[i].Failed {
			continue
		}
		revision++
		if !yield(revision, &b.Calls[i]) {
			return
		}
	}
}

// Patches yields the batch in the smallest pieces that can be applied without running
// a call: each is a batch that ends with its only patch. Range over it. The calls
// of an ordered batch are a piece each, and a legacy conditional batch is one piece.
func (b *Batch) Patches(yield func(piece *Batch) bool) {
	first, revision := 0, b.Revision
	for i, call := range b.Calls {
		if b.Number == 0 && call.End != EndsPatch && i+1 < len(b.Calls) {
			continue
		}
		piece := *b
		piece.Revision, piece.Calls = revision, b.Calls[first:i+1]
		first, revision = i+1, piece.End()
		if !call.Failed && !yield(&piece) {
			return
		}
	}
}

// ErrInside means that a revision lies inside a transaction, or among calls that share
// a patch, so that the log has no state for it.
var ErrInside = errors.New("the log holds no state at that revision")

// Through returns the start of b that leads to a revision within it. If the revision
// lies inside a piece (see [Batch.Patches]), the error is [ErrInside].
func (b *Batch) Through(revision uint64) (*Batch, error) {
	for piece := range b.Patches {
		if piece.Revision < revision && revision < piece.End() {
			return nil, fmt.Errorf("%w: revisions %d to %d were made as one; the nearest are %d and %[3]d",
				ErrInside, piece.Revision+1, piece.End(), piece.Revision)
		}
	}
	start := *b
	for start.End() > revision {
		start.Calls = start.Calls[:len(start.Calls)-1]
	}
	return &start, nil
}

// Size returns about how many bytes the calls take.
func (b *Batch) Size() (size int) {
	for i := range b.Calls {
		size += b.Calls[i].Size()
	}
	return size
}

// Size bounds the size of the call's encoding.
func (c *Call) Size() int {
	const heads = 16
	size := heads + len(c.ID) + len(c.Actor) + len(c.Args) + len(c.Patch)
	if c.Key != nil {
		size += maxKeyHead + len(c.Key.Results)
	}
	return size
}

// Clone returns a copy that shares no bytes with b, and has no keys.
func (b *Batch) Clone() *Batch {
	room := make([]byte, 0, b.Size())
	keep := func(data []byte) []byte {
		room = append(room, data...)
		return slices.Clip(room[len(room)-len(data):])
	}
	clone := *b
	clone.Calls = slices.Clone(b.Calls)
	for i := range clone.Calls {
		c := &clone.Calls[i]
		c.ID, c.Actor, c.Args, c.Patch, c.Key = keep(c.ID), keep(c.Actor), keep(c.Args), keep(c.Patch), nil
	}
	return &clone
}

// wellFormed reports whether each call of an ordered batch is a transaction without a
// patch, and whether a conditional batch ends with a patch.
func (b *Batch) wellFormed(ordered bool) bool {
	if ordered {
		return !slices.ContainsFunc(b.Calls, func(c Call) bool { return c.End != EndsTransaction })
	}
	return len(b.Calls) == 0 || b.Calls[len(b.Calls)-1].End == EndsPatch
}

const callItems = 5

// append appends three items: the schema, the time and the calls.
func (b *Batch) append(dst []byte) []byte {
	dst = cbor.AppendInt(cbor.AppendUint(dst, uint64(b.Schema)), b.Time)
	dst = cbor.AppendArray(dst, len(b.Calls))
	for i := range b.Calls {
		c := &b.Calls[i]
		dst = cbor.AppendBytes(cbor.AppendBytes(cbor.AppendArray(dst, callItems), c.ID), c.Actor)
		dst = append(dst, c.Args...)
		if c.End == EndsPatch {
			dst = cbor.AppendBytes(dst, c.Patch)
		} else {
			dst = cbor.AppendBool(dst, c.End == EndsTransaction)
		}
		if c.Key != nil {
			dst = c.Key.append(dst)
		} else {
			dst = append(dst, cbor.Null)
		}
	}
	return dst
}

func readBatch(in *cbor.Reader) Batch {
	b := Batch{Schema: SchemaID(in.Uint()), Time: in.Int()}
	b.PatchedBy = b.Schema
	b.Calls = readList(in, func() Call {
		items := in.Array()
		c := Call{ID: in.Bytes(), Actor: in.Bytes(), Args: readArgs(in)}
		switch {
		case nextIs(in, cbor.Bytes):
			c.End, c.Patch = EndsPatch, in.Bytes()
		case in.Bool():
			c.End = EndsTransaction
		}
		if !in.Null() {
			c.Key = new(readKey(in, b.Time))
		}
		skipExtensions(in, items-callItems)
		return c
	})
	return b
}

func readArgs(in *cbor.Reader) []byte {
	if !nextIs(in, cbor.Array) {
		in.Fail(errors.New("a call's arguments are no array"))
	}
	return in.Raw()
}
