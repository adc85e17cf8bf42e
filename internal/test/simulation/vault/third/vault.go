// Package third is package vault two releases later. It has added a stored field, a
// derived one and a method, changed a body again, and dropped a parameter and methods.
package third

import (
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Bonus is what this release adds to a deposit.
const Bonus = 2

// Vault is [vault.Vault] with a count of gifts.
//
//syncgen:state id=vault
type Vault struct {
	Books   vault.Books
	Boxes   map[int]Box
	Shelf   int
	Ballast string

	// Updates is the length of the history.
	//
	//syncgen:derived
	Updates int
}

// A Box is a [vault.Box] with a field that the earlier releases must not lose.
type Box struct{ Moves, Gifts int }

//syncgen:rebuild
func (v *Vault) countUpdates() { v.Updates = len(v.Books.Ops) }

// count begins every update, which goes on to add to the history.
func (v *Vault) count() {
	if v.Updates != len(v.Books.Ops) {
		panic("a mutator has met a derived field that is stale")
	}
	v.Updates++
}

// Deposit is [vault.Books.Deposit].
//
//syncgen:update
func (v *Vault) Deposit(at runtime.Stamp, op, account, n int) vault.Receipt {
	v.count()
	return v.Books.Deposit(at, op, account, n, Bonus)
}

// Transfer is [vault.Books.Transfer].
//
//syncgen:update
func (v *Vault) Transfer(at runtime.Stamp, op, from, to, n int) (vault.Receipt, error) {
	v.count()
	return v.Books.Transfer(at, op, from, to, n)
}

// Gift is a deposit with no bonus, which is counted in the box.
//
//syncgen:update
func (v *Vault) Gift(at runtime.Stamp, op, account, n int) vault.Receipt {
	v.count()
	box := v.Boxes[v.Shelf]
	box.Gifts++
	v.Boxes[v.Shelf] = box
	return v.Books.Deposit(at, op, account, n, 0)
}
