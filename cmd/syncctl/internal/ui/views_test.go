package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/bank/newer"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func openBank(t *testing.T, store segment.Store, name string, options ...runtime.Option) *bank.SharedBank {
	h := must(bank.OpenBank(t.Context(), store, name, bank.Bank{}, options...))
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func TestStates(t *testing.T) {
	store := memory.New()
	in := start(t, store)
	in.want("./", 200, "This store holds no states")
	for i := range 60 {
		openBank(t, store, fmt.Sprintf("bank/%02d", i))
	}
	check(must(store.Open(t.Context(), "unborn")).Close())

	first := in.want("./", 200, "61 states", "bank/07 bank v1 0", "bank/49", "!bank/50")
	in.want(first.link("Next page"), 200, "!bank/49", "bank/50", "holds no state yet", "!Next page")
	must(openBank(t, store, "bank/07").Deposit(t.Context(), 1, 1, 1))
	in.want("./?q=K/0", 200, "10 matches among 61", "bank/07 bank v1 1", "!bank/10")
	in.want("./?q=x", 200, "No name matches")
}

func TestValueAndHistory(t *testing.T) {
	store := memory.New()
	h, in := openBank(t, store, "b", runtime.Retain(time.Hour)), start(t, store)
	deposit := func(from, through int) {
		for i := from; i <= through; i++ {
			must(h.Deposit(runtime.WithActor(t.Context(), fmt.Sprint("teller", i)), 0, i%60, i))
		}
	}
	deposit(1, 70)
	check(h.Compact(t.Context()))
	deposit(71, 80)

	root := in.want("value?name=b", 200, "revision 80", "Balances 60 entries", "19 98 blame 40 more…", "Deposit (0, 20, 80) 80 · teller80")
	in.want(root.link("more…"), 200, "60 entries 20 100 blame", "59 59 blame", "!more…")
	in.want("value?name=b&shut=Balances", 200, "Balances 60 entries {0: 60, 1: 62", "!more…")
	in.want("value?name=b&path=balances&q=7", 200, "7 74 blame 17 94 blame 27 27 blame")
	in.want("value?name=b&path=Balances[7]&at=66", 200, "at revision 66", "Balances 7 7 ")
	in.want("diff?name=b&from=66&to=67", 200, "2 differences", "Applied[0] 66 → 67 Balances[7] 7 → 74")

	// The pages cover each call once, across a snapshot and while more calls come.
	in.want("history?name=b", 200, "80 Deposit", "31 Deposit", "!30 Deposit")
	in.want("history?name=b&path=Balances[21]", 200, "Balances[21] added 21 teller21", "!teller20")
	deposit(81, 120)
	var calls string
	for url := "history?name=b"; url != ""; {
		r := in.want(url, 200)
		calls, url = calls+r.text(), r.link("Older")
	}
	for i := 1; i <= 120; i++ {
		if n := strings.Count(calls, fmt.Sprintf(" teller%d ", i)); n != 1 {
			t.Errorf("revision %d is listed %d times", i, n)
		}
	}
	in.want("history?name=b&path=Balances[21]", 200, "Balances[21] 21 → 102 teller81", "teller21")
}

func TestEvolution(t *testing.T) {
	ctx, store := t.Context(), memory.New()
	in := start(t, store)
	must(openBank(t, store, "b", runtime.Retain(time.Hour)).Deposit(ctx, 1, 1, 5))
	in.want("value?name=b", 200, "!Gifts")
	gifts := must(newer.OpenBank(ctx, store, "b", newer.Bank{}))
	defer gifts.Close()
	must(gifts.Gift(ctx, 2, 1, 5))
	in.want("value?name=b", 200, "Gifts 1 entry")
	in.want("schemas?name=b", 200, "field Gifts is new", "update Gift is new")

	must(openBank(t, store, "m", runtime.Retain(time.Hour)).Deposit(ctx, 1, 1, 5))
	in.want("value?name=m", 200, "version 1")
	check(must(bank.OpenBank2(ctx, store, "m", bank.Bank2{}, runtime.Migrate())).Close())
	in.want("value?name=m", 200, "version 2", `"1" 5`)
	in.want("history?name=m", 200, "Migrated to version 2", "Deposit (1, 1, 5)")
}

func TestLogOfAnEarlierRelease(t *testing.T) {
	folder := t.TempDir()
	check(os.CopyFS(folder, os.DirFS("../../../../internal/test/release/testdata/2/folder")))
	store := must(file.Open(folder))
	t.Cleanup(func() { check(store.Close()) })
	in := start(t, store)
	in.want("./", 200, "warning")
	for _, name := range must(store.List(t.Context())) {
		in.want(link("value", "name", name), 200)
		in.want(link("history", "name", name), 200)
		in.want(link("health", "name", name, "verify", ""), 200, "format 1 or 2")
	}
}

func TestUnreportedCalls(t *testing.T) {
	ctx, store := t.Context(), memory.New()
	savepoint := must(journal.ParseSavepoint(must(os.ReadFile("../../../../testdata/format/3/unreported.savepoint"))))
	check(journal.Import(ctx, must(store.Open(ctx, "s")), savepoint, func(int, int) {}))
	in := start(t, store)
	in.want("./", 200, "1 warning")
	in.want("health?name=s", 200, "syncctl fail")
	in.want("value?name=s", 200, "the outcome of the later calls is not yet recorded")
	const note = "The outcome is not yet recorded"
	first, again := in.want("history?name=s", 200, note), in.want("history?name=s", 200)
	if strings.Count(first.text(), note) != strings.Count(again.text(), note) {
		t.Errorf("a refresh has changed\n%s\ninto\n%s", first.text(), again.text())
	}
}

func TestFailures(t *testing.T) {
	ctx, store := t.Context(), memory.New()
	var down atomic.Bool
	in := start(t, &faulty.Store{Store: store, OnTail: func(ctx context.Context, seg segment.Segment) (segment.Position, error) {
		if down.Load() {
			return 0, errors.New("connection refused")
		}
		return seg.Tail(ctx)
	}})
	in.want("value", 404, "There is no such state")
	in.want("value?name=b", 404, "There is no such state")
	h := openBank(t, store, "b")
	must(h.Deposit(ctx, 1, 1, 5))
	check(h.Compact(ctx))
	check(h.UpdateState(ctx, func(tx *bank.BankTx) error {
		tx.Deposit(2, 1, 5)
		tx.Deposit(3, 1, 5)
		return nil
	}))

	in.want("value?name=b&path=Balances[9]", 404, "Nothing is at this path", "Start over Blame")
	in.want("value?name=b&path=Balance", 400, "it has: Applied, Balances, Memo")
	in.want("history?name=b&path=Balance", 400, "it has: Applied, Balances, Memo")
	in.want("value?name=b&path=Balances&after=.x", 400)
	in.want("value?name=b&at=noon", 400, "noon is not a moment")
	in.want("value?name=b&at=9", 400, "the latest is 3")
	in.want("value?name=b&at=2", 404, "the nearest are 1 and 3")
	in.want("diff?name=b&from=0", 410, "runtime.Retain")
	in.want("history?name=b&path=Memo", 200, "No call in the log has changed this", "goes back to revision 1")

	down.Store(true)
	in.want("value?name=b", 502, "connection refused", "keeps trying")
	in.want("./", 200, "b connection refused")
	down.Store(false)
	in.want("value?name=b", 200, "1 15")

	// Another state takes the name, and is then damaged.
	check(store.Delete(ctx, "b"))
	must(openBank(t, store, "b").Deposit(ctx, 1, 2, 7))
	in.want("value?name=b", 200, "2 7", "!1 15")
	in.want("health?name=b&verify=1", 200, "The log is sound")
	must(must(store.Open(ctx, "b")).Append(ctx, segment.Any, []byte("not a record")))
	in.want("health?name=b", 500, "This state is damaged", "syncctl import")
}
