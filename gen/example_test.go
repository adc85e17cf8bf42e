package gen_test

import (
	"context"
	"log"
	"os"

	"github.com/syncgen/syncgen/gen"
)

// This is syncgen -check -explain, as a call.
func ExampleRun() {
	config := gen.Config{Dir: "../examples/counter", Check: true, Log: os.Stderr, Explain: os.Stdout}
	if err := gen.Run(context.Background(), config); err != nil {
		log.Fatal(err)
	}
	// Output: counter.Counter.Add: N
}
