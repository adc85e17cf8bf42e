package coord

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

// state is what the sessions of one name share. Heartbeats and tokens are revisions, not
// times. Every mutator can be repeated after an unknown outcome.
//
//syncgen:state id=coord
type state struct {
	// Revision is that of the last call. If the log's is higher, the state has been
	// restored, edited or imported since, and no longer says who holds what.
	Revision uint64
	Members  map[string]member
	// A lock or a group exists only while somebody is in it.
	Locks  map[string]lock
	Groups map[string]group
}

type member struct {
	Label string
	TTL   time.Duration
	// Joined and Beat are the revisions of its arrival and of its last heartbeat.
	Joined, Beat uint64
	// Heard is its own clock's time at that heartbeat. It decides no eviction: it only
	// tells a newcomer whether one is worth waiting for.
	Heard time.Time
}

// A ticket names one call of Lock, Acquire or Shards. The caller chooses it, so it
// can take back a request without knowing whether that arrived.
type ticket struct {
	Member string
	Call   uint64
}

// forgotten is the id of a member that stands for the holders that a restore may have
// erased. It never beats, and nothing is granted until it has been evicted, by which
// time their contexts have ended.
const forgotten = ""

func (s *state) quarantined() bool {
	_, found := s.Members[forgotten]
	return found
}

// advance begins every call. After a restore it refuses all of them, heartbeats too,
// which makes a session call Join.
func (s *state) advance(at runtime.Stamp) error {
	if at.Revision != s.Revision+1 {
		return errNotMember
	}
	s.Revision = at.Revision
	return nil
}

// advanceAs begins a call that only a member may make.
func (s *state) advanceAs(at runtime.Stamp, id string) error {
	if _, found := s.Members[id]; !found {
		return errNotMember
	}
	return s.advance(at)
}

// Join adds a member. The first one after a restore also voids all that was restored.
//
//syncgen:update
func (s *state) Join(at runtime.Stamp, id, label string, ttl time.Duration) {
	if s.advance(at) != nil {
		longest := ttl
		for _, m := range s.Members {
			longest = max(longest, m.TTL)
		}
		s.Revision = at.Revision
		s.Members = map[string]member{forgotten: {TTL: longest, Beat: at.Revision}}
		clear(s.Locks)
		clear(s.Groups)
	}
	s.Members[id] = member{Label: label, TTL: ttl, Joined: at.Revision, Beat: at.Revision, Heard: at.Time}
}

// Beat is a member's heartbeat.
//
//syncgen:update
func (s *state) Beat(at runtime.Stamp, id string) error {
	if err := s.advanceAs(at, id); err != nil {
		return err
	}
	m := s.Members[id]
	m.Beat, m.Heard = at.Revision, at.Time
	s.Members[id] = m
	return nil
}

// Leave removes a member, and hands on all that it holds.
//
//syncgen:update
func (s *state) Leave(at runtime.Stamp, id string) error {
	if err := s.advanceAs(at, id); err != nil {
		return err
	}
	delete(s.Members, id)
	its := func(t ticket) bool { return t.Member == id }
	for _, key := range slices.Sorted(maps.Keys(s.Locks)) {
		s.removeClaims(key, its)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		s.removeWorkers(name, its, nil, at.Revision)
	}
	return nil
}

// Evict is Leave for another member, if its last heartbeat is still the one given.
//
//syncgen:update
func (s *state) Evict(at runtime.Stamp, id string, beat uint64) error {
	if s.Members[id].Beat != beat {
		return errMoved
	}
	return s.Leave(at, id)
}

// Enqueue gives a ticket a place in a lock's queue, and returns its token. Unless
// wait is set, it refuses a place that is not a holder's.
//
//syncgen:update
func (s *state) Enqueue(at runtime.Stamp, key string, t ticket, limit int, wait bool) (uint64, error) {
	if err := s.advanceAs(at, t.Member); err != nil {
		return 0, err
	}
	l := s.Locks[key]
	if i := l.place(t); i >= 0 {
		return l.Queue[i].Token, nil
	}
	if len(l.Queue) > 0 && l.Limit != limit {
		return 0, fmt.Errorf("%w: it is in use with a limit of %d, not %d", ErrMismatch, l.Limit, limit)
	}
	if !wait && len(l.Queue) >= limit {
		return 0, ErrHeld
	}
	l.Limit = limit
	l.Queue = append(l.Queue, claim{Ticket: t, Token: at.Revision})
	s.Locks[key] = l
	return at.Revision, nil
}

// Dequeue takes a holder or a waiter out of a lock's queue.
//
//syncgen:update
func (s *state) Dequeue(at runtime.Stamp, key string, t ticket) error {
	if err := s.advance(at); err != nil {
		return err
	}
	s.removeClaims(key, func(other ticket) bool { return other == t })
	return nil
}

func (s *state) removeClaims(key string, match func(ticket) bool) {
	l := s.Locks[key]
	l.Queue = slices.DeleteFunc(l.Queue, func(c claim) bool { return match(c.Ticket) })
	if len(l.Queue) == 0 {
		delete(s.Locks, key)
		return
	}
	s.Locks[key] = l
}

// Enroll adds a worker to a group of so many shards.
//
//syncgen:update
func (s *state) Enroll(at runtime.Stamp, name string, t ticket, shards int) error {
	if err := s.advanceAs(at, t.Member); err != nil {
		return err
	}
	g, found := s.Groups[name]
	if !found {
		g.Shards = make([]shard, shards)
	}
	if len(g.Shards) != shards {
		return fmt.Errorf("%w: it is in use with %d shards, not %d", ErrMismatch, len(g.Shards), shards)
	}
	if slices.Contains(g.Workers, t) {
		return nil
	}
	g.Workers = append(g.Workers, t)
	g.balance(at.Revision)
	s.Groups[name] = g
	return nil
}

// Yield says that the function that ran a shard under a token has returned. The shard
// goes to its heir, which may be the same worker, with a new token.
//
//syncgen:update
func (s *state) Yield(at runtime.Stamp, name string, index int, token uint64) error {
	if err := s.advance(at); err != nil {
		return err
	}
	shards := s.Groups[name].Shards
	if index < len(shards) && shards[index].Token == token {
		shards[index].handOver(at.Revision)
	}
	return nil
}

// Resign takes a worker out of a group. It keeps the shards whose functions are still
// running, until it resigns again without them.
//
//syncgen:update
func (s *state) Resign(at runtime.Stamp, name string, t ticket, running []int) error {
	if err := s.advance(at); err != nil {
		return err
	}
	s.removeWorkers(name, func(other ticket) bool { return other == t }, running, at.Revision)
	return nil
}

func (s *state) removeWorkers(name string, match func(ticket) bool, running []int, revision uint64) {
	g := s.Groups[name]
	if !slices.ContainsFunc(g.users(), match) {
		return
	}
	g.Workers = slices.DeleteFunc(g.Workers, match)
	for i, sh := range g.Shards {
		if match(sh.Owner) && !slices.Contains(running, i) {
			g.Shards[i] = shard{}
		}
	}
	if len(g.users()) == 0 {
		delete(s.Groups, name)
		return
	}
	g.balance(revision)
	s.Groups[name] = g
}
