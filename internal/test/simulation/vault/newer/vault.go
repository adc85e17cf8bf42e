// Package newer is package vault one compatible release later, with a field and a
// mutator more.
package newer

import (
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Vault is [vault.Vault] with a count of gifts.
//
//syncgen:state id=vault
type Vault struct {
	Books vault.Books
	Gifts map[int]int
}

// Deposit is [vault.Books.Deposit].
//
//syncgen:update
func (v *Vault) Deposit(at runtime.Stamp, op, account, n int) vault.Receipt {
	return v.Books.Deposit(at, op, account, n)
}

// Transfer is [vault.Books.Transfer].
//
//syncgen:update
func (v *Vault) Transfer(at runtime.Stamp, op, from, to, n int) (vault.Receipt, error) {
	return v.Books.Transfer(at, op, from, to, n)
}

// Gamble is never called. It keeps this release from lacking a mutator.
//
//syncgen:update
func (v *Vault) Gamble(at runtime.Stamp, op int) (vault.Receipt, error) {
	return v.Books.Gamble(at, op, 1)
}

// Gift is a deposit that older binaries do not know.
//
//syncgen:update
func (v *Vault) Gift(at runtime.Stamp, op, account, n int) vault.Receipt {
	v.Gifts[op]++
	return v.Books.Deposit(at, op, account, n)
}
