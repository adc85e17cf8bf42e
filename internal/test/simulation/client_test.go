package simulation

import (
	"context"
	"iter"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/second"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/third"
	"github.com/syncgen/syncgen/runtime"
)

// A client is a handle of any release.
type client interface {
	Deposit(ctx context.Context, op, account, n int) (vault.Receipt, error)
	Transfer(ctx context.Context, op, from, to, n int) (vault.Receipt, error)
	Revision() uint64
	Refresh(ctx context.Context) error
	Compact(ctx context.Context) error
	Stats() runtime.Stats
	Err() error
	Close() error

	transact(ctx context.Context, fn func(steps, viewer) error) error
	view(fn func(look))
	rewrite(ctx context.Context, fn func(*vault.Books)) error
	lookAt(ctx context.Context, revision uint64) (look, error)
	watch(ctx context.Context) iter.Seq2[change, error]
	changes(ctx context.Context, after uint64) iter.Seq2[change, error]
}

// A gambler is a client of the first two releases.
type gambler interface {
	Gamble(ctx context.Context, op int) (vault.Receipt, error)
	Print(ctx context.Context, op, account, n, papers int) (vault.Receipt, error)
}

// steps are a transaction of any release, and a viewer looks at its state.
type (
	steps interface {
		Deposit(op, account, n int) vault.Receipt
		Transfer(op, from, to, n int) (vault.Receipt, error)
	}
	viewer func(fn func(look))
)

// A look is a state of any release.
type look struct {
	*vault.Books
	// moves and gifts are the counts in its box.
	moves, gifts int
	// damaged says that something outside the books is wrong.
	damaged bool
}

// unknown stands for a count that a release lacks.
const unknown = -1

func lookAtFirst(v *vault.Vault) look {
	box, shelved := v.Boxes[v.Shelf]
	return look{&v.Books, box.Moves, unknown, !shelved || len(v.Boxes) != 1}
}

func lookAtSecond(v *second.Vault) look { return lookAtFirst((*vault.Vault)(v)) }

func lookAtThird(v *third.Vault) look {
	box, shelved := v.Boxes[v.Shelf]
	return look{&v.Books, box.Moves, box.Gifts, !shelved || len(v.Boxes) != 1 || v.Updates != len(v.Books.Ops)}
}

func lookAtVersion2(v *vault.Vault2) look { return look{&v.Ledger, unknown, unknown, false} }

// A change is a [runtime.Change] of any release.
type change struct {
	revision uint64
	op       int
	time     time.Time
	actor    string
	// whole says that it came as a state.
	whole bool
	// copy, if it has books, is the consumer's own after the change.
	copy look
}

// generic is the part of a client that is alike in all releases.
type generic[S any] struct {
	handle *runtime.Synchronizer[S]
	look   func(*S) look
}

func (g generic[S]) view(fn func(look)) { g.handle.View(func(s *S) { fn(g.look(s)) }) }

func (g generic[S]) viewer(tx *runtime.Tx[S]) viewer {
	return func(fn func(look)) { tx.View(func(s *S) { fn(g.look(s)) }) }
}

func (g generic[S]) rewrite(ctx context.Context, fn func(*vault.Books)) error {
	return g.handle.Rewrite(ctx, func(s *S) error {
		fn(g.look(s).Books)
		return nil
	})
}

func (g generic[S]) lookAt(ctx context.Context, revision uint64) (look, error) {
	s, err := g.handle.StateAt(ctx, revision)
	return g.look(&s), err
}

func (g generic[S]) watch(ctx context.Context) iter.Seq2[change, error] {
	return g.consume(g.handle.Watch(ctx), new(S), false)
}

func (g generic[S]) changes(ctx context.Context, after uint64) iter.Seq2[change, error] {
	start, err := g.handle.StateAt(ctx, after) // Without that, the consumer has no copy to begin with.
	return g.consume(g.handle.Changes(ctx, after), &start, err == nil)
}

// consume applies a feed to a copy, as soon as that is valid.
func (g generic[S]) consume(feed iter.Seq2[runtime.Change[S], error], state *S, valid bool) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		for c, err := range feed {
			plain := change{revision: c.Revision, time: c.Time, actor: c.Actor, whole: c.State != nil}
			if c.Update != nil {
				plain.op = int(reflect.ValueOf(c.Update).FieldByName("Op").Int())
			} else if plain.whole && c.Revision-1 < uint64(len(g.look(c.State).Ops)) {
				plain.op = g.look(c.State).Ops[c.Revision-1]
			}
			valid = valid || plain.whole
			if valid && err == nil {
				err = c.ApplyTo(state)
			}
			if valid && c.EndsTransaction {
				plain.copy = g.look(state)
			}
			if !yield(plain, err) {
				return
			}
		}
	}
}

type firstClient struct {
	*vault.SharedVault
	generic[vault.Vault]
}

func (c firstClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *vault.VaultTx) error { return fn(tx, c.viewer(tx.Tx)) })
}

type secondClient struct {
	*second.SharedVault
	generic[second.Vault]
}

func (c secondClient) Transfer(ctx context.Context, op, from, to, n int) (vault.Receipt, error) {
	return c.SharedVault.Transfer(ctx, op, from, to, n-1, 1)
}

func (c secondClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *second.VaultTx) error { return fn(secondSteps{tx}, c.viewer(tx.Tx)) })
}

type secondSteps struct{ *second.VaultTx }

func (s secondSteps) Transfer(op, from, to, n int) (vault.Receipt, error) {
	return s.VaultTx.Transfer(op, from, to, n-1, 1)
}

type thirdClient struct {
	*third.SharedVault
	generic[third.Vault]
}

func (c thirdClient) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *third.VaultTx) error { return fn(tx, c.viewer(tx.Tx)) })
}

type version2Client struct {
	*vault.SharedVault2
	generic[vault.Vault2]
}

func (c version2Client) transact(ctx context.Context, fn func(steps, viewer) error) error {
	return c.UpdateState(ctx, func(tx *vault.Vault2Tx) error { return fn(tx, c.viewer(tx.Tx)) })
}
