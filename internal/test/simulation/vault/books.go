package vault

import (
	"errors"

	"github.com/syncgen/syncgen/runtime"
)

// Accounts is how many there are.
const Accounts = 3

var (
	// ErrFunds refuses an overdraft.
	ErrFunds = errors.New("insufficient funds")
	// ErrUnlucky refuses a gamble.
	ErrUnlucky = errors.New("no luck")
)

// Books are what all releases of the state have in common. They remember their whole
// history, so that any copy shows which updates have led to it.
type Books struct {
	Balances map[int]int
	// Ops has the operation of each revision, and Marks a hash of all up to that revision.
	Ops   []int
	Marks []uint32
}

// A Receipt is what an update has seen.
type Receipt struct {
	Balance int
	// Length is that of the history, and Mark its last one.
	Length uint64
	Mark   uint32
	// Revision and Time are from the update's stamp.
	Revision uint64
	Time     int64
}

// Deposit adds to a balance.
func (b *Books) Deposit(at runtime.Stamp, op, account, n int) Receipt {
	b.Balances[account] += n
	return b.note(at, op, account, n)
}

// Transfer moves money. It writes before it checks.
func (b *Books) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	b.Balances[to] += n
	b.Balances[from] -= n
	r := b.note(at, op, from, n)
	if r.Balance < 0 {
		return Receipt{}, ErrFunds
	}
	return r, nil
}

// Gamble leaves luck in the history, and then fails if there is none.
func (b *Books) Gamble(at runtime.Stamp, op, luck int) (Receipt, error) {
	r := b.note(at, op, 0, luck)
	if luck == 0 {
		return Receipt{}, ErrUnlucky
	}
	return r, nil
}

func (b *Books) note(at runtime.Stamp, op, account, n int) Receipt {
	r := Receipt{Balance: b.Balances[account], Length: uint64(len(b.Marks)) + 1, Revision: at.Revision, Time: at.Time.UnixNano()}
	var hash uint64
	if len(b.Marks) > 0 {
		hash = uint64(b.Marks[len(b.Marks)-1])
	}
	for _, v := range [...]int64{int64(op), int64(n), int64(r.Revision), r.Time, int64(b.Balances[0]), int64(b.Balances[1]), int64(b.Balances[2])} {
		hash = (hash ^ hash>>29 ^ uint64(v)) * 0x9e3779b97f4a7c15
	}
	r.Mark = uint32(hash >> 32)
	b.Ops, b.Marks = append(b.Ops, op), append(b.Marks, r.Mark)
	return r
}
