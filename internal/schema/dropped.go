package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
)

// ErrDropped marks a stored value of a case that the code has given up.
var ErrDropped = errors.New("which this binary has dropped")

// FailDropped fails r, which has just read the name of a dropped case of iface.
func FailDropped(r *cbor.Reader, iface *Type, name string) {
	r.Fail(fmt.Errorf("%s holds the case %s of %s, %w; replace such values with a binary that still has the case, or restore it",
		pathTo(r), name, iface, ErrDropped))
}

// pathTo returns the path to the interface whose value r is about to read. It goes by
// the bytes alone, so a key that is text is written as a field is.
func pathTo(at *cbor.Reader) string {
	r, left := at.FromStart(), len(at.Rest())
	// passes skips the next item, unless the place lies within it.
	passes := func() bool {
		ahead := r
		if ahead.Raw(); ahead.Err() != nil || len(ahead.Rest()) < left {
			return false
		}
		r = ahead
		return true
	}
	if major, _ := r.Peek(); major != cbor.Map {
		return "a value" // The data is not a state.
	}
	var path strings.Builder
	for steps := 0; len(r.Rest()) > left && r.Err() == nil; steps++ {
		if steps == maxPathSteps {
			path.WriteString("…")
			break
		}
		switch major, _ := r.Peek(); major {
		case cbor.Map:
			r.Map()
			key := r
			for n := 1; passes(); n++ {
				if n%2 == 0 { // A whole entry has passed.
					key = r
				}
			}
			path.WriteString(keyStep(key))
		case cbor.Array:
			r.Array()
			// A list of texts holds no interface, so this is a case's name and its value.
			first, _ := r.Peek()
			i := 0
			for ; passes(); i++ {
			}
			if first != cbor.Text {
				path.WriteString("[" + strconv.Itoa(i) + "]")
			}
		default:
			r.Head(cbor.Tag)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// maxPathSteps bounds the cost of a long linked list, which is read again at each level.
const maxPathSteps = 40

func keyStep(r cbor.Reader) string {
	switch major, _ := r.Peek(); major {
	case cbor.Uint:
		return "[" + strconv.FormatUint(r.Uint(), 10) + "]"
	case cbor.Negative:
		return "[" + strconv.FormatInt(r.Int(), 10) + "]"
	case cbor.Text, cbor.Bytes:
		key := r.Text()
		if len(key) > 40 || strings.ContainsAny(quote(key), `".`) {
			return fmt.Sprintf("[%.40q]", key)
		}
		return "." + key
	}
	return "[…]"
}
