package journal

import "fmt"

// A Kind says what a record does.
type Kind uint8

// The kinds of record. Those from KindOrdered to KindVeto need format 2.
const (
	KindUpdates  Kind = iota + 1 // calls that have succeeded
	KindSchema                   // a binary that is new to the log describes itself
	KindSeal                     // a migration closes the log to writes, or reopens it
	KindOrigin                   // the last part of an origin
	KindPart                     // any other part of a snapshot
	KindTurn                     // a losing writer asks the others to hold back
	KindNotice                   // a long compaction has begun; others need not start one
	KindOrdered                  // calls that every reader runs at this place
	KindReceipt                  // a report on ordered records, and nothing else
	KindSettings                 // the log's format and retention from here on
	KindVeto                     // an operator marks an unreported call as failed

	KindRequest Kind = firstAdvisory     // someone asks for a snapshot
	KindSpare   Kind = firstAdvisory + 1 // the state, for a reader that cannot replay the log
)

// firstAdvisory begins the kinds that a reader skips if it does not know them.
// They must be outside the chain and change nothing.
const firstAdvisory Kind = 64

// kinds gives each kind's name, the first format that has it, and the number of
// its own items in that format and in format 2.
var kinds = [256]struct {
	name           string
	since          int
	items1, items2 int
}{
	KindUpdates:  {"updates", 1, 5, 8},
	KindSchema:   {"schema", 1, 4, 4},
	KindSeal:     {"seal", 1, 3, 3},
	KindOrigin:   {"origin", 1, 5, 5},
	KindPart:     {"part", 1, 3, 3},
	KindTurn:     {"turn", 1, 2, 2},
	KindNotice:   {"notice", 1, 0, 0},
	KindOrdered:  {"ordered", 2, 0, 6},
	KindReceipt:  {"receipt", 2, 0, 3},
	KindSettings: {"settings", 2, 0, 3},
	KindVeto:     {"veto", 2, 0, 2},
	KindRequest:  {"request", 1, 1, 1},
	KindSpare:    {"spare", 1, 4, 4},
}

// Conditional reports whether records of this kind are appended on a condition,
// and name their predecessor in a [Link].
func (k Kind) Conditional() bool { return k <= KindOrigin || k == KindSettings }

func (k Kind) String() string {
	if kinds[k].name == "" {
		return fmt.Sprint("kind ", uint8(k))
	}
	return kinds[k].name
}

// readable reports whether this package understands the kind, or may skip it.
func (k Kind) readable(format int) bool {
	return k >= firstAdvisory || kinds[k].name != "" && kinds[k].since <= format
}

// items returns the length of the array that holds a record of this kind.
func (k Kind) items(format int) int {
	const common = 6 // format, kind, identity, writer, seq and checksum
	if format == 1 {
		return common + kinds[k].items1
	}
	return common + 1 + kinds[k].items2 // and the hint
}
