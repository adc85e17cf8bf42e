package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// openCounter opens a handle, as another process would.
func openCounter(store segment.Store, opts ...runtime.Option) *counter.SharedCounter {
	c, err := counter.OpenCounter(context.Background(), store, "demo/visits", counter.Counter{}, opts...)
	if err != nil {
		log.Fatal(err)
	}
	return c
}

// A read uses the local copy, which may be stale. A write acts on the true state.
func Example() {
	ctx, store := context.Background(), memory.New()
	a, b := openCounter(store), openCounter(store)
	defer a.Close()
	defer b.Close()

	fmt.Println(a.Add(ctx, 1))
	fmt.Println(b.Value())
	fmt.Println(b.Add(ctx, 1))
	// Output:
	// 1 <nil>
	// 0
	// 2 <nil>
}

// A transaction commits all its steps or none.
func Example_transaction() {
	c := openCounter(memory.New())
	defer c.Close()

	for range 2 {
		err := c.UpdateState(context.Background(), func(tx *counter.CounterTx) error {
			if tx.Add(6) > 10 {
				return errors.New("over quota")
			}
			return nil
		})
		fmt.Println(c.Value(), err)
	}
	// Output:
	// 6 <nil>
	// 6 over quota
}

func ExampleSynchronizer_Refresh() {
	ctx, store := context.Background(), memory.New()
	writer, reader := openCounter(store), openCounter(store)
	defer writer.Close()
	defer reader.Close()

	if _, err := writer.Add(ctx, 5); err != nil {
		log.Panic(err)
	}
	fmt.Println(reader.Value())
	if err := reader.Refresh(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(reader.Value())
	// Output:
	// 0
	// 5
}

func ExampleSynchronizer_Watch() {
	ctx, store := context.Background(), memory.New()
	writer, watcher := openCounter(store), openCounter(store)
	defer writer.Close()
	defer watcher.Close()

	for change, err := range watcher.Watch(ctx) {
		if err != nil {
			log.Panic(err)
		}
		switch u := change.Update.(type) {
		case nil:
			fmt.Println("revision", change.Revision, "is", change.State.N)
		case counter.CounterAddUpdate:
			fmt.Println("revision", change.Revision, "adds", u.N)
		}
		if change.Revision == 2 {
			break
		}
		if _, err := writer.Add(ctx, 10); err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// revision 0 is 0
	// revision 1 adds 10
	// revision 2 adds 10
}

func ExampleSynchronizer_WaitUntil() {
	ctx, store := context.Background(), memory.New()
	workers, boss := openCounter(store), openCounter(store)
	defer workers.Close()
	defer boss.Close()

	for range 3 {
		go func() {
			if _, err := workers.Add(ctx, 1); err != nil {
				log.Print(err)
			}
		}()
	}
	err := boss.WaitUntil(ctx, func(c *counter.Counter) bool { return c.N == 3 })
	fmt.Println(boss.Value(), err)
	// Output: 3 <nil>
}

func ExampleSynchronizer_Apply() {
	c := openCounter(memory.New())
	defer c.Close()

	err := c.Apply(context.Background(), counter.CounterAddUpdate{N: 2}, counter.CounterAddUpdate{N: 3})
	fmt.Println(c.Value(), c.Revision(), err)
	// Output: 5 2 <nil>
}

func ExampleWithCompaction() {
	store := memory.New()
	c := openCounter(store, runtime.WithCompaction(runtime.AnyOf(runtime.Proportional(), runtime.Every(3))))
	for range 3 {
		if _, err := c.Add(context.Background(), 1); err != nil {
			log.Fatal(err)
		}
	}
	if err := c.Close(); err != nil { // finishes the compaction
		log.Fatal(err)
	}

	later := openCounter(store)
	defer later.Close()
	fmt.Println(later.Value(), "with", later.Stats().LogUpdates, "updates to replay")
	// Output: 3 with 0 updates to replay
}
