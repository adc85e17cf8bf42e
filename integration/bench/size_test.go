package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	goruntime "runtime"
	"strconv"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime/segment"
)

const small, large = 1000, 1_000_000

// A handle opens a state that has an entry for each key, and returns a call on it.
type handle func(ctx context.Context, store segment.Store, keys []string) (op, io.Closer)

func onTable(call func(ctx context.Context, t *SharedTable, key string, n int) error) handle {
	return func(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
		t := must(OpenTable(ctx, store, "sized", filled(keys)))
		return func(ctx context.Context, n int) error { return call(ctx, t, pick(keys, n), n) }, t
	}
}

var (
	plainKey = onTable(func(ctx context.Context, t *SharedTable, key string, n int) error {
		_, err := t.Put(ctx, key, strconv.Itoa(n))
		return err
	})
	computedKey = onTable(func(ctx context.Context, t *SharedTable, _ string, n int) error {
		return t.PutNumbered(ctx, n%100, strconv.Itoa(n))
	})
	stampedKey = onTable(func(ctx context.Context, t *SharedTable, _ string, n int) error {
		return t.PutStamped(ctx, strconv.Itoa(n))
	})
	wholeMap = onTable(func(ctx context.Context, t *SharedTable, key string, n int) error {
		return t.Sweep(ctx, key, fmt.Sprintf("%032d", n))
	})
	refusal = onTable(func(ctx context.Context, t *SharedTable, key string, _ int) error {
		if err := t.Claim(ctx, key, "mine"); !errors.Is(err, ErrTaken) {
			return fmt.Errorf("a claim was not refused: %w", err)
		}
		return nil
	})
)

func nestedKey(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
	d := must(OpenDepot(ctx, store, "sized", Depot{Shelves: map[string]map[string]string{"top": filled(keys).Rows}}))
	return func(ctx context.Context, n int) error { return d.Shelve(ctx, "top", pick(keys, n), strconv.Itoa(n)) }, d
}

func pushOrPop(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
	d := must(OpenDepot(ctx, store, "sized", Depot{Queue: keys}))
	return func(ctx context.Context, n int) error {
		if n%4 < 2 {
			return d.Push(ctx, keys[0])
		}
		_, err := d.Pop(ctx)
		return err
	}, d
}

func wholeList(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
	d := must(OpenDepot(ctx, store, "sized", Depot{Queue: keys}))
	item := keys[len(keys)/2]
	return func(ctx context.Context, _ int) error {
		old := item
		item = old[1:] + old[:1]
		return d.Swap(ctx, old, item)
	}, d
}

func headOfQueue(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
	initial := Board{Tasks: make(map[string]*Task, len(keys)), Queue: keys}
	for _, key := range keys {
		initial.Tasks[key] = &Task{Name: key}
	}
	b := must(OpenBoard(ctx, store, "sized", initial))
	return func(ctx context.Context, _ int) error {
		_, err := b.RunNext(ctx)
		return err
	}, b
}

// derivedIndex reads the index after each write, as that is when a stale one is rebuilt.
func derivedIndex(ctx context.Context, store segment.Store, keys []string) (op, io.Closer) {
	initial := Directory{Names: make(map[string]string, len(keys))}
	for _, key := range keys {
		initial.Names[key] = key
	}
	d := must(OpenDirectory(ctx, store, "sized", initial))
	return func(ctx context.Context, n int) error {
		key := pick(keys, n)
		name := key + strconv.Itoa(n)
		if err := d.Rename(ctx, key, name); err != nil || d.Find(name) == key {
			return err
		}
		return errors.New("the index is wrong")
	}, d
}

// inTurn measures calls on memory, where no I/O hides a cost that grows with the state. If
// there are several handles they write in turn, so that each is always behind.
func (open handle) inTurn(b *testing.B, handles, entries int) sample {
	store, keys, calls := memory.New(), makeKeys(entries), make([]op, handles)
	for i := range calls {
		do, state := open(b.Context(), store, keys)
		defer func() { check(state.Close()) }()
		calls[i] = do
	}
	do := func(ctx context.Context, n int) error { return calls[n%handles](ctx, n) }
	for n := range 64 { // The first calls of a kind copy or compare the state.
		check(do(b.Context(), n))
	}
	goruntime.GC()
	return summarize(load(1, 3**window, do))
}

func BenchmarkSize(b *testing.B) {
	for _, c := range []struct {
		name, title string
		open        handle
		entries     int
	}{
		{"put", "a put", plainKey, large},
		{"computed", "a put of a computed key", computedKey, large},
		{"stamped", "a put of a key from the Stamp", stampedKey, large},
		{"nested", "a put in a nested map", nestedKey, large},
		{"queue", "a pop or a push", pushOrPop, large},
		{"head", "a change to the task that heads a queue", headOfQueue, large},
		{"derived", "a put and a read with a derived index", derivedIndex, large / 10},
	} {
		for i, company := range []string{"alone", "contended"} {
			b.Run(c.name+"/"+company, func(b *testing.B) {
				many, few := c.open.inTurn(b, i+1, c.entries), c.open.inTurn(b, i+1, small)
				row(fmt.Sprintf("memory: %s, %s, %s entries", c.title, company, thousands(float64(c.entries))),
					many.each(), "1,000 entries "+few.each(), few.Rate/many.Rate, atMost(3))
			})
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	for _, entries := range []int{100, small, large} {
		refused, accepted := refusal.inTurn(b, 1, entries), plainKey.inTurn(b, 1, entries)
		row("memory: a put that is refused after writing, "+thousands(float64(entries))+" entries",
			refused.each(), "one that succeeds "+accepted.each(), accepted.Rate/refused.Rate, atMost(2))
	}
}

// BenchmarkWhole leaves out the time that the mutator's own loop takes on a plain struct.
func BenchmarkWhole(b *testing.B) {
	table, depot := filled(keys), Depot{Queue: keys}
	middle := keys[len(keys)/2]
	for _, c := range []struct {
		name       string
		open       handle
		entryBytes int
		plain      func()
	}{
		{"map", wholeMap, len(keys[0]) + len(value), func() { table.Sweep(middle, value) }},
		{"list", wholeList, len(keys[0]), func() { depot.Swap(middle, middle) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			shared := c.open.inTurn(b, 1, keyCount)
			plain := loaded(1, func(context.Context, int) error { c.plain(); return nil })()
			perKiB := time.Duration((1e9/shared.Rate - 1e9/plain.Rate) * 1024 / float64(keyCount*c.entryBytes))
			line("memory: a call whose footprint is a "+c.name+" of 10,000 strings", shared.each(), "on a plain struct "+plain.each(),
				short(perKiB)+" more for each KiB", "≤ 2 µs", perKiB <= 2*time.Microsecond)
		})
	}
}
