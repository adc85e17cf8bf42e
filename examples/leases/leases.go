// Package leases keeps a group's membership by heartbeats, and elects a leader
// with a fencing token. The program in cmd/elect is one member.
//
// A lease's end is set by its holder's clock and judged by the others', so clocks
// that differ by much of a lease can make two members believe that they lead.
// The token stays safe all the same: a resource that refuses tokens lower than
// the highest it has seen obeys only the newer leader.
package leases

import (
	"maps"
	"slices"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Group is a set of members, one of which may lead.
//
//syncgen:state
type Group struct {
	// Until holds the end of each member's lease.
	Until   map[string]time.Time
	Current Term
}

// A Term is one member's unbroken time as the leader.
type Term struct {
	// Leader is empty when nobody leads.
	Leader string
	// Token is greater than that of every earlier term.
	Token uint64
}

// Heartbeat joins member to the group or renews its lease, and drops the members
// whose leases have run out. If nobody leads, member now does. It returns the
// current term.
//
//syncgen:update
func (g *Group) Heartbeat(at runtime.Stamp, member string, lease time.Duration) Term {
	for name, until := range g.Until {
		if !until.After(at.Time) {
			delete(g.Until, name)
		}
	}
	// A leader that let its lease run out starts a new term, like anyone else.
	if _, alive := g.Until[g.Current.Leader]; !alive {
		g.Current = Term{Leader: member, Token: at.Revision}
	}
	g.Until[member] = at.Time.Add(lease)
	return g.Current
}

// Leave ends member's lease at once, so that a successor need not wait it out.
//
//syncgen:update
func (g *Group) Leave(member string) {
	delete(g.Until, member)
	if g.Current.Leader == member {
		g.Current = Term{}
	}
}

// Members returns, sorted, the members whose leases last beyond now.
//
//syncgen:read
func (g *Group) Members(now time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Until)), func(name string) bool {
		return !g.Until[name].After(now)
	})
}

// Leader returns the current term, and whether its leader's lease lasts beyond now.
//
//syncgen:read
func (g *Group) Leader(now time.Time) (Term, bool) {
	return g.Current, g.Until[g.Current.Leader].After(now)
}
