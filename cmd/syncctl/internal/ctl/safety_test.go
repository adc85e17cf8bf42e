package ctl

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/runtime"
)

func TestImportNeverIssuesARevisionAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		sh, b := newShell(t, store), openBank(t, store)
		var issued uint64
		issue := func() {
			t.Helper()
			stamp, err := b.SetMemo(ctx, nil)
			if err != nil || stamp.Revision <= issued {
				t.Fatalf("got the token %d, %v, after %d", stamp.Revision, err, issued)
			}
			issued = stamp.Revision
		}
		keyed := runtime.WithIdempotencyKey(ctx, "once")
		check(t, discard(b.Deposit(keyed, 0, 1, 5)))
		savepoints := []string{sh.run(exitOK, "export", "b", "-")}

		// The same file twice, then twice one that has itself been imported, then the first again.
		for _, i := range []int{0, 0, 1, 1, 0} {
			issue()
			issue()
			check(t, b.Close())
			time.Sleep(time.Second)
			sh.run(exitOK, "rm", "-y", "b")
			sh.Stdin = strings.NewReader(savepoints[i])
			sh.run(exitOK, "import", "b", "-")
			b = openBank(t, store)
			for _, err := range b.Changes(ctx, issued) {
				if !errors.Is(err, runtime.ErrCompacted) {
					t.Fatalf("a feed that resumes got %v", err)
				}
				break
			}
			if balance, err := b.Deposit(keyed, 0, 1, 5); balance != 5 || err != nil || b.Balance(1) != 5 {
				t.Fatalf("a repeated call gave %d, %v", balance, err)
			}
			savepoints = append(savepoints, sh.run(exitOK, "export", "b", "-"))
		}
		issue()
		sh.prints("5\n", "get", "b", "Balances.1")
	})
}

func TestOnlyRetainShortensTheRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		sh := newShell(t, store)
		service := openCounter(t, store, "c", runtime.Retain(30*24*time.Hour), runtime.Follow())
		for range 4 {
			tool := openCounter(t, store, "c", runtime.Retain(time.Hour))
			add(t, tool, 1)
			check(t, tool.Compact(ctx))
			check(t, tool.Close())
			time.Sleep(time.Hour)
		}
		sh.prints("1\n", "get", "-at", "1", "c", "N")
		sh.prints("the snapshot at revision 4 is current\n", "compact", "c")

		for _, bad := range []string{"30", "-1h", "week"} {
			sh.run(exitFailure, "retain", "c", bad)
			contains(t, sh.stderr.String(), "is not a duration")
		}
		contains(t, sh.run(exitOK, "retain", "c", "90m"), "was 720h0m0s, and is now 1h30m0s")
		sh.run(exitOK, "compact", "c")
		synctest.Wait()
		sh.run(exitFailure, "get", "-at", "2", "c")
		contains(t, sh.stderr.String(), "the oldest revision kept is 3")
		contains(t, sh.run(exitOK, "blame", "c", "N"), "N: 3 -> 4")
		contains(t, sh.stderr.String(), "the log holds no calls up to revision 3")

		// The service is still open with its 30 days, and does not bring them back.
		add(t, service, 1)
		check(t, service.Compact(ctx))
		contains(t, sh.run(exitOK, "stat", "c"), "retention 1h30m0s\n")
		sh.run(exitOK, "retain", "c", "2d")
		contains(t, sh.run(exitOK, "stat", "c"), "retention 48h0m0s\n")
	})
}

// Each bubble's clock starts at the same time, so a sleep sets a process's clock.
func TestAWrongClockNeitherPinsNorDropsHistory(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, clock := range map[string]time.Duration{"fast": 2 * year, "slow": 0} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			process := func(clock time.Duration, writes int) (stats runtime.Stats) {
				synctest.Test(t, func(t *testing.T) {
					time.Sleep(clock)
					c := openCounter(t, openFolderAt(t, dir), "c", runtime.Retain(3*time.Hour))
					for range writes {
						add(t, c, 1)
						check(t, c.Compact(t.Context()))
						time.Sleep(time.Hour)
					}
					stats = c.Stats()
				})
				return stats
			}
			process(year, 1)
			process(clock, 1)
			if s := process(year+time.Hour, 1); name == "slow" && s.OldestRevision != 0 {
				t.Errorf("after an hour the log begins at revision %d", s.OldestRevision)
			}
			if s := process(year+2*time.Hour, 8); s.Revision-s.OldestRevision != 3 {
				t.Errorf("the log holds revisions %d to %d", s.OldestRevision, s.Revision)
			}
		})
	}
}

func TestAFeedThatHadCaughtUpGetsTheMigratedState(t *testing.T) {
	for _, retention := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			ctx, store := t.Context(), memory.New()
			old, err := bank.OpenBank(ctx, store, "b", bank.Bank{}, runtime.Retain(retention))
			check(t, err)
			check(t, errors.Join(discard(old.Deposit(ctx, 0, 1, 7)), old.Close()))
			b, err := bank.OpenBank2(ctx, store, "b", bank.Bank2{}, runtime.Migrate())
			check(t, err)
			defer b.Close()
			check(t, discard(b.Deposit(ctx, 0, 1, 50)))
			for c, err := range b.Changes(ctx, 1) {
				if err != nil || c.Revision != 2 || c.State == nil || c.State.Balances["1"] != 7 {
					t.Errorf("with a retention of %v, got %+v, %v", retention, c, err)
				}
				break
			}
		})
	}
}

func TestKeysKeepTheirActorAndLifeThroughASavepoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := memory.New(), memory.New()
		key := runtime.WithIdempotencyKey(t.Context(), "request-1")
		ann, bob := runtime.WithActor(key, "ann"), runtime.WithActor(key, "bob")
		c := openCounter(t, from, "c")
		check(t, errors.Join(discard(c.Add(ann, 1)), c.Compact(key)))
		newShell(t, to).importData(exitOK, "c", []byte(newShell(t, from).run(exitOK, "export", "c", "-")))

		c = openCounter(t, to, "c", runtime.WithKeyLimits(time.Hour, 1<<20))
		for _, other := range []error{discard(c.Add(bob, 1)), discard(c.Add(key, 1))} {
			if !errors.Is(other, runtime.ErrKeyReused) {
				t.Errorf("another actor got %v", other)
			}
		}
		if n, err := c.Add(ann, 1); n != 1 || err != nil {
			t.Errorf("the first actor got %d, %v", n, err)
		}
		time.Sleep(2 * time.Hour) // The key was made to last a day.
		if n, err := c.Add(bob, 1); n != 2 || err != nil {
			t.Errorf("after the shorter life, got %d, %v", n, err)
		}
	})
}

func TestFailLetsOtherCodeOpenTheState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		dead := openBank(t, store)
		check(t, errors.Join(discard(dead.Deposit(ctx, 0, 1, 9)), dead.Close()))
		appendCalls(t, store, "b", "Transfer", []int64{0, 1, 2, 3}, []int64{0, 1, 2, 4})
		if _, err := openNewerBank(t, store); !errors.Is(err, runtime.ErrDiverged) {
			t.Fatalf("got %v", err)
		}

		contains(t, newShell(t, store).run(exitOK, "fail", "-y", "b", "2", "3"), "Transfer(0, 1, 2, 4)", "revision 3 is marked")
		b, err := openNewerBank(t, store)
		check(t, err)
		check(t, discard(b.Deposit(ctx, 0, 1, 1)))
		for c, err := range b.Changes(ctx, 1) {
			if err != nil || c.Revision != 2 || c.Update.UpdateID() != "Deposit" || b.Balance(1) != 10 {
				t.Errorf("got %+v, %v, and a balance of %d", c, err, b.Balance(1))
			}
			break
		}
	})
}
