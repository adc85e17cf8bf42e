package simulation

import (
	"context"
	"iter"
	"reflect"
	"regexp"
	"time"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/newer"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A client is a handle of any release.
type client interface {
	Deposit(ctx context.Context, op, account, n int) (vault.Receipt, error)
	Transfer(ctx context.Context, op, from, to, n int) (vault.Receipt, error)
	Revision() uint64
	Refresh(ctx context.Context) error
	Compact(ctx context.Context) error
	Err() error
	Close() error

	transact(ctx context.Context, fn func(steps, viewer) error) error
	view(fn func(*vault.Books))
	rewrite(ctx context.Context, fn func(*vault.Books)) error
	booksAt(ctx context.Context, revision uint64) (*vault.Books, error)
	changes(ctx context.Context, after uint64) iter.Seq2[change, error]
}

// steps are a transaction of any release, and a viewer looks at its state.
type (
	steps interface {
		Deposit(op, account, n int) vault.Receipt
		Transfer(op, from, to, n int) (vault.Receipt, error)
	}
	viewer func(fn func(*vault.Books))
)

// A change is a [runtime.Change] of any release.
type change struct {
	revision uint64
	op       int
	time     time.Time
	actor    string
}

const stateName = "vault"

// A binary says how a process was built.
type binary struct {
	release release
	// format is that of the logs that it creates, and that it brings others to.
	format int
	flaw   flaw
	luck   func() int
}

func (b binary) open(ctx context.Context, store segment.Store, opts ...runtime.Option) (client, error) {
	books := vault.Books{Balances: map[int]int{}}
	switch b.release {
	case compatible:
		s, err := runtime.Open(ctx, store, stateName, alter(b, newer.Schema()), newer.Vault{Books: books}, opts...)
		return compatibleClient{&newer.SharedVault{Synchronizer: s}, generic[newer.Vault]{s, func(v *newer.Vault) *vault.Books { return &v.Books }}}, err
	case migrating:
		s, err := runtime.Open(ctx, store, stateName, alter(b, vault.Schema2()), vault.Vault2{Ledger: books}, opts...)
		return migratingClient{&vault.SharedVault2{Synchronizer: s}, generic[vault.Vault2]{s, func(v *vault.Vault2) *vault.Books { return &v.Ledger }}}, err
	default:
		s, err := runtime.Open(ctx, store, stateName, alter(b, vault.Schema()), vault.Vault{Books: books, Luck: b.luck}, opts...)
		return originalClient{&vault.SharedVault{Synchronizer: s}, generic[vault.Vault]{s, func(v *vault.Vault) *vault.Books { return &v.Books }}}, err
	}
}

var gambleBody = regexp.MustCompile(`(update Gamble\(.*body=)\w+`)

// alter makes generated code into that of the binary.
func alter[S any](b binary, s *runtime.Schema[S]) *runtime.Schema[S] {
	s.Format, s.Upgrade = b.format, true
	if b.release == changed {
		s.Description = gambleBody.ReplaceAllString(s.Description, "${1}0123456789abcdef")
	}
	for i := range s.Mutators {
		switch m := &s.Mutators[i]; b.flaw {
		case wrongFootprints:
			m.Restore, m.Capture = func(*wire.Cloner, runtime.Update[S], *S, *S) {}, nil
		case wrongFailsClean:
			m.FailsClean = true
		default:
		}
	}
	return s
}

// generic is the part of a client that is alike in all releases.
type generic[S any] struct {
	handle *runtime.Synchronizer[S]
	books  func(*S) *vault.Books
}

func (g generic[S]) view(fn func(*vault.Books)) { g.handle.View(func(s *S) { fn(g.books(s)) }) }

func (g generic[S]) viewer(tx *runtime.Tx[S]) viewer {
	return func(fn func(*vault.Books)) { tx.View(func(s *S) { fn(g.books(s)) }) }
}

func (g generic[S]) rewrite(ctx context.Context, fn func(*vault.Books)) error {
	return g.handle.Rewrite(ctx, func(s *S) error {
		fn(g.books(s))
		return nil
	})
}

func (g generic[S]) booksAt(ctx context.Context, revision uint64) (*vault.Books, error) {
	s, err := g.handle.StateAt(ctx, revision)
	return g.books(&s), err
}

func (g generic[S]) changes(ctx context.Context, after uint64) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		for c, err := range g.handle.Changes(ctx, after) {
			plain := change{revision: c.Revision, time: c.Time, actor: c.Actor}
			if c.State != nil {
				ops := g.books(c.State).Ops
				plain.op = ops[len(ops)-1]
			} else if err == nil {
				plain.op = int(reflect.ValueOf(c.Update).FieldByName("Op").Int())
			}
			if !yield(plain, err) {
				return
			}
		}
	}
}

type originalClient struct {
	*vault.SharedVault
	generic[vault.Vault]
}

func (c originalClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *vault.VaultTx) error { return fn(tx, c.viewer(tx.Tx)) })
}

type compatibleClient struct {
	*newer.SharedVault
	generic[newer.Vault]
}

func (c compatibleClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *newer.VaultTx) error { return fn(tx, c.viewer(tx.Tx)) })
}

type migratingClient struct {
	*vault.SharedVault2
	generic[vault.Vault2]
}

func (c migratingClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *vault.Vault2Tx) error { return fn(tx, c.viewer(tx.Tx)) })
}
