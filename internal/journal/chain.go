package journal

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Reread reads again the records after a conditional one, which left link, and
// through a position. It checks their chain, and passes each batch to visit.
func Reread(ctx context.Context, seg segment.Segment, after segment.Position, link Link, through segment.Position, visit func(Batch)) error {
	for pace := (Backoff{}); after < through; {
		if err := pace.Sleep(ctx); err != nil {
			return err
		}
		for stored, err := range seg.Read(ctx, after) {
			if err != nil {
				return err
			}
			r, err := Parse(stored)
			if err != nil {
				return err
			}
			if after = stored.Position; r.Kind.Conditional() {
				if r.Link != link {
					return errBrokenChain(after, link)
				}
				link = Link{Revision: link.Revision + uint64(r.Batch.Count), Checksum: r.Checksum}
			}
			if r.Kind == KindUpdates {
				visit(r.Batch)
			}
			if after >= through {
				break
			}
		}
	}
	return nil
}

func errBrokenChain(at segment.Position, want Link) error {
	return corrupt(fmt.Errorf("the record at position %d does not follow the one before it, at revision %d: "+
		"the store has lost records, as in a failover to a replica that lagged", at, want.Revision))
}
