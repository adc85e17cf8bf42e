package statetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A trail holds the steps of the run that is under way. It is all that the checker shares
// with the goroutine that watches it.
type trail struct {
	mu    sync.Mutex
	lines []string
	moves int
	// abandoned says that a hang has been reported, so that nobody waits for the checker.
	abandoned bool
}

var errHung = errors.New("the check was given up")

// restart begins a run, which some lines may introduce.
func (t *trail) restart(lines ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = slices.Clone(lines)
	t.moves++
}

// add notes a step that is about to be taken. After an error it must not be.
func (t *trail) add(line string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.abandoned {
		return errHung
	}
	t.lines = append(t.lines, line)
	t.moves++
	return nil
}

func (t *trail) progress() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.moves
}

// abandon ends the trail, and returns its lines.
func (t *trail) abandon() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.abandoned = true
	return t.lines
}

// watch runs the checker in a bubble, and gives up on it if a step hangs. That takes the
// real clock, since the bubble's stands still while a goroutine spins or waits for a mutex.
func (c *checker) watch(t *testing.T) report {
	result := make(chan report, 1)
	go func() {
		var r report
		defer func() {
			// The bubble panics if all its goroutines are blocked for good.
			if v := recover(); v != nil {
				r = report{failure: c.describe(fmt.Errorf("a step hangs: %v", v), c.trail.abandon())}
			}
			result <- r
		}()
		synctest.Test(t, func(t *testing.T) { r = c.check(t.Context()) })
	}()

	// Ticks are counted, so that the time for which the process is stopped is not.
	const ticks = 20
	ticker := time.NewTicker(c.hangsAfter / ticks)
	defer ticker.Stop()
	for seen, idle := 0, 0; idle < ticks; idle++ {
		select {
		case r := <-result:
			return r
		case <-ticker.C:
		}
		if now := c.trail.progress(); now != seen {
			seen, idle = now, 0
		}
	}
	fault := fmt.Errorf("the last step hangs: it has not ended in %v; look for an endless loop, or a mutex that is left locked", c.hangsAfter)
	return report{failure: c.describe(fault, c.trail.abandon())}
}

// describe returns the report of a fault.
func (c *checker) describe(fault error, steps []string) string {
	return fmt.Sprintf("statetest: %v\n\nThe steps, with seed %d, on the handles a, b and c:\n\t%s\n", fault, c.seed, strings.Join(steps, "\n\t"))
}
