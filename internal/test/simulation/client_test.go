package simulation

import (
	"context"

	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/bank/newer"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A client is a handle of any release.
type client interface {
	Deposit(ctx context.Context, op, account, n int) (int, error)
	Transfer(ctx context.Context, op, from, to, n int) (int, error)
	Balance(account int) int
	Revision() uint64
	Refresh(ctx context.Context) error
	Compact(ctx context.Context) error
	Err() error
	Close() error

	transact(ctx context.Context, fn func(steps) error) error
	// counts returns how often each operation was applied, and counted as a gift.
	counts() (applied, gifts map[int]int)
}

// steps are a transaction of any release.
type steps interface {
	Deposit(op, account, n int) int
	Transfer(op, from, to, n int) (int, error)
	Balance(account int) int
}

func openClient(ctx context.Context, store segment.Store, r release, memo []byte, opts ...runtime.Option) (client, error) {
	switch r {
	case compatible:
		b, err := newer.OpenBank(ctx, store, name, newer.Bank{Memo: memo}, opts...)
		return compatibleClient{b}, err
	case migrating:
		b, err := bank.OpenBank2(ctx, store, name, bank.Bank2{}, opts...)
		return migratingClient{b}, err
	default:
		b, err := bank.OpenBank(ctx, store, name, bank.Bank{Memo: memo}, opts...)
		return originalClient{b}, err
	}
}

type originalClient struct{ *bank.SharedBank }

func (c originalClient) transact(ctx context.Context, fn func(steps) error) error {
	return c.UpdateState(ctx, func(tx *bank.BankTx) error { return fn(tx) })
}

func (c originalClient) counts() (applied, gifts map[int]int) { return c.State().Applied, nil }

type compatibleClient struct{ *newer.SharedBank }

func (c compatibleClient) transact(ctx context.Context, fn func(steps) error) error {
	return c.UpdateState(ctx, func(tx *newer.BankTx) error { return fn(tx) })
}

func (c compatibleClient) counts() (applied, gifts map[int]int) {
	s := c.State()
	return s.Applied, s.Gifts
}

type migratingClient struct{ *bank.SharedBank2 }

func (c migratingClient) transact(ctx context.Context, fn func(steps) error) error {
	return c.UpdateState(ctx, func(tx *bank.Bank2Tx) error { return fn(tx) })
}

func (c migratingClient) counts() (applied, gifts map[int]int) { return c.State().Applied, nil }
