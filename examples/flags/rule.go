package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// A User is a set of attributes, such as id and country.
type User map[string]string

// A Rule says for whom a flag is on. The types below are its cases.
type Rule interface {
	// Match needs a rule that has passed checkRule.
	Match(flag string, user User) bool
	check() error
	fmt.Stringer
}

type (
	// Always is on, or off, for everyone.
	Always bool
	// Percent is on for that share of users, chosen by id and anew for each flag.
	// Below 100 it is off for a user without an id.
	Percent uint8
	// Is tests one attribute.
	Is struct{ Attribute, Value string }
	// Not inverts a rule.
	Not struct{ Rule Rule }
	// And needs both of its rules.
	And struct{ Left, Right Rule }
	// Or needs either.
	Or struct{ Left, Right Rule }
)

func (r Always) Match(string, User) bool     { return bool(r) }
func (r Is) Match(_ string, u User) bool     { return u[r.Attribute] == r.Value }
func (r Not) Match(flag string, u User) bool { return !r.Rule.Match(flag, u) }
func (r And) Match(flag string, u User) bool { return r.Left.Match(flag, u) && r.Right.Match(flag, u) }
func (r Or) Match(flag string, u User) bool  { return r.Left.Match(flag, u) || r.Right.Match(flag, u) }

// Match hashes the flag along with the id, or the same users would bear the risk of
// every rollout. Raising the percentage keeps the users who already have the flag.
func (r Percent) Match(flag string, u User) bool {
	if u["id"] == "" {
		return r == 100
	}
	sum := sha256.Sum256([]byte(flag + "\x00" + u["id"]))
	return binary.BigEndian.Uint64(sum[:])%100 < uint64(r)
}

// checkRule refuses a rule that is incomplete or out of range, as one may be that
// an operator has written in JSON. A pointer to a case is a Rule too, and may be nil.
func checkRule(rule Rule) error {
	switch rule {
	case nil, (*Always)(nil), (*Percent)(nil), (*Is)(nil), (*Not)(nil), (*And)(nil), (*Or)(nil):
		return errors.New("a rule, or one of its operands, is missing")
	}
	return rule.check()
}

func (r Always) check() error { return nil }
func (r Not) check() error    { return checkRule(r.Rule) }
func (r And) check() error    { return cmp.Or(checkRule(r.Left), checkRule(r.Right)) }
func (r Or) check() error     { return cmp.Or(checkRule(r.Left), checkRule(r.Right)) }

func (r Percent) check() error {
	if r > 100 {
		return errors.New("a percentage is at most 100")
	}
	return nil
}

func (r Is) check() error {
	if r.Attribute == "" {
		return errors.New("a comparison needs an attribute")
	}
	return nil
}

func (r Always) String() string  { return strconv.FormatBool(bool(r)) }
func (r Percent) String() string { return fmt.Sprintf("percent(%d)", uint8(r)) }
func (r Is) String() string      { return fmt.Sprintf("%s == %q", r.Attribute, r.Value) }
func (r Not) String() string     { return fmt.Sprintf("!(%v)", r.Rule) }
func (r And) String() string     { return fmt.Sprintf("(%v && %v)", r.Left, r.Right) }
func (r Or) String() string      { return fmt.Sprintf("(%v || %v)", r.Left, r.Right) }
