package main

import (
	"errors"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

var errNoFlag = errors.New("no such flag")

// Flags holds one tenant's feature flags.
//
//syncgen:state
type Flags struct {
	Rules map[string]Rule
}

// Set gives a flag its rule, and returns the revision that has it.
//
//syncgen:update
func (f *Flags) Set(at runtime.Stamp, flag string, rule Rule) (uint64, error) {
	if err := checkRule(rule); err != nil {
		return 0, err
	}
	f.Rules[flag] = rule
	return at.Revision, nil
}

// Delete removes a flag, and returns the revision that lacks it.
//
//syncgen:update
func (f *Flags) Delete(at runtime.Stamp, flag string) (uint64, error) {
	if f.Rules[flag] == nil {
		return 0, errNoFlag
	}
	delete(f.Rules, flag)
	return at.Revision, nil
}

// Enabled reports whether a flag is on for a user. One that does not exist is off, and
// so is one whose rule is broken: an operator's edit of the state does not go through Set.
//
//syncgen:read
func (f *Flags) Enabled(flag string, user User) bool {
	rule := f.Rules[flag]
	return checkRule(rule) == nil && rule.Match(flag, user)
}
