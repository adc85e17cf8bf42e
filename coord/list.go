package coord

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/runtime"
)

// A Member is a session that has joined, and has not left or been evicted.
type Member struct {
	// ID is unique, and Label is what was given to [As].
	ID, Label string
}

// A Holder is a member that has a lock or a shard. It may have lost it since.
type Holder struct {
	Member
	Token uint64
}

// Members returns the members, in order of arrival.
func (s *Session) Members(ctx context.Context) ([]Member, error) {
	return list(ctx, s.client, (*state).members)
}

// Holders returns those who hold a key, or lead under it, oldest first.
func (s *Session) Holders(ctx context.Context, key string) ([]Holder, error) {
	return list(ctx, s.client, func(s *state) []Holder { return s.holders(key) })
}

// Owners returns the holder of each shard of a group, or nothing if it is not in use. While
// its last worker is stopping, the shards that it has given up have the zero Holder.
func (s *Session) Owners(ctx context.Context, group string) ([]Holder, error) {
	return list(ctx, s.client, func(s *state) []Holder { return s.owners(group) })
}

// WatchMembers yields the result of [Session.Members] now, and whenever it has changed.
// It may miss one that does not last, and ends with the error of ctx or of the session.
func (s *Session) WatchMembers(ctx context.Context) iter.Seq2[[]Member, error] {
	return watch(ctx, s.client, (*state).members)
}

// WatchHolders is like [Session.WatchMembers], for [Session.Holders].
func (s *Session) WatchHolders(ctx context.Context, key string) iter.Seq2[[]Holder, error] {
	return watch(ctx, s.client, func(s *state) []Holder { return s.holders(key) })
}

// WatchOwners is like [Session.WatchMembers], for [Session.Owners].
func (s *Session) WatchOwners(ctx context.Context, group string) iter.Seq2[[]Holder, error] {
	return watch(ctx, s.client, func(s *state) []Holder { return s.owners(group) })
}

func list[T any](ctx context.Context, c *client, read func(*state) []T) ([]T, error) {
	err := c.state.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return view(c, read), nil
}

func watch[T any](ctx context.Context, c *client, read func(*state) []T) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		err := c.state.Refresh(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		for found, err := range runtime.Observe(ctx, c.state, func() []T { return view(c, read) }) {
			// Observe keeps what it yields, and the caller may well sort it.
			if !yield(slices.Clone(found), err) {
				return
			}
		}
	}
}

// view finds nothing in a restored state, which is about to be voided.
func view[T any](c *client, read func(*state) []T) (found []T) {
	revision := c.state.Revision()
	c.state.View(func(s *state) {
		if s.Revision >= revision {
			found = read(s)
		}
	})
	return found
}

func (s *state) members() []Member {
	var members []Member
	for id, m := range s.Members {
		if id != forgotten {
			members = append(members, Member{ID: id, Label: m.Label})
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(s.Members[a.ID].Joined, s.Members[b.ID].Joined) })
	return members
}

func (s *state) holders(key string) []Holder {
	if s.quarantined() {
		return nil
	}
	var holders []Holder
	for _, c := range s.Locks[key].holders() {
		holders = append(holders, s.holder(c.Ticket, c.Token))
	}
	return holders
}

func (s *state) owners(name string) []Holder {
	if s.quarantined() {
		return nil
	}
	var owners []Holder
	for _, sh := range s.Groups[name].Shards {
		owners = append(owners, s.holder(sh.Owner, sh.Token))
	}
	return owners
}

func (s *state) holder(t ticket, token uint64) Holder {
	return Holder{Member{ID: t.Member, Label: s.Members[t.Member].Label}, token}
}
