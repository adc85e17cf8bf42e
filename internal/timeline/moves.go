package timeline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Moves knows which parts of a state have since been replaced, removed or shifted in their
// list, as opposed to changed within. Two values cannot tell that, but the patches between
// them can. It reads those as they are written, since a compaction may drop them.
//
// Its memory is bounded by the size of the state, however much is written.
type Moves struct {
	stop    context.CancelFunc
	stopped chan struct{}
	// advanced holds a signal once reached has risen.
	advanced chan struct{}

	mu sync.Mutex
	// state is never changed, so the addresses of its parts identify them.
	state   *State
	reached uint64
	// replaced has the parts that were set or deleted, and shifted has the first index at which each list was spliced.
	replaced map[*patch.Value]bool
	shifted  map[*patch.Value]int
}

// FollowMoves follows a log from a state's revision until Stop is called. It takes the state for itself.
func FollowMoves(ctx context.Context, seg segment.Segment, state *State) *Moves {
	ctx, stop := context.WithCancel(ctx)
	m := &Moves{
		stop: stop, stopped: make(chan struct{}), advanced: make(chan struct{}, 1),
		state: state, reached: state.Revision, replaced: map[*patch.Value]bool{}, shifted: map[*patch.Value]int{},
	}
	go m.follow(ctx, seg)
	return m
}

// Stop returns once the log is no longer being read.
func (m *Moves) Stop() {
	m.stop()
	<-m.stopped
}

// follow ends at the first revision whose patch it cannot have. From there on, anything may have moved.
func (m *Moves) follow(ctx context.Context, seg segment.Segment) {
	defer close(m.stopped)
	l, err := Open(ctx, seg)
	if err != nil {
		return
	}
	for e, err := range l.Entries(ctx, Query{After: m.state.Revision, Follow: true}) {
		if errors.Is(e.Unknown, ErrUnreported) {
			continue // It comes again with its outcome.
		}
		if err != nil || e.ops == nil || m.note(e) != nil {
			return
		}
		select {
		case m.advanced <- struct{}{}:
		default:
		}
	}
}

func (m *Moves) note(e Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for op, err := range e.ops {
		if err != nil {
			return err
		}
		part := m.state.stored
		for _, step := range op.Path {
			if step.From.IsBytes() { // A byte has no address, and nothing can change within it.
				part = nil
			}
			part = part.Part(step)
		}
		first, wasShifted := m.shifted[part]
		switch {
		case part == nil:
		case op.Kind != patch.Splice:
			m.replaced[part] = true
		case len(op.Edits) > 0 && (!wasShifted || op.Edits[0].At < first):
			m.shifted[part] = op.Edits[0].At
		}
	}
	m.reached = e.Last
	return nil
}

// Stays reports whether the part at a path is still in its place at a revision. It waits a
// little for the log to be read that far. If it has not been, both results are false.
func (m *Moves) Stays(ctx context.Context, path render.Path, revision uint64) (stays, known bool) {
	m.await(ctx, revision)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reached < revision {
		return false, false
	}
	p, err := m.state.locate(path)
	if err != nil || p.stored == nil {
		return false, true
	}
	part := m.state.stored
	for _, step := range p.steps {
		if first, wasShifted := m.shifted[part]; m.replaced[part] || wasShifted && step.Index() >= first {
			return false, true
		}
		part = part.Part(step)
	}
	return !m.replaced[part], true
}

// await returns once the log has been read through a revision, or that has taken too long.
func (m *Moves) await(ctx context.Context, revision uint64) {
	patience := time.NewTimer(2 * reportPatience)
	defer patience.Stop()
	for !m.hasReached(revision) {
		select {
		case <-m.advanced:
		case <-m.stopped:
			return
		case <-patience.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (m *Moves) hasReached(revision uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reached >= revision
}
