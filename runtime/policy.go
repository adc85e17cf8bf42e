package runtime

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/engine"
)

// A Policy decides when a handle compacts the log. Its one method is
//
//	Due(log Log) bool
//
// That is asked after each record that the handle commits, so it must be quick. If it says
// yes, the handle compacts in the background.
type Policy = engine.Policy

// A Log describes what has been logged since the newest snapshot, by all processes together.
// Its fields are:
//
//	Updates       uint64                        the number of updates
//	Bytes         uint64                        the size of their records and patches
//	SnapshotBytes uint64                        the size of that snapshot
//	ReplayTime    time.Duration                 how long this handle took to apply the updates
//	Count         func(updateID string) uint64  the number with an id; valid only during Due
type Log = engine.Log

// Proportional returns the default policy. It compacts when the log has outgrown
// both the snapshot and 64 KiB, so compaction costs each write a constant amount
// whatever the size of the state. It also compacts when the updates take longer to
// apply than both 200 ms and the snapshot's own loading, which bounds the time of opening.
// While several processes write at once, they leave a second between two compactions.
func Proportional() Policy { return proportional{} }

type proportional struct{}

func (proportional) Due(log Log) bool {
	const byteTime = 100 * time.Nanosecond // generous for decoding a snapshot and copying it
	return log.Bytes >= max(log.SnapshotBytes, 64<<10) ||
		log.ReplayTime >= max(time.Duration(log.SnapshotBytes)*byteTime, 200*time.Millisecond)
}

// Every returns a policy that compacts after every n updates.
func Every(n int) Policy { return every{n: n} }

// EveryOf returns a policy that compacts after every n updates with one id: a
// mutator's name, unless its directive gives another. Opening fails if the state
// has no such update.
func EveryOf(updateID string, n int) Policy { return every{n: n, id: updateID, byID: true} }

type every struct {
	n    int
	id   string
	byID bool
}

func (p every) Due(log Log) bool {
	if p.byID {
		return log.Count(p.id) >= uint64(p.n)
	}
	return log.Updates >= uint64(p.n)
}

// Never returns a policy that leaves compaction to [Synchronizer.Compact] and to
// other processes.
func Never() Policy { return anyOf(nil) }

// AnyOf returns a policy that compacts when any of the given ones would.
func AnyOf(policies ...Policy) Policy { return anyOf(slices.Clone(policies)) }

type anyOf []Policy

func (ps anyOf) Due(log Log) bool {
	return slices.ContainsFunc(ps, func(p Policy) bool { return p.Due(log) })
}

func isNever(policy Policy) bool {
	policies, ok := policy.(anyOf)
	return ok && len(policies) == 0
}

// checkPolicy finds built-in policies that could not do what was meant.
func checkPolicy(policy Policy, state *schema.State) error {
	switch p := policy.(type) {
	case nil:
		return errors.New("a compaction policy is nil")
	case every:
		if p.n < 1 {
			return fmt.Errorf("a compaction policy counts to %d; it needs at least 1", p.n)
		}
		if p.byID && state.Update(p.id) == nil {
			return fmt.Errorf("a compaction policy counts the update %q, which %s does not have", p.id, state.ID)
		}
	case anyOf:
		for _, p := range p {
			if err := checkPolicy(p, state); err != nil {
				return err
			}
		}
	}
	return nil
}
