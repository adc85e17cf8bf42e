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
	// Bonuses has what deposits got on top, by operation. That shows whose code ran them.
	Bonuses map[int]int
	// Papers are bulk, for large footprints and large patches.
	Papers []uint64

	// Ops has the operation of each revision, and Marks a hash of all up to that revision.
	Ops   []int
	Marks []uint32
	// Sum is a hash of the rest, as the last update left it.
	Sum uint32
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

// NewBooks returns books with no history, and so many papers.
func NewBooks(papers int) Books {
	b := Books{Balances: map[int]int{}, Bonuses: map[int]int{}}
	for i := range papers {
		b.Papers = append(b.Papers, mix(1, i))
	}
	b.Sum = b.sum()
	return b
}

// Intact reports whether the books are as an update left them.
func (b *Books) Intact() bool { return b.Sum == b.sum() && len(b.Ops) == len(b.Marks) }

// Deposit adds n and a bonus to a balance.
func (b *Books) Deposit(at runtime.Stamp, op, account, n, bonus int) Receipt {
	b.check()
	b.Balances[account] += n + bonus
	if bonus != 0 {
		b.Bonuses[op] = bonus
	}
	return b.note(at, op, account, n)
}

// Transfer moves money. It writes before it checks.
func (b *Books) Transfer(at runtime.Stamp, op, from, to, n int) (Receipt, error) {
	b.check()
	b.Balances[to] += n
	b.Balances[from] -= n
	r := b.note(at, op, from, n)
	if r.Balance < 0 {
		return Receipt{}, ErrFunds
	}
	return r, nil
}

// Print replaces the first papers, and then fails unless an account holds n.
func (b *Books) Print(at runtime.Stamp, op, account, n, papers int) (Receipt, error) {
	b.check()
	for i := range papers {
		if i == len(b.Papers) {
			b.Papers = append(b.Papers, 0)
		}
		b.Papers[i] = mix(b.Papers[i]+uint64(i), op)
	}
	r := b.note(at, op, account, n)
	if r.Balance < n {
		return Receipt{}, ErrFunds
	}
	return r, nil
}

// Gamble leaves luck in the history, and then fails if there is none.
func (b *Books) Gamble(at runtime.Stamp, op, luck int) (Receipt, error) {
	b.check()
	r := b.note(at, op, 0, luck)
	if luck == 0 {
		return Receipt{}, ErrUnlucky
	}
	return r, nil
}

func (b *Books) check() {
	if !b.Intact() {
		panic("a mutator has met a state that no order of calls gives")
	}
}

// note ends every update.
func (b *Books) note(at runtime.Stamp, op, account, n int) Receipt {
	r := Receipt{Balance: b.Balances[account], Length: uint64(len(b.Marks)) + 1, Revision: at.Revision, Time: at.Time.UnixNano()}
	var hash uint64
	if len(b.Marks) > 0 {
		hash = uint64(b.Marks[len(b.Marks)-1])
	}
	b.Sum = b.sum()
	for _, v := range [...]int{op, n, int(r.Revision), int(r.Time), int(b.Sum)} {
		hash = mix(hash, v)
	}
	r.Mark = uint32(hash >> 32)
	b.Ops, b.Marks = append(b.Ops, op), append(b.Marks, r.Mark)
	return r
}

func (b *Books) sum() uint32 {
	hash := mix(1, len(b.Bonuses))
	for account := range Accounts {
		hash = mix(hash, b.Balances[account])
	}
	for _, paper := range b.Papers {
		hash = mix(hash, int(paper))
	}
	return uint32(hash >> 32)
}

func mix(hash uint64, v int) uint64 { return (hash ^ hash>>29 ^ uint64(v)) * 0x9e3779b97f4a7c15 }
