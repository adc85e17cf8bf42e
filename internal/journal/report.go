package journal

import "github.com/syncgen/syncgen/internal/cbor"

// A Report gives the outcomes of consecutive ordered records. The zero value is
// an empty one.
type Report struct {
	first   uint64 // the number of the first record
	count   int
	encoded []byte
}

// Add adds the outcome of the next record, from its Number, Failed and Digest.
// If that would take the report over room bytes, it reports false instead.
func (r *Report) Add(b *Batch, room int) bool {
	encoded := cbor.AppendBytes(appendIndexes(r.encoded, b.Failed), b.Digest)
	if len(encoded) > room {
		return false
	}
	if r.encoded, r.count = encoded, r.count+1; r.count == 1 {
		r.first = b.Number
	}
	return true
}

// Size returns what the report adds to a record.
func (r *Report) Size() int { return len(r.encoded) }

// Len returns the number of records reported on.
func (r *Report) Len() int { return r.count }

func (r *Report) append(b []byte) []byte {
	if r.count == 0 {
		return cbor.AppendArray(b, 0)
	}
	return append(cbor.AppendUint(cbor.AppendArray(b, 1+2*r.count), r.first), r.encoded...)
}

func readReport(in *cbor.Reader) Report {
	items := in.Array()
	if items == 0 {
		return Report{}
	}
	r := Report{first: in.Uint(), count: (items - 1) / 2}
	rest := in.Rest()
	for range r.count {
		for range in.Array() {
			readIndex(in)
		}
		in.Bytes()
	}
	r.encoded = rest[:len(rest)-len(in.Rest())]
	return r
}

// outcomes calls visit for each record reported on, until that fails.
func (r *Report) outcomes(visit func(number uint64, failed []int, digest []byte) error) error {
	in := cbor.NewReader(r.encoded)
	for i := range uint64(r.count) {
		if err := visit(r.first+i, readIndexes(&in), readDigest(&in)); err != nil {
			return err
		}
	}
	return nil
}
