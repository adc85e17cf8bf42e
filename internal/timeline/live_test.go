package timeline_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime"
)

func TestLive(t *testing.T) {
	for retention, acrossSnapshot := range map[time.Duration]string{
		time.Hour: "3 Put(1, 3) | Stock[1] 3>6\n4 Put(1, 4) | Stock[1] 6>10\n",
		0:         "gap 3-3\n4 Put(1, 4) | Stock[1] 6>10\n",
	} {
		ctx := t.Context()
		h, seg := openShop(t, runtime.Retain(retention))
		must(h.Put(ctx, 1, 1))
		l := must(timeline.Open(ctx, seg))
		live := l.Live(nil)
		catchUp := func(want string, stock int) {
			t.Helper()
			got := ""
			check(l.Refresh(ctx))
			check(live.CatchUp(ctx, func(e timeline.Entry) { got += describe(e) }))
			if got != want || l.Head() != h.Revision() {
				t.Errorf("retaining %v: got revision %d and\n%swant %d and\n%s", retention, l.Head(), got, h.Revision(), want)
			}
			for _, s := range []*timeline.State{live.State(), must(l.At(ctx, timeline.Moment{}))} {
				if got := must(s.Get(render.Path{".Stock", "[1]"})).Text(render.Line); got != fmt.Sprint(stock) {
					t.Errorf("retaining %v: the stock is %s, want %d", retention, got, stock)
				}
			}
		}
		catchUp("1 Put(1, 1) | Stock[1] none>1\n", 1)
		catchUp("", 1)
		must(h.Put(ctx, 1, 2))
		catchUp("2 Put(1, 2) | Stock[1] 1>3\n", 3)
		must(h.Put(ctx, 1, 3))
		check(h.Compact(ctx))
		must(h.Put(ctx, 1, 4))
		catchUp(acrossSnapshot, 10)
	}
}

func TestLiveStateFollowsTheEntriesThatItPassesOver(t *testing.T) {
	l := busyShop(t)
	live := l.Live(nil)
	live.MarkYielded(l.Head())
	check(live.CatchUp(t.Context(), func(e timeline.Entry) { t.Errorf("got %s", describe(e)) }))
	if got, want := live.State(), must(l.At(t.Context(), timeline.Moment{})); got.Revision != want.Revision || !got.Time.Equal(want.Time) {
		t.Errorf("the state is of revision %d at %v, want %d at %v", got.Revision, got.Time, want.Revision, want.Time)
	}
}

func TestOutline(t *testing.T) {
	ctx := t.Context()
	h, seg := openShop(t)
	check(h.Rewrite(ctx, func(s *shop.Shop) error {
		s.Stock = map[int]int{300: 0, 2: 0, -1: 0, -300: 0, 3: 0}
		s.Nest = map[string]map[int]int{"b": nil, "Ab": {1: 1}, "abc": {}}
		s.Queue = make([]int, 1000)
		return nil
	}))
	check(h.Compact(ctx))
	check(h.Rewrite(ctx, func(s *shop.Shop) error { // Keys come and go after the snapshot.
		s.Stock[30], s.Stock[31] = 0, 0
		delete(s.Stock, 3)
		return nil
	}))
	check(h.Rewrite(ctx, func(s *shop.Shop) error {
		delete(s.Stock, 31)
		return nil
	}))
	state := must(must(timeline.Open(ctx, seg)).At(ctx, timeline.Moment{}))
	for _, c := range []struct{ path, after, search, want string }{
		{"", "", "", "Back:0 Last:0 Left:0 and 4"},
		{"", ".Left", "", "Nest:3 Queue:1000 Stock:5 and 1"},
		{"Stock", "", "", "Stock[-300]:0 Stock[-1]:0 Stock[2]:0 and 2"},
		{"Stock", "[2]", "", "Stock[30]:0 Stock[300]:0 and 0"},
		{"Stock", "", "300", "Stock[-300]:0 Stock[300]:0 and 0"},
		{"Nest", "", "", `Nest["Ab"]:1 Nest["abc"]:0 Nest["b"]:0 and 0`},
		{"Nest", "", "aB", `Nest["Ab"]:1 Nest["abc"]:0 and 0`},
		{"Queue", "[254]", "", "Queue[255]:0 Queue[256]:0 Queue[257]:0 and 742"},
		{"Top", "", "", "and 0"},
	} {
		parts, left, err := must(state.Outline(must(render.ParsePath(c.path)))).Parts(c.after, c.search, 3)
		var got strings.Builder
		for _, p := range parts {
			fmt.Fprintf(&got, "%s:%d ", p.Path, p.Len)
		}
		if fmt.Fprint(&got, "and ", left); err != nil || got.String() != c.want {
			t.Errorf("%+v: got %s, %v", c, &got, err)
		}
	}

	if queue := must(state.Outline(render.Path{".Queue"})); queue.Value(500) != nil || queue.Value(5000) == nil {
		t.Error("Value does not heed its limit")
	}
	if _, err := state.Outline(render.Path{".Stock", "[7]"}); !errors.Is(err, timeline.ErrAbsent) {
		t.Errorf("an absent key: got %v", err)
	}
}
