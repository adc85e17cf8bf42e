package backends_test

import (
	"context"
	"fmt"
	"log"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/counter"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := backends.Open(ctx, "mem://") // or a folder, or postgres://…
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	c, err := counter.OpenCounter(ctx, store, "demo/visits", counter.Counter{N: 41})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	fmt.Println(c.Add(ctx, 1))
	// Output: 42 <nil>
}
