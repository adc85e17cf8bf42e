// Counter starts several processes that all add to one shared counter, and checks
// that the total is exact.
//
// Usage:
//
//	counter [-store URL] [-name NAME] [-processes N] [-adds N]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/counter"
)

var (
	storeURL  = flag.String("store", "", "a folder or a store's URL (default: a temporary folder)")
	name      = flag.String("name", "examples/counter", "the state's name")
	processes = flag.Int("processes", 4, "how many processes to start")
	adds      = flag.Int("adds", 500, "how many times each adds 1")
	worker    = flag.Bool("worker", false, "be one of those processes")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "counter:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	switch {
	case *processes < 1 || *adds < 1:
		return errors.New("-processes and -adds must be at least 1")
	case strings.HasPrefix(*storeURL, "mem:"):
		return errors.New("processes cannot share a store in memory; give a folder or a server's URL")
	case *storeURL == "":
		dir, err := os.MkdirTemp("", "counter")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*storeURL = dir
	}

	store, err := backends.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	defer store.Close()
	c, err := counter.OpenCounter(ctx, store, *name, counter.Counter{})
	if err != nil {
		return err
	}
	defer c.Close()

	if *worker {
		return work(ctx, c)
	}
	return supervise(ctx, c)
}

func work(ctx context.Context, c *counter.SharedCounter) error {
	for range *adds {
		if _, err := c.Add(ctx, 1); err != nil {
			return err
		}
	}
	fmt.Printf("process %d added 1, %d times (conflicts retried: %d)\n", os.Getpid(), *adds, c.Stats().Conflicts)
	return nil
}

func supervise(ctx context.Context, c *counter.SharedCounter) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	before, start := c.Value(), time.Now()
	results := make(chan error)
	for range *processes {
		cmd := exec.CommandContext(ctx, self, "-worker", "-store", *storeURL, "-name", *name, "-adds", strconv.Itoa(*adds))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		go func() { results <- cmd.Run() }()
	}
	for range *processes {
		err = errors.Join(err, <-results)
	}
	if err = errors.Join(err, c.Refresh(ctx)); err != nil {
		return err
	}

	got, want := c.Value()-before, int64(*processes)*int64(*adds)
	if got != want {
		return fmt.Errorf("the counter rose by %d, not %d", got, want)
	}
	fmt.Printf("total %d = %d processes × %d adds: exact (%s)\n", got, *processes, *adds, time.Since(start).Round(time.Millisecond))
	return nil
}
