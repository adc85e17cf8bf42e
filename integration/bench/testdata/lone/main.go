// Lone prints the nanoseconds that a put and a refused put take on memory. It builds
// with the first release too.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/integration/bench"
)

func main() {
	ctx, keys, initial := context.Background(), make([]string, 1000), bench.Table{Rows: map[string]string{}}
	for i := range keys {
		keys[i] = fmt.Sprintf("key-%08d", i)
		initial.Rows[keys[i]] = "taken"
	}
	t, err := bench.OpenTable(ctx, memory.New(), "lone", initial)
	if err != nil {
		log.Fatal(err)
	}
	for _, call := range []func(key string) error{
		func(key string) error { _, err := t.Put(ctx, key, key); return err },
		func(key string) error { return t.Claim(ctx, key, key) },
	} {
		calls, start := 0, time.Now()
		for ; time.Since(start) < 400*time.Millisecond; calls += len(keys) {
			for _, key := range keys {
				if err := call(key); err != nil && !errors.Is(err, bench.ErrTaken) {
					log.Fatal(err)
				}
			}
		}
		fmt.Println(time.Since(start).Nanoseconds() / int64(calls))
	}
}
