package journal

import (
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A Code says of a mutator what its stored types do not.
type Code struct {
	// Body is a digest of all that decides what it does, or 0 if that is not known. Two
	// binaries with the same one can run each other's calls.
	Body          uint64
	Args, Results Meaning
}

// A Meaning says what some values stand for, in words between spaces. A word such as
// "from=0" or "Hard=1" binds a name, which other binaries may lack but not bind otherwise.
// Any other word, such as "0:time.Duration", they must have too, as a word or a name.
type Meaning string

func (m Meaning) agrees(other Meaning) bool {
	return m == other || m.allows(other) && other.allows(m)
}

func (m Meaning) allows(other Meaning) bool {
	ours := strings.Fields(string(m))
	for word := range strings.FieldsSeq(string(other)) {
		name, _, binds := strings.Cut(word, "=")
		bound := func(w string) bool { return strings.HasPrefix(w, name+"=") }
		if !slices.Contains(ours, word) && binds == slices.ContainsFunc(ours, bound) {
			return false
		}
	}
	return true
}

func (c Code) hasMeanings() bool { return c.Args != "" || c.Results != "" }

func (c Code) appendMeanings(b []byte) []byte {
	return cbor.AppendString(cbor.AppendString(b, string(c.Args)), string(c.Results))
}

func (c Code) append(b []byte) []byte {
	if !c.hasMeanings() {
		return cbor.AppendUint(b, c.Body)
	}
	return c.appendMeanings(cbor.AppendUint(cbor.AppendArray(b, 3), c.Body))
}

func readCode(in *cbor.Reader) Code {
	if nextIs(in, cbor.Uint) {
		return Code{Body: in.Uint()}
	}
	in.Tuple(3)
	return Code{in.Uint(), Meaning(in.Text()), Meaning(in.Text())}
}
