package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
)

// A sighting is a state that somebody has shown. Its mark stands for its whole history.
type sighting struct {
	source   string
	revision uint64
	mark     uint32
	// moves and gifts are as in a [look].
	moves, gifts int
	// life, if set, may have got there by running ordered calls that were not yet reported.
	life *life
	// midway says that it may lie inside a transaction.
	midway bool
}

// sight checks a state on its own, and returns what is left to compare with the final one.
func (w *world) sight(source string, state look) sighting {
	s := sighting{source: source, revision: uint64(len(state.Marks)), moves: state.moves, gifts: state.gifts}
	if s.revision > 0 {
		s.mark = state.Marks[s.revision-1]
	}
	if !state.Intact() || state.damaged {
		w.t.Errorf("%v is a state that no order of calls gives", s)
	}
	return s
}

func (s sighting) String() string { return fmt.Sprintf("%s at revision %d", s.source, s.revision) }

// leadsTo reports whether the state that was seen is in the history of books.
func (s sighting) leadsTo(books *vault.Books) bool {
	return s.revision == 0 || s.revision <= uint64(len(books.Marks)) && books.Marks[s.revision-1] == s.mark
}

// A claim is what some source says of one revision.
type claim struct {
	source string
	change
	// reported says that the source gives only what the log has decided.
	reported bool
}

// A witness collects all that anybody was shown, to compare it with the final state.
type witness struct {
	mu        sync.Mutex
	sightings []sighting
	claims    []claim
}

func (w *witness) see(s sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sightings = append(w.sightings, s)
}

func (w *witness) hear(c claim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.claims = append(w.claims, c)
}

// seeReported takes in a state that nothing but a store's loss may ever take back.
func (w *world) seeReported(source string, revision uint64, state look) {
	w.witness.see(w.sightAt(source, revision, state))
}

// sightAt is sight for a state that is said to have a revision.
func (w *world) sightAt(source string, revision uint64, state look) sighting {
	s := w.sight(source, state)
	if s.revision != revision {
		w.t.Errorf("%v is given for revision %d", s, revision)
	}
	// The old formats do not say where a transaction ends.
	s.midway = revision <= w.oldRevisions
	return s
}

// observe looks at the local copy. Whatever the store does, that must continue what it
// has shown before.
func (l *life) observe() {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, before := l.w, l.Revision()
	l.view(func(state look) {
		now := w.sight(l.name+"'s copy", state)
		now.life = l
		if !l.latest.leadsTo(state.Books) && !w.mayPart() {
			w.t.Errorf("%v does not continue %v", now, l.latest)
		}
		if now != l.latest {
			w.witness.see(now)
			w.counts.note(followed, l.link.readOnly)
		}
		l.latest = now
	})
	if after := l.Revision(); (l.latest.revision < before || l.latest.revision > after) && !w.mayPart() {
		w.t.Errorf("%v, while its handle says %d to %d", l.latest, before, after)
	}
}

// checkSightings compares every state that was shown with the final one's history.
func (w *world) checkSightings(final *vault.Books) {
	for _, s := range w.witness.sightings {
		if s.leadsTo(final) {
			w.checkAgainstHistory(s, final.Ops)
			continue
		}
		if s.life == nil || !w.mayPart() {
			w.t.Errorf("%v is not in the final history", s)
			continue
		}
		w.counts.note(copiesParted, true)
		// A process that has run an ordered call may be gone before the report comes.
		gone := s.life.ended.Load() || s.life.link.crashed()
		if w.counts.get(divergenceSaid) == 0 && !gone && !w.takesBack() {
			w.t.Errorf("%v is not in the final history, and nobody has said so", s)
		}
	}
}

// checkAgainstHistory checks what a mark does not cover.
func (w *world) checkAgainstHistory(s sighting, ops []int) {
	var moves, gifts int
	for _, id := range ops[:s.revision] {
		if id <= 0 {
			continue
		}
		switch w.history.byID(id).kind {
		case move:
			moves++
		case gift:
			gifts++
		default:
		}
	}
	if s.moves != unknown && s.moves != moves || s.gifts != unknown && s.gifts != gifts {
		w.t.Errorf("%v counts %d moves and %d gifts, and has had %d and %d", s, s.moves, s.gifts, moves, gifts)
	}
	if !s.midway && s.revision < uint64(len(ops)) && ops[s.revision] < 0 {
		w.t.Errorf("%v shows half a transaction", s)
	}
}

// checkClaims compares receipts, feeds and untyped readers with the final state and with each other.
func (w *world) checkClaims(final *vault.Books) {
	claims := slices.DeleteFunc(w.witness.claims, func(c claim) bool { return !c.reported && w.takesBack() })
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.revision, b.revision) })
	for i, c := range claims {
		if c.revision > uint64(len(final.Ops)) || final.Ops[c.revision-1] != c.op {
			w.t.Errorf("%s has operation %d at revision %d, and the final state does not", c.source, c.op, c.revision)
			continue
		}
		if c.op != 0 && c.actor != w.history.byID(max(c.op, -c.op)).actor() {
			w.t.Errorf("%s has the actor %q at revision %d", c.source, c.actor, c.revision)
		}
		last := claims[max(i-1, 0)]
		w.counts.note(timeWentBack, c.time.Before(last.time))
		if c.time.Before(last.time) && w.skew == 0 || c.revision == last.revision && !c.time.Equal(last.time) {
			w.t.Errorf("%s has revision %d at %v, and %s has revision %d at %v", last.source, last.revision, last.time, c.source, c.revision, c.time)
		}
	}
}
