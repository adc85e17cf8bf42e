package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
)

// A sighting is a state that a process has shown. Its mark stands for its whole history.
type sighting struct {
	life     *life
	how      string
	revision uint64
	mark     uint32
	balances *[vault.Accounts]int // if they were seen
}

func sight(l *life, how string, books *vault.Books) sighting {
	s := sighting{life: l, how: how, revision: uint64(len(books.Marks)), balances: new([vault.Accounts]int)}
	if s.revision > 0 {
		s.mark = books.Marks[s.revision-1]
	}
	for i := range s.balances {
		s.balances[i] = books.Balances[i]
	}
	return s
}

func (s sighting) String() string {
	return fmt.Sprintf("%s of %s at revision %d", s.how, s.life.link.name, s.revision)
}

// leadsTo reports whether the state that was seen is in the history of books.
func (s sighting) leadsTo(books *vault.Books) bool {
	return s.revision == 0 || s.revision <= uint64(len(books.Marks)) && books.Marks[s.revision-1] == s.mark
}

// A claim is what some source says of one revision.
type claim struct {
	source string
	change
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

// hearBatches takes in what a reader without Go types makes of some batches.
func (w *witness) hearBatches(source string, batches []*journal.Batch) {
	for _, b := range batches {
		if b.Unreported {
			return
		}
		for call := range b.Calls {
			w.hear(claim{source, change{call.Revision, opOf(call), b.When(), string(call.Actor)}})
		}
	}
}

// opOf returns a call's first argument.
func opOf(call journal.Call) int {
	in := cbor.NewReader(call.Args)
	in.Array()
	return int(in.Int())
}

func opsOf(b *journal.Batch) (ops []int) {
	for call := range b.AllCalls {
		ops = append(ops, opOf(call))
	}
	return ops
}

// observe looks at the local copy. Whatever the store does, that must continue what it
// has shown before.
func (l *life) observe() {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.Revision()
	l.view(func(books *vault.Books) {
		now := sight(l, "the copy", books)
		if !l.latest.leadsTo(books) && !l.w.mayPart() {
			l.w.t.Errorf("%v does not continue %v", now, l.latest)
		}
		if now.revision != l.latest.revision || now.mark != l.latest.mark {
			l.w.witness.see(now)
		}
		l.latest = now
	})
	if after := l.Revision(); (l.latest.revision < before || l.latest.revision > after) && !l.w.mayPart() {
		l.w.t.Errorf("%v, while its handle says %d to %d", l.latest, before, after)
	}
}

// checkSightings compares every state that was shown with the final one's history.
func (w *world) checkSightings(final *vault.Books) {
	balances := map[uint64][vault.Accounts]int{}
	for _, s := range w.witness.sightings {
		switch {
		case !s.leadsTo(final) && !w.mayPart():
			w.t.Errorf("%v is not in the final history", s)
		case !s.leadsTo(final):
			// A process that has run an ordered call may be gone before the report comes.
			gone := w.format != format1 && w.bareGambles && (s.life.ended.Load() || s.life.link.crashed())
			if w.counts.note(copiesParted, true); w.counts.get(divergenceSaid)+w.counts.get(traceFound) == 0 && !gone && !w.vetoes {
				w.t.Errorf("%v is not in the final history, and nobody has said so", s)
			}
		case s.balances != nil:
			if other, ok := balances[s.revision]; ok && other != *s.balances {
				w.t.Errorf("%v has %v, and another copy %v", s, *s.balances, other)
			}
			balances[s.revision] = *s.balances
		}
	}
}

// checkClaims compares receipts, feeds and untyped readers with the final state and with
// each other. All clocks are equal here, so time must not go back.
func (w *world) checkClaims(final *vault.Books) {
	claims := w.witness.claims
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.revision, b.revision) })
	for i, c := range claims {
		if c.revision > uint64(len(final.Ops)) || final.Ops[c.revision-1] != c.op {
			w.t.Errorf("%s has operation %d at revision %d, and the final state does not", c.source, c.op, c.revision)
			continue
		}
		if want := w.history.byID(max(c.op, -c.op)).actor(); c.actor != want {
			w.t.Errorf("%s has the actor %q at revision %d, not %q", c.source, c.actor, c.revision, want)
		}
		if last := claims[max(i-1, 0)]; c.time.Before(last.time) || c.revision == last.revision && !c.time.Equal(last.time) {
			w.t.Errorf("%s has revision %d at %v, and %s has revision %d at %v", last.source, last.revision, last.time, c.source, c.revision, c.time)
		}
	}
}
