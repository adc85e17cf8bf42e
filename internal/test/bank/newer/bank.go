// Package newer is package bank one compatible release later, with a field and
// a mutator more.
package newer

import "github.com/syncgen/syncgen/internal/test/bank"

//go:generate go tool syncgen

// Bank is [bank.Bank] with a count of gifts.
//
//syncgen:state id=bank
type Bank struct {
	Balances map[int]int
	Applied  map[int]int
	Memo     []byte
	Gifts    map[int]int
}

// Deposit is [bank.Bank.Deposit].
//
//syncgen:update
func (b *Bank) Deposit(op, account, n int) int {
	b.Applied[op]++
	b.Balances[account] += n
	return b.Balances[account]
}

// Gift is a deposit that older binaries do not know.
//
//syncgen:update
func (b *Bank) Gift(op, account, n int) int {
	b.Gifts[op]++
	return b.Deposit(op, account, n)
}

// Transfer is [bank.Bank.Transfer], with another body.
//
//syncgen:update
func (b *Bank) Transfer(op, from, to, n int) (int, error) {
	if b.Balances[from] < n {
		return 0, bank.ErrFunds
	}
	b.Balances[to] += n
	return b.Deposit(op, from, -n), nil
}

// Balance returns a balance.
//
//syncgen:read
func (b *Bank) Balance(account int) int { return b.Balances[account] }
