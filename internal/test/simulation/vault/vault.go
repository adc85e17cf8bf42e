// Package vault holds the state that the simulation runs, and its next version.
package vault

import "github.com/syncgen/syncgen/runtime"

//go:generate go tool syncgen

// Vault is the original release.
//
//syncgen:state id=vault
type Vault struct {
	Books Books

	// Luck stands for whatever makes a mutator differ between runs or between processes.
	//
	//syncgen:local
	Luck func() int
}

// Deposit is [Books.Deposit].
//
//syncgen:update
func (v *Vault) Deposit(at runtime.Stamp, op, account, n int) Receipt {
	return v.Books.Deposit(at, op, account, n)
}

// Transfer is [Books.Transfer].
//
//syncgen:update
func (v *Vault) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	return v.Books.Transfer(at, op, from, to, n)
}

// Gamble is [Books.Gamble] with this process's luck.
//
//syncgen:update
//syncgen:allow the point is to diverge
func (v *Vault) Gamble(at runtime.Stamp, op int) (Receipt, error) {
	return v.Books.Gamble(at, op, v.Luck())
}

// Vault2 is a [Vault] that keeps its books under another name.
//
//syncgen:state id=vault version=2
type Vault2 struct{ Ledger Books }

//syncgen:migrate
func renameBooks(old Vault) (Vault2, error) { return Vault2{Ledger: old.Books}, nil }

// Deposit is [Books.Deposit].
//
//syncgen:update
func (v *Vault2) Deposit(at runtime.Stamp, op, account, n int) Receipt {
	return v.Ledger.Deposit(at, op, account, n)
}

// Transfer is [Books.Transfer].
//
//syncgen:update
func (v *Vault2) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	return v.Ledger.Transfer(at, op, from, to, n)
}
