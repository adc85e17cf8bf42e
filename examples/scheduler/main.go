// Scheduler fires delayed jobs, on workers that split the jobs' shards between them.
// Start a few workers on one store and add some jobs. Then kill or pause a worker, and
// watch the others take over.
//
// Usage:
//
//	scheduler [-store FOLDER|URL] [-ttl DURATION] work
//	scheduler [-store FOLDER|URL] add NAME DELAY
//
// A job is fired at least once: a worker can die between firing it and saying so.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

var (
	storeURL = flag.String("store", "scheduler-data", "a folder or a store's URL")
	ttl      = flag.Duration("ttl", 3*time.Second, "how long a silent worker keeps its shards")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scheduler:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	adding := len(args) == 3 && args[0] == "add"
	if !adding && (len(args) != 1 || args[0] != "work") {
		return errors.New("usage: scheduler [flags] work | add NAME DELAY")
	}
	store, err := backends.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	defer store.Close()
	jobs, err := OpenJobs(ctx, store, "scheduler/jobs", Jobs{})
	if err != nil {
		return err
	}
	defer jobs.Close()

	if !adding {
		return work(ctx, store, jobs)
	}
	delay, err := time.ParseDuration(args[2])
	if err != nil {
		return err
	}
	return jobs.Add(ctx, shardOf(args[1]), Job{Name: args[1], Due: time.Now().Add(delay)})
}

func work(ctx context.Context, store segment.Store, jobs *SharedJobs) error {
	session, err := coord.Join(ctx, store, "scheduler/workers", coord.TTL(*ttl))
	if err != nil {
		return err
	}
	defer session.Close()

	err = session.Shards(ctx, "jobs", shardCount, func(ctx context.Context, shard int, token uint64) error {
		fmt.Println("took shard", shard, "with token", token)
		defer fmt.Println("left shard", shard)
		return fire(ctx, jobs, shard, token)
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// fire fires the jobs of one shard, each when it is due, until ctx ends.
func fire(ctx context.Context, jobs *SharedJobs, shard int, token uint64) error {
	// The local copy may still have a job that the last owner fired.
	if err := jobs.Refresh(ctx); err != nil {
		return err
	}
	for {
		var job Job
		err := runtime.WaitTime(ctx, jobs, func() time.Time {
			job = jobs.Next(shard)
			return job.Due
		})
		if err != nil {
			return err
		}
		fmt.Println("fired", job.Name, "in shard", shard, "with token", token)
		// A shard that has to move waits for this, so its next owner will not fire the job again.
		finish, cancel := context.WithTimeout(context.WithoutCancel(ctx), *ttl)
		err = jobs.Done(finish, shard, token, job)
		cancel()
		if err != nil {
			return err
		}
	}
}
