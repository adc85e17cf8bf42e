// Package second is package vault one release later. It stores the same fields, but has
// changed a body, added a parameter and dropped a method.
package second

import (
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Bonus is what this release adds to a deposit.
const Bonus = 1

// Vault is [vault.Vault].
//
//syncgen:state id=vault
type Vault struct {
	Books   vault.Books
	Boxes   map[int]vault.Box
	Shelf   int
	Ballast string

	//syncgen:local
	Luck func() int
}

// Deposit is [vault.Books.Deposit].
//
//syncgen:update
func (v *Vault) Deposit(at runtime.Stamp, op, account, n int) vault.Receipt {
	return v.Books.Deposit(at, op, account, n, Bonus)
}

// Transfer is [vault.Books.Transfer], with the amount in two parts.
//
//syncgen:update
func (v *Vault) Transfer(at runtime.Stamp, op, from, to, n, fee int) (vault.Receipt, error) {
	return v.Books.Transfer(at, op, from, to, n+fee)
}

// Print is [vault.Books.Print].
//
//syncgen:update
func (v *Vault) Print(at runtime.Stamp, op, account, n, papers int) (vault.Receipt, error) {
	return v.Books.Print(at, op, account, n, papers)
}

// Gamble is [vault.Vault.Gamble].
//
//syncgen:update
func (v *Vault) Gamble(at runtime.Stamp, op int) (vault.Receipt, error) {
	return v.Books.Gamble(at, op, v.Luck())
}
