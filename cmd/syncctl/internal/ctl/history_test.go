package ctl

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// wantCopy imports what an export command prints, and opens that.
func (sh *shell) wantCopy(value int64, revision uint64, export ...string) {
	sh.t.Helper()
	store := memory.New()
	newShell(sh.t, store).importData(exitOK, "c", []byte(sh.run(exitOK, append(export, "c", "-")...)))
	if c := openCounter(sh.t, store, "c"); c.Value() != value || c.Revision() != revision {
		sh.t.Errorf("%q gave %d at revision %d, want %d at %d", export, c.Value(), c.Revision(), value, revision)
	}
}

func TestRetainedHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		c := openCounter(t, store, "c", runtime.Retain(time.Hour))
		ann := runtime.WithActor(t.Context(), "ann")
		for _, write := range []func() error{
			func() error { return c.Apply(ann, counter.CounterAddUpdate{N: 1}) },
			func() error { return c.Apply(t.Context(), counter.CounterAddUpdate{N: 2}) },
			func() error { return c.Rewrite(ann, func(c *counter.Counter) error { c.N = 50; return nil }) },
			func() error { return c.Apply(t.Context(), counter.CounterAddUpdate{N: 4}) },
		} {
			check(t, write())
			check(t, c.Compact(t.Context()))
			time.Sleep(10 * time.Minute)
		}

		sh := newShell(t, store)
		const late = "3  2000-01-01T00:20:00.000Z  (rewrite)  by ann\n4  2000-01-01T00:30:00.000Z  Add(4)\n"
		sh.prints("1  2000-01-01T00:00:00.000Z  Add(1)  by ann\n2  2000-01-01T00:10:00.000Z  Add(2)\n"+late, "log", "c")
		sh.prints(late, "log", "-since", "2", "c")
		sh.prints(late, "log", "-since", "-25m", "c")
		sh.prints("", "log", "-since", "now", "c")
		contains(t, sh.run(exitOK, "log", "-json", "c"), `"actor":"ann","update":"Add"`, `"actor":"ann","rewrite":true}`)
		contains(t, sh.run(exitOK, "stat", "c"), "format    3\n", "retention 1h0m0s\n", "oldest    revision 0\n")
		contains(t, sh.run(exitOK, "verify"), "with history from revision 0")

		for revision, value := range []int64{0, 1, 3, 50, 54} {
			sh.wantCopy(value, uint64(revision), "export", "-at", string(rune('0'+revision)))
		}
		sh.wantCopy(3, 2, "export", "-at", "2000-01-01T00:15:00Z")
		sh.run(exitFailure, "export", "-at", "5", "c", "-")
		sh.run(exitUsage, "export", "-at", "noon", "c", "-")

		time.Sleep(2 * time.Hour)
		add(t, c, 5)
		check(t, c.Compact(t.Context()))
		sh.run(exitFailure, "export", "-at", "1", "c", "-")
		contains(t, sh.stderr.String(), "the oldest revision kept is 4")
		contains(t, sh.run(exitOK, "log", "-since", "1", "c"), "# Revisions 2 to 4 were compacted", "Add(5)")
		contains(t, sh.run(exitOK, "stat", "-json", "c"), `"retention":"1h0m0s","oldest_revision":4,`)
	})
}

// appendCalls logs ordered calls as a writer does that dies before it reports on them.
func appendCalls(t *testing.T, store segment.Store, name, method string, calls ...[]int64) {
	seg, err := store.Open(t.Context(), name)
	check(t, err)
	img, err := journal.Load(t.Context(), seg)
	check(t, err)
	c := &img.Cursor
	r := &journal.Record{Kind: journal.KindOrdered, Writer: journal.NewID(), Seq: 1, Basis: c.Basis()}
	r.Batch = journal.Batch{Schema: c.Catalog[0].ID, Time: time.Now().UnixNano()}
	for _, numbers := range calls {
		args := cbor.AppendArray(nil, len(numbers))
		for _, n := range numbers {
			args = cbor.AppendInt(args, n)
		}
		r.Batch.Calls = append(r.Batch.Calls, journal.Call{ID: []byte(method), Args: args, End: journal.EndsTransaction})
	}
	c.Address(r)
	check(t, journal.AppendAny(t.Context(), seg, r))
}

func TestUnreportedCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		dead := openCounter(t, store, "c")
		add(t, dead, 1)
		check(t, dead.Close())
		appendCalls(t, store, "c", "Add", []int64{20}, []int64{300})

		const mark = "  (outcome not yet recorded)\n"
		sh := newShell(t, store)
		contains(t, sh.run(exitOK, "log", "c"), "Add(1)\n2  ", "Add(20)"+mark+"3  ", "Add(300)"+mark)
		contains(t, sh.run(exitOK, "log", "-json", "c"), `"unreported":true,"update":"Add","args":[20]`)
		contains(t, sh.run(exitOK, "stat", "c"), "revision  3 (the outcome of the last 2 calls is not yet recorded)")
		if sh.stderr.Len() > 0 {
			t.Errorf("calls that have just been made drew %q", &sh.stderr)
		}
		if out := sh.run(exitFailure, "get", "c", "N"); out != "1\n" {
			t.Errorf("got %q", out)
		}
		contains(t, sh.stderr.String(), "as of revision 1, not now", "not yet recorded")
		contains(t, sh.run(exitOK, "show", "-json", "c"), `{"revision":1,`, `"updates":2,"state":{"N":1}}`)
		contains(t, sh.run(exitOK, "blame", "c", "N"), "Add(1)  N: 0 -> 1\n", "Add(20)"+mark)
		sh.run(exitOK, "stat", "c")
		contains(t, sh.stderr.String(), "still not recorded", "syncctl fail")
		sh.wantCopy(321, 3, "export")
		sh.wantCopy(21, 2, "export", "-at", "2")
		sh.wantCopy(1, 1, "export", "-at", "1")

		for revision, want := range map[string]string{"1": "has been recorded", "4": "the latest is 3", "x": "not a revision", "2": "answer y"} {
			sh.run(exitFailure, "fail", "c", revision)
			contains(t, sh.stderr.String(), want)
		}
		follower := newShell(t, store)
		go Run(t.Context(), follower.Env, []string{"log", "-f", "-since", "1", "c"})
		time.Sleep(time.Minute)

		contains(t, sh.run(exitOK, "fail", "-y", "c", "2"), "Add(20)", "marked as failed")
		c := openCounter(t, store, "c")
		if add(t, c, 4000); c.Value() != 4301 || c.Revision() != 3 {
			t.Errorf("a handle has %d at revision %d", c.Value(), c.Revision())
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		reported := sh.run(exitOK, "log", "-since", "1", "c")
		contains(t, reported, "2  2000-01-01T00:00:00.000Z  Add(300)\n3  ")
		if got := follower.stdout.String(); strings.Count(got, mark) != 2 || !strings.HasSuffix(got, mark+reported) {
			t.Errorf("the follower printed\n%s", got)
		}
	})
}

func TestCompactAsksAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		idle := openCounter(t, store, "c", runtime.Manual())
		add(t, idle, 1, 2)
		sh := newShell(t, store)
		contains(t, sh.run(exitOK, "show", "c"), "N: 3")
		sh.run(exitFailure, "compact", "-wait", "2s", "c")
		contains(t, sh.stderr.String(), "no writer has made a snapshot in 2s")

		// That writer serves the request when it next writes, and one that follows at once.
		add(t, idle, 3)
		synctest.Wait()
		sh.prints("the snapshot at revision 3 is current\n", "compact", "c")
		add(t, openCounter(t, store, "c", runtime.Follow()), 4)
		sh.prints("a writer has made a snapshot at revision 4\n", "compact", "c")
		if out := sh.run(exitOK, "show", "c"); strings.Contains(out, "behind") || !strings.Contains(out, "N: 10") {
			t.Errorf("got %s", out)
		}
	})
}
