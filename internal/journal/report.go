package journal

import (
	"errors"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A Report gives the outcomes of consecutive ordered records. The zero value is
// an empty one. It stays encoded, since most of what is reported is known already.
type Report struct {
	first   uint64 // the number of the first record
	by      SchemaID
	count   int
	encoded []byte
	legacy  bool
}

const reportHead = 2

// Add adds the outcome of the next record: a copy of its batch whose calls have failed
// or have their patches.
func (r *Report) Add(b *Batch) {
	if r.count == 0 {
		r.first, r.by = b.Number, b.PatchedBy
	}
	r.count++
	r.encoded = cbor.AppendArray(r.encoded, len(b.Calls))
	for i := range b.Calls {
		switch c := &b.Calls[i]; {
		case c.Failed:
			r.encoded = append(r.encoded, cbor.Null)
		case c.Key != nil:
			r.encoded = cbor.AppendBytes(cbor.AppendBytes(cbor.AppendArray(r.encoded, 2), c.Patch), c.Key.Results)
		default:
			r.encoded = cbor.AppendBytes(r.encoded, c.Patch)
		}
	}
}

// Size returns about what the report adds to a record.
func (r *Report) Size() int { return len(r.encoded) }

// Len returns the number of records reported on.
func (r *Report) Len() int { return r.count }

func (r *Report) append(b []byte) []byte {
	if r.count == 0 {
		return cbor.AppendArray(b, 0)
	}
	b = appendUints(cbor.AppendArray(b, reportHead+r.count), r.first, uint64(r.by))
	return append(b, r.encoded...)
}

func readReport(in *cbor.Reader) Report {
	items := in.Array()
	if items == 0 {
		return Report{}
	}
	r := Report{first: in.Uint(), by: SchemaID(in.Uint()), count: items - reportHead}
	rest := in.Rest()
	skipExtensions(in, r.count)
	r.encoded = rest[:len(rest)-len(in.Rest())]
	return r
}

var errOutcomes = errors.New("the outcomes do not match the calls")

// complete gives the first of some unreported batches their outcomes, and returns how
// many it has completed. That is none if the report begins after the first of them.
func (r *Report) complete(pending []*Batch) (int, error) {
	in, done := cbor.NewReader(r.encoded), 0
	for i := 0; i < r.count && done < len(pending); i++ {
		b := pending[done]
		wanted := b.Number == r.first+uint64(i)
		switch {
		case r.legacy:
			failed := readOldOutcome(&in)
			if wanted && !b.fail(failed) {
				in.Fail(errOutcomes)
			}
		case wanted:
			b.PatchedBy = r.by
			b.readOutcomes(&in)
		default:
			in.Raw()
		}
		if wanted {
			b.Unreported = false
			done++
		}
	}
	return done, in.Err()
}

func (b *Batch) readOutcomes(in *cbor.Reader) {
	if in.Array() != len(b.Calls) {
		in.Fail(errOutcomes)
	}
	for i := range b.Calls {
		c := &b.Calls[i]
		if in.Null() {
			c.Failed = true
			continue
		}
		if c.Key == nil {
			c.Patch = in.Bytes()
		} else {
			in.Tuple(2)
			key := *c.Key // Copies of the batch share the old one.
			c.Patch, key.Results = in.Bytes(), in.Bytes()
			c.Key = &key
		}
		if !b.Legacy {
			c.End = EndsPatch
		}
	}
}

// fail marks some calls as failed, unless the batch lacks one of them.
func (b *Batch) fail(indexes []int) (ok bool) {
	if len(indexes) > 0 && slices.Max(indexes) >= len(b.Calls) {
		return false
	}
	for _, i := range indexes {
		b.Calls[i].Failed = true
	}
	return true
}
