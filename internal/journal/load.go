package journal

import (
	"context"
	"errors"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// ErrNoRecords means that a log has a tail but has yielded no record for long.
// Either it has lost them all, or the store lags badly.
var ErrNoRecords = errors.New("the log has a tail but no record; restore a savepoint")

// How long a log may yield no record before that is suspect, and before it is
// taken to be so. A leader that is cut off can serve stale reads for 9 s.
const (
	suspicion = time.Second
	patience  = 15 * time.Second
)

// Load reads a log through a tail that is no older than the call. It rides out
// lag and truncation, but returns the store's other errors.
func Load(ctx context.Context, seg segment.Segment) (*Image, error) {
	tail, err := seg.Tail(ctx)
	if err != nil {
		return nil, err
	}
	if tail == 0 {
		return &Image{}, nil
	}
	for {
		img, err := (&loader{seg: seg}).load(ctx, tail)
		if !errors.Is(err, segment.ErrTruncated) {
			return img, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

type entry struct {
	at segment.Position
	Record
}

// A loader is one attempt to read a log from its oldest record.
type loader struct {
	seg     segment.Segment
	entries []entry
	read    segment.Position
	// These say that the entries may well prove themselves.
	lastPart, conditional bool
}

func (l *loader) load(ctx context.Context, tail segment.Position) (*Image, error) {
	// A busy log is truncated again within a distant reader's round trip, so what
	// one read brings is used if it shows that nothing is missing from it.
	if err := l.readThrough(ctx, tail); err != nil {
		return nil, err
	}
	img, imgErr := newImage(l.entries)
	if imgErr == nil && img.gapless(l.entries[0].at) {
		return img, nil
	}

	// Otherwise a truncation since the first tail may have taken records, for the
	// sake of a snapshot that has not been read yet. It lies before this tail.
	tail, err := l.seg.Tail(ctx)
	if err != nil {
		return nil, err
	}
	if tail <= l.read {
		return img, imgErr
	}
	if err := l.readThrough(ctx, tail); err != nil {
		return nil, err
	}
	return newImage(l.entries)
}

// readThrough reads at least through tail.
func (l *loader) readThrough(ctx context.Context, tail segment.Position) error {
	var pace Backoff
	for start := time.Now(); ; {
		for stored, err := range l.seg.Read(ctx, l.read) {
			if err != nil {
				return err
			}
			r, err := Parse(stored)
			if err != nil {
				return err
			}
			l.entries, l.read = append(l.entries, entry{stored.Position, r}), stored.Position
			l.lastPart = l.lastPart || r.Seq+1 == r.Part.Count
			l.conditional = l.conditional || r.Kind.Conditional()
			if l.read >= tail && l.lastPart && l.conditional {
				break
			}
		}
		if l.read >= tail {
			return nil
		}
		err := pace.Sleep(ctx)
		switch waited := time.Since(start); {
		case l.read == 0 && waited >= patience:
			return corrupt(ErrNoRecords)
		case l.read == 0 && waited >= suspicion && err != nil:
			return Explain(err, corrupt(ErrNoRecords))
		case err != nil:
			return err
		}
	}
}
