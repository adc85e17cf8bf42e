// Package faults has states that go wrong in ways that the first release's generator
// did not see. Its generated code is that release's, from before the body of
// Bank.Deposit was edited, and must not be generated again.
package faults

import (
	"errors"
	"fmt"
	"net/url"
	"sort"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//syncgen:state
type Bank struct{ Cash int }

//syncgen:update
func (b *Bank) Deposit(n int) error {
	if b.Cash += n; b.Cash > 100 {
		return errors.New("over the limit")
	}
	return nil
}

type Job struct {
	Name string
	Done bool
}

//syncgen:state
type Queue struct{ Jobs []Job }

//syncgen:update
func (q *Queue) Add(name string) { q.Jobs = append(q.Jobs, Job{Name: name}) }

// Retry writes through a pointer that the append may have left behind.
//
//syncgen:update
func (q *Queue) Retry(i int) {
	j := &q.Jobs[i]
	q.Jobs = append(q.Jobs, Job{Name: j.Name + "2"})
	j.Done = true
}

//syncgen:state
type Conf struct{ V url.URL }

// Set stores a URL that does not survive its own marshalling.
//
//syncgen:update
func (c *Conf) Set(text string) { c.V = url.URL{Scheme: "https", Host: "example.com", Path: text} }

//syncgen:read
func (c *Conf) Get() string { return c.V.Path }

//syncgen:state
type Book struct{ Rows map[int]string }

// Load fills a copy of its argument.
//
//syncgen:read
func (b *Book) Load(id int, into *string) error {
	*into = b.Rows[id]
	return nil
}

//syncgen:state
type Board struct {
	Scores map[string]int
	Ranked []int
}

// Rank leaves ties in the map's order.
//
//syncgen:update
func (b *Board) Rank() {
	var l []int
	for _, v := range b.Scores {
		l = append(l, v)
	}
	sort.Slice(l, func(i, j int) bool { return l[i]%10 < l[j]%10 })
	b.Ranked = l
}

var office = time.FixedZone("IST", 5*3600+1800)

//syncgen:state
type Shift struct {
	Since time.Time
	Notes []string
}

//syncgen:update
func (s *Shift) Start(at runtime.Stamp) { s.Since = at.Time.In(office).Truncate(time.Hour) }

// Describe prints a zone's name, which a snapshot does not keep.
//
//syncgen:update
func (s *Shift) Describe() { s.Notes = append(s.Notes, fmt.Sprintf("since %v", s.Since)) }

var rolls int

//syncgen:state
type Safe struct{ Code int }

// Open is not deterministic, but only for an argument that chance does not hit.
//
//syncgen:update
//syncgen:allow the point is to diverge
func (s *Safe) Open(word string) error {
	if word != "sesame" {
		return errors.New("wrong word")
	}
	rolls++
	s.Code = rolls
	return nil
}

// Names is sound, although what it returns is in a map's order.
//
//syncgen:state
type Names struct{ Seen map[string]bool }

//syncgen:update
//syncgen:allow the order reaches only the caller
func (n *Names) See(name string) []string {
	n.Seen[name] = true
	return n.All()
}

//syncgen:read
func (n *Names) All() (all []string) {
	for name := range n.Seen {
		all = append(all, name)
	}
	return all
}
