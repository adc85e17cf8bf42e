package file_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/examples/counter"
)

// visit is one run of a program that counts its runs.
func visit(ctx context.Context, dir string) (int64, error) {
	store, err := file.Open(dir)
	if err != nil {
		return 0, err
	}
	defer store.Close()
	c, err := counter.OpenCounter(ctx, store, "demo/visits", counter.Counter{})
	if err != nil {
		return 0, err
	}
	defer c.Close()
	return c.Add(ctx, 1)
}

func Example() {
	dir, err := os.MkdirTemp("", "visits")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	fmt.Println(visit(context.Background(), dir))
	fmt.Println(visit(context.Background(), dir))
	// Output:
	// 1 <nil>
	// 2 <nil>
}
