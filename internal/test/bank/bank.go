// Package bank holds the states that the runtime's tests share.
package bank

import (
	"errors"
	"strconv"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// ErrFunds refuses an overdraft.
var ErrFunds = errors.New("insufficient funds")

// Bank has balances, and counts how often each operation has been applied.
//
//syncgen:state id=bank
type Bank struct {
	Balances map[int]int
	Applied  map[int]int
	Memo     []byte
}

// Deposit adds to a balance and returns it.
//
//syncgen:update
func (b *Bank) Deposit(op, account, n int) int {
	b.Applied[op]++
	b.Balances[account] += n
	return b.Balances[account]
}

// Transfer returns what is left. It writes before it checks.
//
//syncgen:update
func (b *Bank) Transfer(op, from, to, n int) (int, error) {
	b.Applied[op]++
	b.Balances[to] += n
	b.Balances[from] -= n
	if b.Balances[from] < 0 {
		return 0, ErrFunds
	}
	return b.Balances[from], nil
}

// Divide writes, then panics if ways is 0.
//
//syncgen:update
func (b *Bank) Divide(account, ways int) {
	old := b.Balances[account]
	b.Balances[account] = -1
	b.Balances[account] = old / ways
}

// SetMemo keeps the slice it is given.
//
//syncgen:update
func (b *Bank) SetMemo(at runtime.Stamp, memo []byte) runtime.Stamp {
	b.Memo = memo
	return at
}

// Balance returns a balance.
//
//syncgen:read
func (b *Bank) Balance(account int) int { return b.Balances[account] }

// Bank2 is a [Bank] with its accounts named by text.
//
//syncgen:state id=bank version=2
type Bank2 struct {
	Balances map[string]int
	Applied  map[int]int
}

// BeforeMigration is called, if set, by each run of the migration.
var BeforeMigration func() error

//syncgen:migrate
//syncgen:allow tests make it fail
func nameAccounts(old Bank) (Bank2, error) {
	if BeforeMigration != nil {
		if err := BeforeMigration(); err != nil {
			return Bank2{}, err
		}
	}
	b := Bank2{Balances: map[string]int{}, Applied: old.Applied}
	for account, n := range old.Balances {
		b.Balances[strconv.Itoa(account)] = n
	}
	return b, nil
}

// Deposit is [Bank.Deposit].
//
//syncgen:update
func (b *Bank2) Deposit(op, account, n int) int {
	b.Applied[op]++
	b.Balances[strconv.Itoa(account)] += n
	return b.Balances[strconv.Itoa(account)]
}

// Transfer is [Bank.Transfer], but checks first.
//
//syncgen:update
func (b *Bank2) Transfer(op, from, to, n int) (int, error) {
	if b.Balances[strconv.Itoa(from)] < n {
		return 0, ErrFunds
	}
	b.Balances[strconv.Itoa(to)] += n
	return b.Deposit(op, from, -n), nil
}

// Balance returns a balance.
//
//syncgen:read
func (b *Bank2) Balance(account int) int { return b.Balances[strconv.Itoa(account)] }
