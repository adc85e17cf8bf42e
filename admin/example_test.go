package admin_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/syncgen/syncgen/admin"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
)

func ExampleRun() {
	ctx := context.Background()
	c, err := counter.OpenCounter(ctx, memory.New(), "visits", counter.Counter{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	// A program passes os.Args[2:], or the like.
	for _, args := range [][]string{{"methods"}, {"call", "Add", "7"}, {"call", "Add", "ten"}, {"get", "-json"}} {
		if err := admin.Run(ctx, c, args, os.Stdin, os.Stdout); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// update  Add(n int64) int64
	// read    Value() int64
	// 7
	// Add: parameter n (int64): ten is not a valid int64
	// {"N":7}
}
