package journal

import (
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

var (
	// ErrNewer means that the log holds something only newer code understands.
	ErrNewer = errors.New("written by newer code")

	// ErrCompacted means that the log no longer holds the history asked for.
	ErrCompacted = errors.New("that history has been compacted away")
)

func errFormat(format uint64) error {
	return fmt.Errorf("%w: it has format %d and this syncgen reads up to %d; upgrade syncgen", ErrNewer, format, Format)
}

// corrupt marks err as damage to stored data.
func corrupt(err error) error { return fmt.Errorf("%w: %w", segment.ErrCorrupt, err) }

// damaged explains a failure to parse, if there was one.
func damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrNewer):
		return err
	case errors.Is(err, schema.ErrNewer):
		return fmt.Errorf("%w: %w", ErrNewer, err)
	}
	return corrupt(err)
}

// WentBack returns the error for a log that does not continue what was read of it.
func WentBack(evidence string, args ...any) error {
	return corrupt(fmt.Errorf("the log has lost records, as after a restore or a failover to a replica that lagged: "+evidence+
		"; open the state again to go on from what is left", args...))
}

func errBrokenChain(at segment.Position, want Link) error {
	return corrupt(fmt.Errorf("the record at position %d does not follow the one before it, at revision %d: "+
		"the store has lost records, as in a failover to a replica that lagged", at, want.Revision))
}
