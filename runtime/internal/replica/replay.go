package replica

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/digest"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// ErrVetoed is the result of a call that an operator has marked as failed.
var ErrVetoed = errors.New("an operator has marked the call as failed")

const waysOut = "restore the old body, mark it retired, and give the new behaviour a new id; " +
	"or have a process that agrees with the writer compact the log; or open with runtime.Reinterpret() to accept this replay"

// A replayer runs logged batches on the working copy, and judges whether they did
// there what they did for their writers.
type replayer struct {
	config  *Config
	cursor  *journal.Cursor
	copies  *copies
	decoder *Decoder
	peers   map[journal.SchemaID]*digest.Peer

	expected  expected
	published journal.Batch // room for the batch that is being published

	// Each of these is the snapshot that was newest when something last happened, so
	// that it holds until the next: a dropped update was skipped, or a difference logged.
	skippedAt, loggedAt *journal.Snapshot

	divergences uint64
	owes        bool
}

// expected is this process's own record, on its way to the log.
type expected struct {
	writer, seq uint64
	bodies      []Body
	results     []Result
	done        bool
}

func (e *expected) matches(b *journal.Batch) bool {
	return b.Writer == e.writer && b.Seq == e.seq && b.Writer != 0 && !e.done
}

// replay runs a batch on the working copy and measures it. If b is unreported, it
// fills in the outcome. An error means that the batch must not be committed.
func (r *replayer) replay(b *journal.Batch, now time.Time) error {
	if err := r.copies.prepare(); err != nil {
		return err
	}
	var (
		own       = r.expected.matches(b) && len(r.expected.bodies) == b.Count
		rewritten bool
		failed    []int
	)
	for logged := range b.AllCalls {
		if r.config.Interrupt != nil {
			if err := r.config.Interrupt(); err != nil {
				return err
			}
		}
		// Only its own caller needs a failed call to be run, for the sake of its error.
		knownFailed := logged.Revision == 0
		result := Result{Err: ErrVetoed}
		if !knownFailed || own && !slices.Contains(b.Vetoed, logged.Index) {
			logged.Revision = b.Revision + uint64(logged.Index-len(failed)) + 1
			rewritten = r.decoder.rewritten(b, logged, r.cursor.Catalog) || rewritten
			if rewritten && b.Unreported && !r.config.Reinterpret {
				return errUnrecorded(logged, "whose body has changed")
			}
			var err error
			if result, err = r.run(b, logged, own, knownFailed); err != nil {
				return err
			}
		}
		if own {
			r.expected.results[logged.Index] = result
		}
		if knownFailed || result.Err != nil && b.Unreported {
			failed = append(failed, logged.Index)
		}
	}
	b.Failed = failed
	return r.check(b, rewritten, now)
}

// errUnrecorded refuses to decide the outcome of a call that its writer may have acknowledged.
func errUnrecorded(logged journal.Call, why string) error {
	return fmt.Errorf("%w: revision %d calls %s, %s, and its outcome is not recorded; "+
		"have a binary with the old code write once, or mark the call as failed with syncctl, or open with runtime.Reinterpret()",
		ErrDiverged, logged.Revision, logged.ID, why)
}

// run runs one call, and undoes it unless it is to stay.
func (r *replayer) run(b *journal.Batch, logged journal.Call, own, knownFailed bool) (Result, error) {
	c := r.copies
	m, u, err := r.decoder.Decode(b, logged, r.cursor.Catalog)
	switch {
	case err != nil:
		return Result{}, err
	case m == nil && r.config.Strict:
		return Result{}, fmt.Errorf("%w: revision %d calls %s, which this binary has dropped", ErrIncompatible, logged.Revision, logged.ID)
	case m == nil && b.Unreported && !r.config.Reinterpret:
		return Result{}, errUnrecorded(logged, "which this binary has dropped")
	case m == nil:
		r.skippedAt = r.cursor.Base
		return Result{}, nil
	}
	if err := c.prepare(); err != nil {
		return Result{}, err
	}
	body := c.program.Apply
	if own {
		body = r.expected.bodies[logged.Index]
	}
	c.floor = len(c.ran)
	result := c.run(call{mutator: m, update: u, args: logged.Args, at: Stamp{b.When(), logged.Revision}, decided: !b.Unreported && !knownFailed}, body)

	why := result.cause()
	switch {
	case result.Err == nil && !knownFailed:
		return result, nil
	case result.Err == nil:
		r.divergences++
		why, result.Err = withdrawn, fmt.Errorf("%w: %s succeeds here, but another process has reported that it failed, so it has not happened", ErrDiverged, m.ID)
	case knownFailed || b.Unreported:
	case r.config.Reinterpret:
		r.reinterpret(b)
	default:
		return result, fmt.Errorf("%w: the call of %s at revision %d succeeded when it was logged and now fails (%s); %s",
			ErrDiverged, m.ID, logged.Revision, result.Err.Error(), waysOut)
	}
	return result, c.undo(c.floor, why)
}

// check measures the calls that have run, and compares them with the batch's digest.
func (r *replayer) check(b *journal.Batch, rewritten bool, now time.Time) error {
	c := r.copies
	if err := c.prepare(); err != nil {
		return err
	}
	var (
		peer    = r.peer(b.Schema)
		exempt  = r.skippedAt == r.cursor.Base
		finding digest.Finding
	)
	c.measure(func(before, after typed.State) {
		if b.Digest != nil && peer != nil && !exempt {
			finding = c.digests.Check(before, after, &c.ran, peer, b.Digest)
		} else if taken := c.digests.Take(before, after, &c.ran, len(b.Encoded), min(r.config.MaxRecord/8, maxDigest), now); b.Unreported {
			b.Digest = taken
		}
	})

	// The first release wrote no digests, and its calls are replayed as it replays them.
	legacy := b.Digest == nil && b.Number == 0 && !r.config.Strict
	unproven := rewritten && !finding.Complete && !exempt && !legacy
	switch {
	case finding.Path == "" && !unproven:
		return nil
	case r.config.Reinterpret:
		r.reinterpret(b)
		return nil
	case !rewritten && r.cursor.Format < 2 && !r.config.Strict:
		if r.divergences++; r.logOnce() {
			r.config.Logger.Error("syncgen: the local copy has diverged from what a writer saw, until the next snapshot replaces it; "+
				"a mutator is not deterministic, or was changed without go generate",
				"updates", updateIDs(b), "revision", b.Revision+1, "field", finding.Path)
		}
		return nil
	case finding.Path == "":
		return fmt.Errorf("%w: the body of %s has changed, and too much of the state is involved to check that it does the same; %s",
			ErrDiverged, describe(b), waysOut)
	case rewritten:
		return fmt.Errorf("%w: %s changes %s in another way than when it was logged, since its body has changed; %s",
			ErrDiverged, describe(b), finding.Path, waysOut)
	}
	return fmt.Errorf("%w: %s changes %s in another way than when it was logged, so it is not deterministic, or was changed without go generate; %s",
		ErrDiverged, describe(b), finding.Path, waysOut)
}

// describe names the calls of a batch, as in "Add at revision 7".
func describe(b *journal.Batch) string {
	ids := strings.Join(updateIDs(b), " or ")
	if b.End() > b.Revision+1 {
		return fmt.Sprintf("%s at revisions %d to %d", ids, b.Revision+1, b.End())
	}
	return fmt.Sprintf("%s at revision %d", ids, b.Revision+1)
}

func (r *replayer) logOnce() bool {
	first := r.loggedAt != r.cursor.Base
	r.loggedAt = r.cursor.Base
	return first
}

func (r *replayer) reinterpret(b *journal.Batch) {
	if r.owes = true; r.logOnce() {
		r.config.Logger.Warn("syncgen: reinterpreting logged calls", "updates", updateIDs(b), "revision", b.Revision+1)
	}
}

// reportUnrepeated follows a batch whose two runs in this process have differed.
func (r *replayer) reportUnrepeated(b *journal.Batch, own bool) {
	r.divergences++
	r.owes = r.owes || own && r.cursor.Format > 1
	if r.logOnce() {
		r.config.Logger.Error("syncgen: two runs of a call have diverged, and the first is kept; "+
			"a mutator is not deterministic, or was changed without go generate", "updates", updateIDs(b), "revision", b.Revision+1)
	}
}

// peer returns the reader of a schema's digests, or nil if the log has forgotten it.
func (r *replayer) peer(id journal.SchemaID) *digest.Peer {
	if id == r.copies.program.Schema.ID {
		return r.copies.digests.Self
	}
	if desc := r.cursor.Catalog.Find(id); r.peers[id] == nil && desc != nil {
		r.peers[id] = r.copies.digests.Peer(desc.Type)
	}
	return r.peers[id]
}

// compare compares this replica's digest of a batch with the reported one.
func (r *replayer) compare(ours []byte, logged *journal.Batch) (path string) {
	if peer := r.peer(logged.Schema); peer != nil && r.skippedAt != r.cursor.Base {
		return r.copies.digests.Compare(ours, peer, logged.Digest)
	}
	return ""
}
