package coord

import (
	"cmp"
	"slices"
)

// A group is a fixed number of shards, and the workers that split them.
type group struct {
	// Workers is in order of arrival.
	Workers []ticket
	Shards  []shard
}

type shard struct {
	// Owner is the zero ticket if there is no worker to give the shard to.
	Owner ticket
	// Token is the revision at which the owner was given the shard.
	Token uint64
	// Heir is the worker that should have the shard. If that is another, the owner
	// stops its function and yields.
	Heir ticket
}

func (s *shard) handOver(revision uint64) {
	s.Owner = s.Heir
	s.Token = revision
}

// users returns the workers, and those that have resigned but still own shards.
func (g *group) users() []ticket {
	users := slices.Clone(g.Workers)
	for _, s := range g.Shards {
		if s.Owner != (ticket{}) && !slices.Contains(users, s.Owner) {
			users = append(users, s.Owner)
		}
	}
	return users
}

// balance names each shard's heir, so that the workers' shares differ by at most one
// and as few shards as possible move. A shard that has no owner moves at once.
func (g *group) balance(revision uint64) {
	if len(g.Workers) == 0 {
		return
	}
	room := g.shares()
	var spare []int
	for i, s := range g.Shards {
		if room[s.Owner] == 0 {
			spare = append(spare, i)
			continue
		}
		room[s.Owner]--
		g.Shards[i].Heir = s.Owner
	}
	next := 0
	for _, i := range spare {
		for room[g.Workers[next]] == 0 {
			next++
		}
		room[g.Workers[next]]--
		g.Shards[i].Heir = g.Workers[next]
		if g.Shards[i].Owner == (ticket{}) {
			g.Shards[i].handOver(revision)
		}
	}
}

// shares returns how many shards each worker should have. The larger shares go to
// those that own the most already.
func (g *group) shares() map[ticket]int {
	owned := map[ticket]int{}
	for _, s := range g.Shards {
		owned[s.Owner]++
	}
	ranked := slices.Clone(g.Workers)
	slices.SortStableFunc(ranked, func(a, b ticket) int { return cmp.Compare(owned[b], owned[a]) })

	shares := map[ticket]int{}
	for rank, worker := range ranked {
		shares[worker] = len(g.Shards) / len(ranked)
		if rank < len(g.Shards)%len(ranked) {
			shares[worker]++
		}
	}
	return shares
}
