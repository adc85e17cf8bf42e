package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
)

// tenants is a registry whose handles take a second to open, and are all remembered.
type tenants struct {
	*runtime.Registry[*bank.SharedBank]
	t      *testing.T
	store  *memory.Store
	before func() error // runs in each opening

	mu     sync.Mutex
	names  []string
	opened []*bank.SharedBank
}

func withTenants(t *testing.T, maxOpen int, test func(*testing.T, *tenants)) {
	synctest.Test(t, func(t *testing.T) {
		r := &tenants{t: t, store: memory.New(), before: func() error { return nil }}
		r.Registry = runtime.NewRegistry(r.open, maxOpen)
		test(t, r)
		ok(t, r.Close())
		equal(t, r.stillOpen(), "[]")
	})
}

func (r *tenants) open(ctx context.Context, name string) (*bank.SharedBank, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := r.before(); err != nil {
		return nil, err
	}
	b, err := bank.OpenBank(ctx, r.store, name, bank.Bank{}, quiet)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.names, r.opened = append(r.names, name), append(r.opened, b)
	}
	return b, err
}

func (r *tenants) stillOpen() string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for i, b := range r.opened {
		if b.Err() == nil {
			names = append(names, r.names[i])
		}
	}
	return fmt.Sprint(names)
}

func (r *tenants) deposit(ctx context.Context, name string) (balance int, err error) {
	err = r.Do(ctx, name, func(b *bank.SharedBank) (err error) {
		balance, err = b.Deposit(ctx, 0, 0, 1)
		return err
	})
	return balance, err
}

func (r *tenants) visit(names ...string) {
	r.t.Helper()
	for _, name := range names {
		_, err := r.deposit(r.t.Context(), name)
		ok(r.t, err)
	}
}

func TestRegistryClosesTheLeastRecentlyUsed(t *testing.T) {
	withTenants(t, 2, func(t *testing.T, r *tenants) {
		r.visit("a", "b", "a", "c")
		equal(t, r.stillOpen(), "[a c]")
		balance, err := r.deposit(t.Context(), "b")
		ok(t, err)
		equal(t, balance, 2)
		equal(t, r.stillOpen(), "[c b]")
	})
}

func TestRegistryKeepsWhatIsInUse(t *testing.T) {
	withTenants(t, 1, func(t *testing.T, r *tenants) {
		ok(t, r.Do(t.Context(), "a", func(*bank.SharedBank) error {
			r.visit("b", "c", "a")
			equal(t, r.stillOpen(), "[a]")
			return nil
		}))
		equal(t, fmt.Sprint(r.names), "[a b c]")
	})
}

func TestRegistryOpensOnceForRacingCallers(t *testing.T) {
	withTenants(t, 1, func(t *testing.T, r *tenants) {
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		first := start(func() (int, error) { return r.deposit(hasty, "a") })
		var others []<-chan result
		for range 20 {
			others = append(others, start(func() (int, error) { return r.deposit(t.Context(), "a") }))
		}
		is(t, (<-first).err, context.DeadlineExceeded)
		for _, other := range others {
			ok(t, (<-other).err)
		}
		equal(t, fmt.Sprint(r.names), "[a]")
	})
}

func TestRegistrySharesAFailureAndForgetsIt(t *testing.T) {
	withTenants(t, 1, func(t *testing.T, r *tenants) {
		attempts, refused := 0, errors.New("refused")
		r.before = func() error { attempts++; return refused }
		a := start(func() (int, error) { return r.deposit(t.Context(), "a") })
		b := start(func() (int, error) { return r.deposit(t.Context(), "a") })
		is(t, (<-a).err, refused)
		is(t, (<-b).err, refused)
		equal(t, attempts, 1)

		r.before = func() error { panic("in open") }
		func() {
			defer func() { equal(t, recover(), any("in open")) }()
			r.visit("a")
		}()
		r.before = func() error { return nil }
		r.visit("a")
	})
}

func TestRegistryReplacesAStoppedHandle(t *testing.T) {
	withTenants(t, 2, func(t *testing.T, r *tenants) {
		r.visit("a")
		ok(t, r.store.Delete(t.Context(), "a"))
		_, err := r.deposit(t.Context(), "a")
		is(t, err, runtime.ErrNotFound)
		balance, err := r.deposit(t.Context(), "a")
		ok(t, err)
		equal(t, balance, 1)
	})
}

func TestRegistryCloseWaitsForItsUsers(t *testing.T) {
	withTenants(t, 2, func(t *testing.T, r *tenants) {
		user := start(func() (int, error) {
			return 0, r.Do(t.Context(), "a", func(b *bank.SharedBank) error {
				time.Sleep(time.Minute)
				return b.Refresh(t.Context())
			})
		})
		ok(t, r.Close())
		equal(t, r.stillOpen(), "[]")
		ok(t, (<-user).err)
		_, err := r.deposit(t.Context(), "a")
		is(t, err, runtime.ErrClosed)
	})
}

func TestRegistryUnderChurn(t *testing.T) {
	withTenants(t, 3, func(t *testing.T, r *tenants) {
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				for i := range 50 {
					if _, err := r.deposit(t.Context(), fmt.Sprint((caller+i)%10)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		callers.Wait()
		for name := range 10 {
			balance, err := r.deposit(t.Context(), fmt.Sprint(name))
			ok(t, err)
			equal(t, balance, 41)
		}
		equal(t, r.stillOpen(), "[7 8 9]")
	})
}

func TestRegistryNeedsRoom(t *testing.T) {
	withTenants(t, 0, func(t *testing.T, r *tenants) {
		_, err := r.deposit(t.Context(), "a")
		mentions(t, err, "maxOpen is 0")
	})
}

func TestRegistryReplacesAHandleThatAPanicStopped(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var once atomic.Bool
		monitor := runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor {
			return runtime.Monitor{Commit: func(int) {
				if !once.Swap(true) {
					panic("a bug")
				}
			}}
		})
		r := runtime.NewRegistry(func(ctx context.Context, _ string) (*shop.SharedShop, error) {
			return build{}.try(ctx, store, monitor)
		}, 4)
		defer r.Close()
		call := func() error {
			defer func() { _ = recover() }()
			return r.Do(t.Context(), name, func(s *shop.SharedShop) error {
				_, err := s.Put(context.Background(), 0, 1)
				return err
			})
		}
		_ = call()
		time.Sleep(time.Hour)
		ok(t, call())
	})
}
