package bank

import "errors"

// Skew is what [Unruly.Drift] adds. Tests change it between handles, to stand
// for processes that disagree.
var Skew int

// Unruly breaks the rules for mutators in ways that only the runtime can catch.
//
//syncgen:state
type Unruly struct {
	N, M        int
	Left, Right *Node
	Padding     []byte
}

// A Node is a link in a chain.
type Node struct{ Next *Node }

// Drift adds [Skew], and fails half way if that is negative.
//
//syncgen:update
func (u *Unruly) Drift() error {
	if u.N += Skew; Skew < 0 {
		return errors.New("negative skew")
	}
	return nil
}

// Step counts.
//
//syncgen:update
func (u *Unruly) Step() { u.M++ }

// Tie puts one node in two places, or makes it its own successor.
//
//syncgen:update
//syncgen:allow the point is to share
func (u *Unruly) Tie(cycle bool) {
	if u.Left = new(Node); cycle {
		u.Left.Next = u.Left
	} else {
		u.Right = u.Left
	}
}
