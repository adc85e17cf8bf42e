// Package vault holds the first release of the state that the simulation runs, and its
// next version. Packages second and third are later releases of the first version.
package vault

import "github.com/syncgen/syncgen/runtime"

//go:generate go tool syncgen

// Vault is the first release.
//
//syncgen:state id=vault
type Vault struct {
	Books Books
	// Boxes has one box, under the key Shelf.
	Boxes map[int]Box
	Shelf int
	// Ballast makes the state large, and leaves its footprints small.
	Ballast string

	// Luck stands for whatever makes a mutator differ between runs.
	//
	//syncgen:local
	Luck func() int
}

// A Box gets another field in the third release.
type Box struct{ Moves int }

// Deposit is [Books.Deposit] with no bonus.
//
//syncgen:update
func (v *Vault) Deposit(at runtime.Stamp, op, account, n int) Receipt {
	return v.Books.Deposit(at, op, account, n, 0)
}

// Transfer is [Books.Transfer].
//
//syncgen:update
func (v *Vault) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	return v.Books.Transfer(at, op, from, to, n)
}

// Print is [Books.Print].
//
//syncgen:update
func (v *Vault) Print(at runtime.Stamp, op, account, n, papers int) (Receipt, error) {
	return v.Books.Print(at, op, account, n, papers)
}

// Gamble is [Books.Gamble] with this run's luck, so it is not replayable.
//
//syncgen:update
func (v *Vault) Gamble(at runtime.Stamp, op int) (Receipt, error) {
	return v.Books.Gamble(at, op, v.Luck())
}

// Move puts the box on another shelf, which would lose a field that this release lacks.
//
//syncgen:update
func (v *Vault) Move(at runtime.Stamp, op int) Receipt {
	box := v.Boxes[v.Shelf]
	box.Moves++
	delete(v.Boxes, v.Shelf)
	v.Boxes[op], v.Shelf = box, op
	return v.Books.Deposit(at, op, 0, 0, 0)
}

// Vault2 keeps only the books, and under another name.
//
//syncgen:state id=vault version=2
type Vault2 struct{ Ledger Books }

// keepBooks enters the migration's revision in the history, as operation 0.
//
//syncgen:migrate
func keepBooks(old Vault) (Vault2, error) {
	old.Books.Deposit(runtime.Stamp{}, 0, 0, 0, 0)
	return Vault2{Ledger: old.Books}, nil
}

// Deposit is [Books.Deposit] with no bonus.
//
//syncgen:update
func (v *Vault2) Deposit(at runtime.Stamp, op, account, n int) Receipt {
	return v.Ledger.Deposit(at, op, account, n, 0)
}

// Transfer is [Books.Transfer].
//
//syncgen:update
func (v *Vault2) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	return v.Ledger.Transfer(at, op, from, to, n)
}
