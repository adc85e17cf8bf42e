// App works on the shop in the store that its first argument names. It reads one
// command a line, and answers each with a line of JSON.
//
//	found           create the shop's first version
//	open N          open the states, and compact after every N updates
//	serve NAME N    make N rounds of calls, and print their tally
//	compact         compact both states
//	sum             print a summary of both states
//
// It closes its handles when its input ends, and exits at the first error.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"strconv"
	"strings"

	"example.com/app/shop"
	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func main() {
	ctx := context.Background()
	store, err := backends.Open(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	var clerk shop.Clerk
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		answer, err := do(ctx, store, &clerk, strings.Fields(in.Text()))
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(answer)
		}
		if err != nil {
			log.Fatalf("%s: %v", in.Text(), err)
		}
	}
	if clerk.Shop != nil {
		if err := clerk.Close(); err != nil {
			log.Fatal(err)
		}
	}
}

func do(ctx context.Context, store segment.Store, clerk *shop.Clerk, words []string) (answer any, err error) {
	n, _ := strconv.Atoi(words[len(words)-1])
	switch words[0] {
	case "found":
		return nil, shop.Found(ctx, store)
	case "open":
		*clerk, err = shop.Hire(ctx, store, runtime.Follow(), runtime.WithCompaction(runtime.Every(n)))
		return nil, err
	case "serve":
		var tally shop.Tally
		for round := 0; round < n && err == nil; round++ {
			err = clerk.Serve(ctx, words[1], round, &tally)
		}
		return tally, err
	case "compact":
		return nil, errors.Join(clerk.Shop.Compact(ctx), clerk.Shelf.Compact(ctx))
	case "sum":
		return clerk.Summarize(ctx)
	}
	return nil, errors.New("unknown command")
}
