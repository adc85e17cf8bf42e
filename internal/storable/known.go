package storable

import "strings"

// A Known is a type of the standard library or protobuf that has rules of its own.
type Known int

// The known types.
const (
	Mutex        Known = iota + 1 // left out of storage
	Location                      // a pointer to it is stored as the zone's name
	Buffer                        // stored as its unread bytes
	Builder                       // stored as its string
	Handle                        // stored as a pointer to its value
	URL                           // stored as its text, or its fields where that is not exact
	Address                       // its methods are exact, and it never changes
	BigNumber                     // its methods are exact
	MessageState                  // the first field of a protobuf message
)

var known = map[[2]string]Known{
	{"sync", "Mutex"}:         Mutex,
	{"sync", "RWMutex"}:       Mutex,
	{"time", "Location"}:      Location,
	{"bytes", "Buffer"}:       Buffer,
	{"strings", "Builder"}:    Builder,
	{"unique", "Handle"}:      Handle,
	{"net/url", "URL"}:        URL,
	{"net/netip", "Addr"}:     Address,
	{"net/netip", "AddrPort"}: Address,
	{"net/netip", "Prefix"}:   Address,
	{"math/big", "Int"}:       BigNumber,
	{"math/big", "Rat"}:       BigNumber,

	{"google.golang.org/protobuf/internal/impl", "MessageState"}: MessageState,
}

// Lookup returns what a named type is, or 0. Type arguments in the name are ignored.
func Lookup(pkgPath, name string) Known {
	name, _, _ = strings.Cut(name, "[")
	return known[[2]string{pkgPath, name}]
}

// Immutable reports whether the type never changes what it points to, so that
// assignment copies it.
func (k Known) Immutable() bool { return k == Address || k == Handle }

// Exact reports whether a type that marshals itself always comes back as it was.
func (k Known) Exact() bool { return k == Address || k == BigNumber || k == URL }
