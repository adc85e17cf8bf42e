package journal

import "fmt"

// A Kind says what a record does.
type Kind uint8

// The kinds of record.
const (
	KindUpdates  Kind = iota + 1 // calls that have succeeded, with their patches
	KindSchema                   // a binary that is new to the log describes itself
	KindSeal                     // a migration closes the log to writes, or reopens it
	KindOrigin                   // the last part of an origin
	KindPart                     // any other part of a snapshot
	KindTurn                     // a losing writer asks the others to hold back
	KindNotice                   // a long compaction has begun; others need not start one
	KindOrdered                  // calls that are run at this place
	KindReceipt                  // a report on ordered records, and nothing else
	kindSettings                 // format 2 only: the log's format and retention
	KindVeto                     // an operator marks an unreported call as failed
	KindSpill                    // a part of the body of a record that is too large
	KindRetain                   // how much history to keep

	KindRequest Kind = firstAdvisory     // someone asks for a snapshot
	kindSpare   Kind = firstAdvisory + 1 // formats 1 and 2 only: a copy of the state
)

// firstAdvisory begins the kinds that a reader skips if it does not know them.
// They must be outside the chain and change nothing.
const firstAdvisory Kind = 64

// kinds gives each kind's name, and the number of its own items in each format. That
// is -1 in a format that lacks it.
var kinds = [256]struct {
	name  string
	items [Format]int
}{
	KindUpdates:  {"updates", [...]int{5, 8, 6}},
	KindSchema:   {"schema", [...]int{4, 4, 6}},
	KindSeal:     {"seal", [...]int{3, 3, 4}},
	KindOrigin:   {"origin", [...]int{5, 5, 5}},
	KindPart:     {"part", [...]int{3, 3, 3}},
	KindTurn:     {"turn", [...]int{2, 2, 4}},
	KindNotice:   {"notice", [...]int{0, 0, 0}},
	KindOrdered:  {"ordered", [...]int{-1, 6, 6}},
	KindReceipt:  {"receipt", [...]int{-1, 3, 3}},
	kindSettings: {"settings", [...]int{-1, 3, -1}},
	KindVeto:     {"veto", [...]int{-1, 2, 2}},
	KindSpill:    {"spill", [...]int{-1, -1, 3}},
	KindRetain:   {"retain", [...]int{-1, -1, 2}},
	KindRequest:  {"request", [...]int{1, 1, 1}},
	kindSpare:    {"spare", [...]int{4, 4, 0}},
}

// Conditional reports whether records of this kind are appended on a condition,
// and name their predecessor in a [Link].
func (k Kind) Conditional() bool { return k <= KindOrigin || k == kindSettings }

func (k Kind) String() string {
	if kinds[k].name == "" {
		return fmt.Sprint("kind ", uint8(k))
	}
	return kinds[k].name
}

// readable reports whether this package understands the kind, or may skip it.
func (k Kind) readable(format int) bool {
	return k >= firstAdvisory || kinds[k].name != "" && k.items(format) >= 0
}

func (k Kind) items(format int) int { return kinds[k].items[format-1] }
