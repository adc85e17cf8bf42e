// Package faults has states for the tests of statetest: some that go wrong, and some
// that only look as if they might.
package faults

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"
)

//go:generate go tool syncgen

// A Shout does not read back as it was written.
type Shout struct{ text string }

//syncgen:encode
func encodeShout(s Shout) (string, error) { return strings.ToUpper(s.text), nil }

//syncgen:decode
func decodeShout(text string) (Shout, error) { return Shout{text}, nil }

// A Safe goes wrong only for an argument that chance does not hit.
//
//syncgen:state
type Safe struct{ Last Shout }

// Open refuses all words but one.
//
//syncgen:update
func (s *Safe) Open(word string) error {
	if word != "sesame" {
		return errors.New("wrong word")
	}
	s.Last = Shout{word}
	return nil
}

// Word returns the last word that has opened the safe.
//
//syncgen:read
func (s *Safe) Word() string { return s.Last.text }

// A Book is sound. It has a read that returns its result through an argument.
//
//syncgen:state
type Book struct{ Rows map[int]string }

// Load fills its argument.
//
//syncgen:read
func (b *Book) Load(id int, into *string) error {
	*into = b.Rows[id]
	return nil
}

// A Bank is sound, but for [OpenNarrowBank] and [OpenStaleBank].
//
//syncgen:state
type Bank struct {
	Cash, Fees int
	Ballast    []byte
}

// Deposit charges a random fee for a large sum.
//
//syncgen:update
func (b *Bank) Deposit(n int) {
	b.Cash += n
	if n > 100 {
		b.Fees += 1 + rand.IntN(10)
	}
}

// A Box can be given a value that cannot be stored.
//
//syncgen:state
type Box struct {
	Value any

	//syncgen:local
	Make func() any
}

// Fill stores what the hook makes.
//
//syncgen:update
func (b *Box) Fill() { b.Value = b.Make() }

// A Gate hangs if its hook does.
//
//syncgen:state
type Gate struct {
	Passed int

	//syncgen:local
	Wait func()
}

// Pass waits from its second call on.
//
//syncgen:update
func (g *Gate) Pass() {
	g.Passed++
	if g.Passed > 1 {
		g.Wait()
	}
}

// A Pool is sound. Only Add is replayable.
//
//syncgen:state
type Pool struct {
	Free  map[string]bool
	Taken map[uint64]string
	Since time.Time

	//syncgen:local
	NextID func() uint64
}

// Add frees a name.
//
//syncgen:update
func (p *Pool) Add(name string) { p.Free[name] = true }

// Take takes any free name, and now and then fails after that.
//
//syncgen:update
func (p *Pool) Take(ctx context.Context) (uint64, error) {
	for name := range p.Free {
		id := p.NextID()
		delete(p.Free, name)
		p.Taken[id], p.Since = name, time.Now()
		slog.DebugContext(ctx, "taken", "name", name)
		if rand.IntN(3) == 0 {
			return 0, errors.New("bad luck")
		}
		return id, nil
	}
	panic("the pool is empty")
}

// Names returns the free names in a map's order.
//
//syncgen:read
func (p *Pool) Names() (names []string) {
	for name := range p.Free {
		names = append(names, name)
	}
	return names
}
