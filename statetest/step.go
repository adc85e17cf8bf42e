package statetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/invoke"
)

// handles is how many take the calls.
const handles = 3

// A script is all that it takes to repeat a run.
type script struct {
	// initial is nil for the user's own.
	initial inspect.Plain
	steps   []step
}

// A step is one thing that a handle does.
type step struct {
	action action
	handle int
	calls  []invoke.Call
	pause  time.Duration
}

type action uint8

const (
	refresh action = iota
	compact
	reopen
	sleep
	// The rest have calls.
	call
	read
	transact
	abandon // a transaction that fails after its calls
)

// writes reports whether the step runs mutators.
func (s step) writes() bool { return s.action >= call && s.action != read }

func handleName(i int) string { return string(rune('a' + i)) }

func (s step) String() string {
	name := handleName(s.handle)
	var calls []string
	for _, c := range s.calls {
		calls = append(calls, c.String())
	}
	switch s.action {
	case refresh:
		return name + ".Refresh()"
	case compact:
		return name + ".Compact()"
	case reopen:
		return name + " is closed and opened again"
	case sleep:
		return fmt.Sprint(s.pause, " passes")
	case read:
		return name + ".Refresh(); " + name + "." + calls[0]
	case transact:
		return name + ".UpdateState: " + strings.Join(calls, "; ")
	case abandon:
		return name + ".UpdateState: " + strings.Join(calls, "; ") + "; return an error"
	}
	return name + "." + calls[0]
}
