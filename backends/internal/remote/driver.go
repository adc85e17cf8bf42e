// Package remote holds what the backends for database servers have in common.
//
// An engine supplies a [Driver], whose methods are single attempts on the
// server. [Store] turns it into a segment.Store: it cuts off silent attempts,
// reads page by page, blocks followers, notices lost history and handles closing.
package remote

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Driver is an engine's side of a store. It is safe for concurrent use.
//
// A driver sets no timeouts. The context of a call to it or to a [Log], Follow
// aside, ends if the call falls silent. A call that may take long on a slow link
// reports what it hears with retry.Progress and retry.Expect.
type Driver interface {
	// Find returns the log of that name, or segment.ErrNotFound.
	Find(ctx context.Context, name string) (Log, error)

	// Create makes an empty log unless the name is in use.
	Create(ctx context.Context, name string) error

	// List returns the names in use, in any order.
	List(ctx context.Context) ([]string, error)

	// Close releases what the driver owns.
	Close() error
}

// A Poller is a [Driver] that can read many tails at once. Implementing it is
// optional: without it, each idle follower asks for itself.
type Poller interface {
	// Tails returns the tail of each log, as linearizable as [Log.Tail], in as few
	// requests as the engine allows. The logs are the driver's own, and two may be
	// handles on one name. It gives [Unknown] for a log that may be gone or may
	// have lost records, whose handle then calls Tail to find out.
	Tails(ctx context.Context, logs []Log) ([]segment.Position, error)
}

// A Log is an engine's side of a handle, tied to one epoch of a name. Its
// methods keep the rules of segment.Segment. Apart from segment.Any in Append,
// the positions that they are given are at most [MaxPosition]. A Log may also be
// a segment.Exchanger.
type Log interface {
	Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error)
	Tail(ctx context.Context) (segment.Position, error)
	Truncate(ctx context.Context, through segment.Position) error
	MaxRecordSize() int

	// Page returns the first records that follow after: about [Mark.PageLimit]
	// bytes at most, but one record at least if More is set. It must prove that
	// none is missing, which [PageOfRows] does for a log in a table.
	Page(ctx context.Context, after segment.Position) (Page, error)

	// Follow announces each new tail until ctx ends or the feed breaks. It
	// announces [Unknown] when it may have missed one, or when the log may be
	// gone. Announcements only save time: after a lost one, a follower has to poll.
	Follow(ctx context.Context, announce func(tail segment.Position))

	// Delete removes the log and frees its name, unless that has been done.
	Delete(ctx context.Context) error

	// A driver gets these by embedding a [Mark].
	Seen() segment.Position
	See(segment.Position)
	Pace(took time.Duration, full bool)
}

// A Page is a run of consecutive records.
type Page struct {
	Records []segment.Record
	More    bool // whether further records are known to follow
}

const (
	// PageRecords is the most records in a page.
	PageRecords = 1024

	// PageBytes is the highest [Mark.PageLimit], which bounds the memory that a read holds.
	PageBytes = 4 << 20

	// MaxPosition is beyond every record, and leaves room for int64 arithmetic.
	MaxPosition segment.Position = 1 << 62

	// Unknown is announced in place of a tail to make followers look.
	Unknown = segment.Any

	// Format is the version of a stored layout, unless its backend counts its own.
	Format = "1"
)

// ErrLost reports that a server no longer has a record that it acknowledged.
var ErrLost = fmt.Errorf("%w: the server has lost records that it had acknowledged, as after a failover or a restore", segment.ErrCorrupt)

// CheckFormat refuses a stored layout that this version does not know.
func CheckFormat(found string) error {
	if found != Format {
		return fmt.Errorf("the stored layout has version %q, but this program knows only %q: upgrade the program", found, Format)
	}
	return nil
}

// Reject marks err as a refusal of which it is certain that nothing was written.
func Reject(err error) error { return fmt.Errorf("%w: %w", segment.ErrRejected, err) }

// Digest stands for a name wherever the engine would interpret or limit it.
func Digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:])
}

// Nonce returns 16 random hexadecimal digits.
func Nonce() string {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return hex.EncodeToString(b[:])
}
