package coord

import "slices"

// A lock is a queue whose first Limit claims hold it.
type lock struct {
	Limit int
	Queue []claim
}

// A claim's token is the revision at which it joined the queue. Claims are served in
// order, so tokens rise, and a handoff needs no write but the release.
type claim struct {
	Ticket ticket
	Token  uint64
}

// place returns a ticket's index in the queue, or -1.
func (l lock) place(t ticket) int {
	return slices.IndexFunc(l.Queue, func(c claim) bool { return c.Ticket == t })
}

func (l lock) holders() []claim { return l.Queue[:min(l.Limit, len(l.Queue))] }

func (l lock) users() []ticket {
	var users []ticket
	for _, c := range l.Queue {
		users = append(users, c.Ticket)
	}
	return users
}
