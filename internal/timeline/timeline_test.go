package timeline_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// must returns a value, and panics if there is an error.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func openShop(t *testing.T, options ...runtime.Option) (*shop.SharedShop, segment.Segment) {
	store := memory.New()
	h := must(shop.OpenShop(t.Context(), store, "s", shop.Shop{}, options...))
	seg := must(store.Open(t.Context(), "s"))
	t.Cleanup(func() { _, _ = h.Close(), seg.Close() })
	return h, seg
}

// busyShop has a history of nine revisions, with snapshots after the third and the seventh.
func busyShop(t *testing.T) *timeline.Log {
	ctx := t.Context()
	h, seg := openShop(t, runtime.Retain(time.Hour))
	must(h.Put(runtime.WithActor(ctx, "ann"), 1, 5))
	check(h.Enqueue(ctx, 10))
	check(h.Enqueue(ctx, 20))
	check(h.Compact(ctx))
	check(h.UpdateState(runtime.WithActor(ctx, "bob"), func(tx *shop.ShopTx) error {
		tx.Put(2, 3)
		return tx.Take(1, 1)
	}))
	must(h.Dequeue(ctx))
	check(h.Push(ctx, 1))
	check(h.Compact(ctx))
	must(h.Put(ctx, 1, 0))
	check(h.Rewrite(ctx, func(s *shop.Shop) error {
		clear(s.Stock)
		return nil
	}))
	return must(timeline.Open(ctx, seg))
}

func text(v *render.Value) string {
	if v == nil {
		return "none"
	}
	return v.Text(render.Line)
}

func describe(e timeline.Entry) string {
	var b strings.Builder
	if e.Kind == timeline.Gap {
		fmt.Fprintf(&b, "gap %d-%d", e.First, e.Last)
	}
	for _, c := range e.Calls {
		fmt.Fprintf(&b, "%d %s%s%s ", c.Revision, c.Name, render.ArgsText(render.Line, c.Params, c.Args), c.Actor)
	}
	for _, c := range e.Changes {
		fmt.Fprintf(&b, "| %s %s>%s ", c.Path, text(c.Old), text(c.New))
	}
	return strings.TrimSpace(b.String()) + "\n"
}

func TestEntries(t *testing.T) {
	l := busyShop(t)
	for path, want := range map[string]string{
		"": `1 Put(1, 5)ann | Stock[1] none>5
2 Enqueue(10) | Queue nil>[10]
3 Enqueue(20) | Queue[1] none>20
4 Put(2, 3)bob 5 Take(1, 1)bob | Stock[2] none>3 | Stock[1] 5>4
6 Dequeue() | Queue[0] 10>none
7 Push(1) | Top nil>{Next: nil}
8 Put(1, 0)
9 () | Stock[1] 4>none | Stock[2] 3>none
`,
		"stock.1":  "1 Put(1, 5)ann | Stock[1] none>5\n4 Put(2, 3)bob 5 Take(1, 1)bob | Stock[1] 5>4\n9 () | Stock[1] 4>none\n",
		"Queue[0]": "2 Enqueue(10) | Queue[0] none>10\n6 Dequeue() | Queue[0] 10>20\n",
		"Top.Next": "7 Push(1) | Top.Next none>nil\n",
		"Stock[7]": "",
	} {
		q := timeline.Query{Path: must(render.ParsePath(path)), Changes: true}
		var forward, backward string
		for e, err := range l.Entries(t.Context(), q) {
			forward += describe(must(e, err))
		}
		for _, e := range must(l.Latest(t.Context(), q, 100)) {
			backward = describe(e) + backward
		}
		if forward != want || backward != want {
			t.Errorf("%q: got\n%s\nand backward\n%s\nwant\n%s", path, forward, backward, want)
		}
	}

	var page string
	for _, e := range must(l.Latest(t.Context(), timeline.Query{Through: 8}, 3)) {
		page += describe(e)
	}
	if want := "8 Put(1, 0)\n7 Push(1)\n6 Dequeue()\n"; page != want {
		t.Errorf("got the page\n%s", page)
	}
}

// However many of a large transaction's changes are read, the state gets all of them.
func TestALargeTransactionYieldsItsChangesAsTheyAreRead(t *testing.T) {
	const keys = 2500
	ctx := t.Context()
	h, seg := openShop(t)
	check(h.Rewrite(ctx, func(s *shop.Shop) error {
		for i := range keys {
			s.Stock[i] = 1
		}
		return nil
	}))
	must(h.Put(ctx, keys-1, 1))
	l := must(timeline.Open(ctx, seg))
	for _, path := range []render.Path{nil, {".Stock"}} {
		for _, wanted := range []int{1, 1500, keys} {
			read, last := 0, ""
			for e, err := range l.Entries(ctx, timeline.Query{Path: path, Changes: true}) {
				if must(e, err).Last == 2 {
					last = describe(e)
					continue
				}
				for d := range e.AllChanges {
					if d.Path.String() != fmt.Sprintf("Stock[%d]", read) || d.Old != nil || len(e.Changes) == keys {
						t.Fatalf("change %d is at %s, and the entry holds %d", read, d.Path, len(e.Changes))
					}
					read++
					if read == wanted {
						break
					}
				}
			}
			if read != wanted || last != "2 Put(2499, 1) | Stock[2499] 1>2\n" {
				t.Errorf("after %d changes of %d came %s", read, wanted, last)
			}
		}
	}
}

func TestAt(t *testing.T) {
	l := busyShop(t)
	for _, c := range []struct {
		revision   uint64
		path, want string
	}{
		{0, "Stock", "{}"},
		{3, ".queue[1]", "20"},
		{5, `Stock["2"]`, "3"},
		{9, "Stock", "{}"},
		{5, "Stock.7", "there is nothing at Stock[7]"},
		{5, "Queue.2", "there is nothing at Queue[2]"},
		{5, "Top.Next.Next", "there is nothing at Top.Next"},
		{5, "Queue.x", "at Queue: x is not an index"},
		{5, "Stock.1.5", `at Stock[1]: a value of type int64 has no part 5; a key with a dot in it goes in brackets, as in ["a.b"]`},
		{5, "Left.x", "at Left: a value of type int64 has no part x"},
	} {
		state := must(l.At(t.Context(), timeline.AtRevision(c.revision)))
		node, err := state.Get(must(render.ParsePath(c.path)))
		got := fmt.Sprint(err)
		if err == nil {
			got = node.Text(render.Line)
		}
		if got != c.want {
			t.Errorf("%s at %d: got %s, want %s", c.path, c.revision, got, c.want)
		}
	}
	if _, err := l.At(t.Context(), timeline.AtRevision(4)); !errors.Is(err, journal.ErrInside) {
		t.Errorf("inside a transaction: got %v", err)
	}
	// A local time east of Greenwich, typed without its zone, must not pass for now.
	if _, err := l.At(t.Context(), timeline.Moment{Given: true, Time: time.Now().Add(time.Hour)}); !strings.Contains(fmt.Sprint(err), "is in the future") {
		t.Errorf("in an hour: got %v", err)
	}
	now := must(l.At(t.Context(), timeline.Moment{Given: true, Time: time.Now().Add(time.Minute)}))
	if _, err := timeline.Diff(now, now, render.Path{".Stock", "[7]"}); !errors.Is(err, timeline.ErrAbsent) {
		t.Errorf("the difference at a mistyped key: got %v", err)
	}
	if err := l.Verify(t.Context()); err != nil {
		t.Error(err)
	}
}
