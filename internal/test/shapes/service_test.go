package shapes

import (
	"container/list"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime"
)

// services returns a function that opens another handle on one new service.
func services(t *testing.T) func(limit int) *sharedService {
	store := memory.New()
	return func(limit int) *sharedService {
		s, err := openService(t.Context(), store, "s", &service{Recent: recent{Order: list.New()}, limit: limit})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		return s
	}
}

// everyCopy calls check on the writer, on a handle that replays its calls, and on
// one that loads its snapshot.
func everyCopy(t *testing.T, writer *sharedService, open func(int) *sharedService, check func(*service)) {
	t.Helper()
	replayed := open(100)
	if err := writer.Compact(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*sharedService{writer, replayed, open(100)} {
		s.View(check)
		copied := s.State()
		check(&copied)
	}
}

func TestValuesOutsideTheirSetAreNeverLogged(t *testing.T) {
	ctx, open := t.Context(), services(t)
	s := open(100)
	wantError(t, s.setRule(ctx, "a", hook(nil)), "shapes.hook is not one of the cases")
	wantError(t, s.setHook(ctx, "a"), `service.Rules["a"][0]: shapes.hook is not one of the cases`)
	wantError(t, s.note(ctx, point{}), "service.Log[0]: shapes.point is not one of the cases")
	wantError(t, s.mark(ctx, "a"), "service.ByTime: a map key would not equal itself")
	wantError(t, s.UpdateState(ctx, func(tx *serviceTx) error { tx.setHook("b"); return nil }), "shapes.hook")
	if s.Revision() != 0 {
		t.Fatalf("at revision %d", s.Revision())
	}

	if err := errors.Join(s.addExtra(ctx, point{1, 2}), s.setRule(ctx, "a", is("x"))); err != nil {
		t.Fatal(err)
	}
	everyCopy(t, s, open, func(s *service) {
		want := map[string]rule{"a": &not{is("x")}}
		if !reflect.DeepEqual(s.Rules, want) || len(s.Log)+len(s.ByTime) > 0 || s.Extra.Values[0] != (point{1, 2}) {
			t.Errorf("got %v, %v, %v and %v", s.Rules, s.Log, s.ByTime, s.Extra)
		}
	})
}

func TestEveryCopyHasWhatASnapshotGives(t *testing.T) {
	ctx, open := t.Context(), services(t)
	s := open(100)
	if err := errors.Join(s.extend(ctx, "a"), s.localize(ctx, "a")); err != nil {
		t.Fatal(err)
	}
	wantError(t, s.match(ctx, "a|ab"), "//syncgen:encode")
	everyCopy(t, s, open, func(s *service) {
		if name, offset := s.Times["a"].Zone(); name != "IST" || offset != 19800 || time.Until(s.Times["a"]) < time.Minute {
			t.Errorf("got %v", s.Times["a"])
		}
		if s.Pattern != nil {
			t.Errorf("the refused pattern was kept as %v", s.Pattern)
		}
	})
}

func TestLocalAndDerivedFields(t *testing.T) {
	ctx, open := t.Context(), services(t)
	s := open(100)
	for _, key := range []string{"a", "b", "c", "a"} {
		if err := s.touch(ctx, key); err != nil {
			t.Fatal(err)
		}
	}
	for _, n := range []int{101, 50, 101, 50} { // The first makes the account, and is rolled back.
		if err := s.pay(ctx, n); errors.Is(err, errOverLimit) != (n > 100) {
			t.Fatalf("paying %d: %v", n, err)
		}
	}
	everyCopy(t, s, open, func(s *service) {
		order, _ := listItems(s.Recent.Order)
		if !slices.Equal(order, []string{"b", "c", "a"}) || s.Recent.at["a"] != s.Recent.Order.Back() {
			t.Errorf("the order is %v, and its index %v", order, s.Recent.at)
		}
		if s.richest != s.Accounts["ann"] || s.richest.Balance != 4 || s.limit != 100 {
			t.Errorf("the richest is %v, and the limit %d", s.richest, s.limit)
		}
	})
	if got := open(7).State().limit; got != 7 {
		t.Errorf("a second opener's limit is %d", got)
	}
}

func TestPanicLeavesNoMutexHeld(t *testing.T) {
	ctx, s := t.Context(), services(t)(100)
	panics := func(f func()) (panicked bool) {
		defer func() { panicked = recover() != nil }()
		f()
		return false
	}
	for range 2 {
		if _, ok := errors.AsType[*runtime.PanicError](s.pay(ctx, 0)); !ok {
			t.Error("the mutator did not panic")
		}
		if err := s.pay(ctx, 1); err != nil {
			t.Fatal(err)
		}
		if !panics(func() { s.share(0) }) || s.share(1) == 0 {
			t.Error("the read did not panic, or saw nothing")
		}
	}
}

func TestInterfaceKeys(t *testing.T) {
	ctx, open := t.Context(), services(t)
	s := open(100)
	for _, key := range []any{1, "1", int8(1), 1.0, nil, 1} {
		if err := s.count(ctx, key); err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, s.count(ctx, math.NaN()), "service.ByAny: a float in a map key")
	wantError(t, s.count(ctx, []int{}), "unhashable")
	everyCopy(t, s, open, func(s *service) {
		if want := (map[any]int{1: 2, "1": 1, int8(1): 1, 1.0: 1, nil: 1}); !reflect.DeepEqual(s.ByAny, want) {
			t.Errorf("got %v", s.ByAny)
		}
	})
	const sliceAsKey = "\xa1\x65ByAny\xa1\x82\x65[]int\x80\x01"
	wantError(t, new(serviceInitialUpdate).UnmarshalCBOR([]byte(sliceAsKey)), "map key")
}

func TestCopyWithLocalFieldsIsRebuilt(t *testing.T) {
	s := services(t)(100)
	if err := s.pay(t.Context(), 50); err != nil {
		t.Fatal(err)
	}
	var cloned *service
	s.View(func(state *service) { cloned = runtime.Clone(state) })
	for name, c := range map[string]*service{"Clone": cloned, "a read's result": s.snapshot()} {
		if c.richest == nil || c.richest != c.Accounts["ann"] || c.limit != 100 {
			t.Errorf("%s: the richest is %v, and the limit %d", name, c.richest, c.limit)
		}
	}
}
